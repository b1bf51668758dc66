package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	pb "github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
)

func started(input string) *pb.Event {
	return &pb.Event{Body: &pb.Event_Started{Started: &pb.Started{Input: input}}}
}

func said(text string) *pb.Event { return &pb.Event{Body: &pb.Event_Text{Text: text}} }

func synced(text string) *pb.Event { return &pb.Event{Body: &pb.Event_Sync{Sync: text}} }

func called(id string) *pb.Event {
	return &pb.Event{Body: &pb.Event_ToolStarted{ToolStarted: &pb.ToolStarted{Id: id, Name: "tool", Args: `{"a":1}`}}}
}

func returned(id string) *pb.Event {
	return &pb.Event{Body: &pb.Event_ToolEnded{ToolEnded: &pb.ToolEnded{Id: id, Name: "tool", Content: "done"}}}
}

func ended(status pb.Status, result string, pending ...*pb.Interaction) *pb.Event {
	return &pb.Event{Body: &pb.Event_Ended{Ended: &pb.Ended{Status: status, Result: result, Pending: pending}}}
}

func tell(events ...*pb.Event) *story {
	s := newStory("agent")
	for i, event := range events {
		event.Seq = uint32(i + 1)
		s.apply(event)
	}
	return s
}

func TestStory(t *testing.T) {
	const completed = pb.Status_STATUS_COMPLETED
	for want, events := range map[string][]*pb.Event{
		"input go|text ab":                              {started("go"), said("a"), said("b"), ended(completed, "ab")},
		"input go|text log|text answer":                 {started("go"), said("log"), ended(completed, "answer")},
		"input go|text a|tool done completed|text good": {started("go"), said("a"), called("1"), returned("1"), said("bad"), synced("a"), said("good")},
		"input go|tool  interrupted|note Canceled":      {started("go"), called("1"), ended(pb.Status_STATUS_CANCELED, "")},
		"input go|text a|input again|text b":            {started("go"), said("a"), ended(completed, "a"), started("again"), said("bad"), synced("b")},
	} {
		var got []string
		for _, e := range tell(events...).entries {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", e.kind, e.text, e.outcome)))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	m := &missionView{story: tell(started("go"), said("kept"), called("1"), returned("1"), said("bad"))}
	_, sent := differences(nil, m.draw())
	bad := m.entries[3].id
	m.apply(synced("kept"))
	if changed, _ := differences(sent, m.draw()); !slices.Equal(changed, []fragment{{ID: bad}}) {
		t.Errorf("got %v, want only the removal of %s", changed, bad)
	}
}

func TestAnApprovalShowsAllOfItsArguments(t *testing.T) {
	args := `{"path": "a` + "\u202e" + `txt.sh", "body": "` + strings.Repeat("x", 2*toolLength) + `end"}`
	html := htmlOf(pendingCard("", tell(started("go"), ended(pb.Status_STATUS_COMPLETED, "", &pb.Interaction{Kind: "approval", Id: "1", Tool: "write", Args: args}))))
	if !strings.Contains(html, `a\u202etxt.sh`) || !strings.Contains(html, "xend") {
		t.Errorf("got %.600s", html)
	}
}

func TestOnlyTickedCallsAreApproved(t *testing.T) {
	for verdict, first := range map[string]bool{"approve": true, "decline": false, "": false} {
		got := approvalsOf(url.Values{"shown": {"1", "2"}, "ticked": {"1", "3"}, "verdict": {verdict}})
		if !slices.Equal(got, []api.Approval{{ID: "1", Approved: first}, {ID: "2"}}) {
			t.Errorf("%q gives %v", verdict, got)
		}
	}
}

func TestHistoryHoldsEveryMission(t *testing.T) {
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(start time.Time, took time.Duration) missions.Summary {
		return missions.Summary{Mission: api.Mission{Status: api.Completed, CreatedAt: api.Time{Time: start}, CompletedAt: api.Time{Time: start.Add(took)}}}
	}
	for _, oldest := range []time.Time{now.Add(-time.Minute), now.Add(-50 * time.Hour), now.AddDate(-3, 0, 0), {}} {
		h := historyOf([]missions.Summary{at(now, time.Second), at(now, 3*time.Second), at(oldest, time.Minute)})
		bars := h.bars(outcomeParts)
		if len(bars) != 2 || bars[0].height != 50 || bars[1].height != 100 || h.all.median() != 3*time.Second || h.periods[chartBars-1].median() != 2*time.Second {
			t.Errorf("from %v: got %v, and a median of %v", oldest, bars, h.all.median())
		}
	}
}
