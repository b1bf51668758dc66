package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestAfterARestoreTheClockWaitsForTheOperator_Long(t *testing.T) {
	t.Parallel()
	const wait = 6 * time.Second // Far longer than four requests take.
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		call := mockmodel.ToolCall{Name: "crm__send"}
		if slices.ContainsFunc(r.Tools, func(tool mockmodel.Tool) bool { return tool.Name == "sleep" }) {
			call = mockmodel.ToolCall{Name: "sleep", Args: `{"seconds": 6}`}
		}
		mockmodel.Script([]mockmodel.ToolCall{call})(r, a)
	})
	server, file := harness.Serve(t, workspaceScripts+loopConfig(model, loopCRM(t))), filepath.Join(t.TempDir(), "backup.zip")
	c := server.Client
	sleeper := func() string { return loopAgent(c, mockmodel.Anthropic, "--tools", "time") }
	sleep := func(agent string) api.Mission {
		mission := c.Start(agent, "go")
		c.Events(mission, 0).Until(api.FrameWaiting)
		return mission
	}
	schedule := func(args ...string) api.Schedule {
		return harness.Command[api.Schedule](c, slices.Concat([]string{"schedule"}, args, []string{"--agent", c.Echo()})...)
	}
	c.Cancel(sleep(sleeper()))
	byPerson := c.CreateAgent("Held", "--program", "sh")
	harness.Command[struct{}](c, "agent", "pause", byPerson)
	ticking, stopped := schedule("create", "--every", "1s", "--catch-up", "all", "go"), schedule("create", "--every", "1s", "--paused", "go")
	asker, later := loopAgent(c, mockmodel.Anthropic, "--approvals", "crm__send", "--approval-timeout", wait.String()), c.CreateAgent("Later", "--program", "sh")
	first, second := sleeper(), sleeper()

	// The timers run from here to the kill, so no command does. The backup is of the stopped server.
	sleeping, pausedAgain, asking := sleep(first), sleep(second), c.Finish(c.Start(asker, "go"))
	due := time.Now().Add(wait)
	delayed := send(c, later, api.StartRequest{Input: "true", StartAt: api.Time{Time: due}})
	server.Kill()
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)

	if err := os.RemoveAll(filepath.Join(server.Dir, "nats")); err != nil {
		t.Fatal(err)
	}
	report := harness.Run(t, nil, "", "restore", "--data", server.Dir, file).Stdout
	for _, want := range []string{
		asking.AgentSlug + " +0 +1", sleeping.AgentSlug + " +0 +1", delayed.AgentSlug + " +1 +0", ticking.AgentSlug + " +" + ticking.ID, "`houston resume`",
	} {
		if !regexp.MustCompile(want).MatchString(report) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
	server.Restart()
	harness.Command[struct{}](c, "agent", "pause", pausedAgain.AgentSlug)
	// A mission that is due after all the others shows that their time has passed.
	clock := c.CreateAgent("Clock", "--program", "sh")
	c.Finish(send(c, clock, api.StartRequest{Input: "true", StartAt: api.Time{Time: due.Add(time.Second)}}))
	if c.Get(asking).PendingInteraction == nil || c.Get(sleeping).Waiting == nil || c.Get(delayed).Status != api.Queued {
		t.Errorf("got %+v, %+v and %+v", c.Get(asking), c.Get(sleeping), c.Get(delayed))
	}
	restored := schedule("get", ticking.ID)
	if !restored.Paused || !strings.Contains(restored.PausedReason, "restored") {
		t.Errorf("got %+v", restored)
	}
	if status := harness.Run(t, nil, "", "status", "--data", server.Dir).Stdout; !regexp.MustCompile(delayed.AgentSlug + ` +\w+ +1 +- +paused`).MatchString(status) {
		t.Errorf("status says:\n%s", status)
	}

	type agent struct{ Agent string }
	type outcome struct {
		ResumedAgents, PausedAgents []agent
		ResumedSchedules            []struct{ Schedule string }
	}
	resumedAt, got := time.Now(), operate[outcome](t, nil, "resume", "--data", server.Dir)
	if len(got.ResumedSchedules) != 1 || len(got.PausedAgents) != 2 || !slices.Contains(got.PausedAgents, agent{byPerson}) || !slices.Contains(got.PausedAgents, agent{pausedAgain.AgentSlug}) {
		t.Errorf("got %+v", got)
	}
	if again := operate[outcome](t, nil, "resume", "--data", server.Dir); len(again.ResumedAgents)+len(again.ResumedSchedules) != 0 {
		t.Errorf("a repeat resumed %+v", again)
	}
	if got := []api.Status{c.Finish(sleeping).Status, c.Finish(delayed).Status}; !slices.Equal(got, []api.Status{api.Completed, api.Completed}) {
		t.Errorf("got %v", got)
	}
	harness.Eventually(t, "the approval expires", func() bool { return c.Get(asking).Turn == 2 })
	harness.Eventually(t, "the schedule ticks", func() bool {
		last := schedule("get", ticking.ID).LastRun
		return last != nil && last.ScheduledFor.After(resumedAt)
	})
	for _, mission := range harness.Decode[api.MissionList](c.Do(http.MethodGet, harness.Missions(c.Echo()), ""), http.StatusOK).Missions {
		if at := mission.ScheduledFor; at.After(due) && at.Before(resumedAt) {
			t.Errorf("the tick of %v was caught up", at)
		}
	}
	if !schedule("get", stopped.ID).Paused || c.Get(pausedAgain).Waiting == nil {
		t.Error("what a person had paused was resumed")
	}
}
