package e2e

import (
	"bufio"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
)

func feedClient(c *harness.Client) *client.Client {
	return &client.Client{URL: c.URL, Token: c.Key, Org: c.Org, RetryFor: harness.Patience}
}

// feedUntil gives the feed's events from a cursor up to a mission's completion.
func feedUntil(c *harness.Client, after string, last api.Mission) (events []client.FeedEvent) {
	c.T.Helper()
	ctx, cancel := context.WithTimeout(c.T.Context(), harness.Patience)
	defer cancel()
	for event, err := range feedClient(c).Feed(ctx, after, client.ListOptions{}) {
		if events = append(events, event); err != nil {
			c.T.Fatal(err)
		} else if event.Type == api.EventCompleted && event.Mission.ID == last.ID {
			break
		}
	}
	return events
}

func TestTheCommandLineTailsTheFeedThroughAKill(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	first := server.Finish(server.Start(server.Echo(), "first"))
	tail := harness.Start(t, server.Variables(), "events", "--after", "0", "--type", "completed,erased", "--json")
	tail.Await(first.ID)
	server.Restart()
	second := server.Finish(server.Start(server.Echo(), "second"))
	prints(server.Client, "Deleted", "mission", "delete", first.ID)
	tail.Await(`"type":"mission.erased","mission":\{"agentSlug":"\w+","id":"` + first.ID + `"\}\}\n`)
	if got := tail.Output(); strings.Count(got, "\n") != 3 || !strings.Contains(strings.Split(got, "\n")[1], second.ID) {
		t.Errorf("got %s", got)
	}
	harness.Start(t, server.Variables(), "events", "--after", "0", "-q", "second").Await(`^mission.started +` + second.ID + `  second\nmission.completed`)
}

func TestAFeedThatBeginsNowGivesACursorAtOnce(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	c.Finish(c.Start(c.Echo(), "earlier"))
	anonymous := *c
	anonymous.Key = ""
	response, err := anonymous.Send(http.MethodGet, "/v1/events?token="+c.Key, "")
	if err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	_ = response.Body.Close()
	missed := c.Start(c.Echo(), "while the client was away")
	if got := feedUntil(c, strings.TrimSpace(strings.TrimPrefix(line, "id: ")), missed); len(got) != 2 || got[0].Mission.ID != missed.ID || got[1].Mission.Result != missed.Title {
		t.Errorf("after %q came %s", line, harness.JSON(got))
	}
}

func TestARestoreRefusesOnlyTheCursorsThatItOvertook(t *testing.T) {
	t.Parallel()
	server, file := harness.Serve(t, ""), filepath.Join(t.TempDir(), "backup.zip")
	saved := server.Finish(server.Start(server.Echo(), "saved"))
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)
	before := feedUntil(server.Client, "0", server.Start(server.Echo(), "lost"))
	server.Kill()
	if err := os.RemoveAll(filepath.Join(server.Dir, "nats")); err != nil {
		t.Fatal(err)
	}
	operate[struct{}](t, nil, "restore", "--data", server.Dir, file)
	server.Restart()
	refused := func() {
		t.Helper()
		for _, lost := range before[2:] {
			replies(t, server.Do(http.MethodGet, "/v1/events", "", "Last-Event-ID", lost.ID), http.StatusGone, api.CodeCursorExpired)
		}
	}
	refused()
	// These take the positions that the lost mission had.
	server.Finish(server.Start(server.Echo(), "new"))
	last := server.Finish(server.Start(server.Echo(), "newer"))
	refused()
	complains(server.Client, "overtaken", "events", "--after", before[3].ID)
	if after := feedUntil(server.Client, before[0].ID, last); len(after) != 5 || after[0].ID != before[1].ID || after[0].Mission.ID != saved.ID {
		t.Errorf("got %s", harness.JSON(after))
	}
}
