package console

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/api"
	pb "github.com/houston/houston/pkg/events/eventsv1"
)

func started(input string) *pb.Event {
	return &pb.Event{Body: &pb.Event_Started{Started: &pb.Started{Input: input}}}
}

func said(text string) *pb.Event { return &pb.Event{Body: &pb.Event_Text{Text: text}} }

func synced(text string) *pb.Event { return &pb.Event{Body: &pb.Event_Sync{Sync: text}} }

func thought(text string) *pb.Event { return &pb.Event{Body: &pb.Event_Thinking{Thinking: text}} }

func rewound(thinkingFrom uint32, restarted bool) *pb.Event {
	return &pb.Event{Body: &pb.Event_Sync{}, DropThinkingFrom: thinkingFrom, Restarted: restarted}
}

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

		"input go|thinking a|tool done completed|thinking good":                                         {started("go"), thought("a"), called("1"), returned("1"), thought("bad"), rewound(5, false), thought("good")},
		"input go|tool done completed|note The program was interrupted, and starts again|tool  running": {started("go"), thought("a"), called("1"), returned("1"), said("b"), rewound(2, true), called("1")},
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

func TestStepsHaveTheirDurations(t *testing.T) {
	at := func(second int64, event *pb.Event) *pb.Event {
		event.Time = &timestamppb.Timestamp{Seconds: 1_900_000_000 + second}
		return event
	}
	claimed := func() *pb.Event { return &pb.Event{Body: &pb.Event_Claimed{}} }
	replied := &pb.Event{Body: &pb.Event_Reply{Reply: &pb.Reply{Duration: durationpb.New(3 * time.Second)}}}
	measured := returned("2")
	measured.GetToolEnded().Duration = durationpb.New(time.Second)
	s := tell(
		at(0, started("go")), at(2, claimed()), at(6, replied),
		at(7, called("1")), at(8, called("2")), at(12, returned("1")), at(14, measured),
		at(44, claimed()), at(50, ended(pb.Status_STATUS_COMPLETED, "")),
		at(100, started("again")), at(104, claimed()), at(109, ended(pb.Status_STATUS_CANCELED, "")),
	)
	var got []string
	for _, step := range s.steps {
		got = append(got, fmt.Sprint(step.class, " ", step.took))
	}
	want := []string{
		"turn 0s", "queue 2s", "model 3s", "tool completed 5s", "tool completed 1s", "takeover 30s", "end completed 50s",
		"turn 0s", "queue 4s", "end canceled 9s",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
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

func TestOnlyTickedCallsAreApproved(t *testing.T) {
	for verdict, first := range map[string]bool{"approve": true, "decline": false, "": false} {
		got := approvalsOf(url.Values{"shown": {"1", "2"}, "ticked": {"1", "3"}, "verdict": {verdict}})
		if !slices.Equal(got, []api.Approval{{ID: "1", Approved: first}, {ID: "2"}}) {
			t.Errorf("%q gives %v", verdict, got)
		}
	}
}
