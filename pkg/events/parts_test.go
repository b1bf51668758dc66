package events_test

import (
	"testing"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestStepsThatShareAMessageCountAsIfEachHadItsOwn(t *testing.T) {
	lease := events.Lease{Start: 1, Attempt: 1}
	state := events.State{Lane: 1, Turn: events.Turn{Start: 1, MissionID: "m", Number: 1, Seq: 2, Attempt: 1, Holder: "r"}}
	used := &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Usage: &eventsv1.Usage{OutputTokens: 3}}}}
	text := &eventsv1.Event{Body: &eventsv1.Event_Text{Text: "a"}}
	stored, err := events.Decide(state, events.Progress{Lease: lease, Before: []*eventsv1.Event{used, text}, Step: used})
	if err != nil {
		t.Fatal(err)
	}
	for i, part := range events.Parts(stored) {
		if part.GetSeq() != uint32(3+i) || !state.Turn.Owns(part) || (part.GetText() == "a") != (i == 1) {
			t.Errorf("part %d is %v", i, part)
		}
	}
	if after := events.Apply(state, events.Record{Position: 2, Event: stored}).Turn; after.Seq != 5 || after.Mission.GetUsage().GetOutputTokens() != 6 {
		t.Errorf("the turn is then %+v", after)
	}

	// An index must see a steer, and only the rules end a turn.
	for _, name := range []string{"steered", "ended", "dismissed"} {
		if _, err := events.Decide(state, events.Progress{Lease: lease, Before: []*eventsv1.Event{events.KindNamed(name).Blank()}, Step: text}); err == nil {
			t.Errorf("%s shares a message", name)
		}
	}
}
