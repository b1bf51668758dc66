package events_test

import (
	"errors"
	"testing"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestStepsThatShareAMessageCountAsIfEachHadItsOwn(t *testing.T) {
	lease := events.Lease{Start: 1, Attempt: 1}
	state := events.State{Lane: 1, Turn: events.Turn{Start: 1, MissionID: "m", Number: 1, Seq: 2, Attempt: 1, Holder: "r"}}
	used := &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Usage: &eventsv1.Usage{OutputTokens: 3}}}}
	text := &eventsv1.Event{Body: &eventsv1.Event_Text{Text: "a"}}
	step := func(event *eventsv1.Event) events.Command { return events.Progress{Lease: lease, Step: event} }
	stored, err := events.Decide(state, events.Together{step(used), step(text), step(used)})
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
		if _, err := events.Decide(state, events.Together{step(events.KindNamed(name).Blank()), step(text)}); err == nil {
			t.Errorf("%s shares a message", name)
		}
	}
}

func TestAWholeTurnFitsInOneMessage(t *testing.T) {
	lease, actor := events.Lease{Start: 1, Attempt: 1}, &eventsv1.Actor{UserId: "u"}
	state := events.State{Lane: 1, Turn: events.Turn{Start: 1, MissionID: "m", Number: 1, Seq: 1, Actor: actor}}
	whole := events.Together{
		events.Claim{Start: 1, Seq: 1, RunnerID: "r"},
		events.Progress{Lease: lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Usage: &eventsv1.Usage{OutputTokens: 3}}}}},
		events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED},
	}
	stored, err := events.Decide(state, whole)
	parts := events.Parts(stored)
	if err != nil || len(parts) != 3 || parts[0].GetClaimed().GetRunnerId() != "r" || parts[0].GetSeq() != 2 || parts[0].GetAttempt() != 1 || parts[2].GetActor() != actor {
		t.Fatalf("got %v, %v", parts, err)
	}
	if stored.GetEnded().GetMission().GetUsage().GetOutputTokens() != 3 || events.Apply(state, events.Record{Position: 2, Event: stored}).Busy() {
		t.Errorf("the ending is %v", stored)
	}
	if outline := events.Outline(stored); outline.GetBefore() != nil || outline.GetSeq() != 4 {
		t.Errorf("its outline is %v", outline)
	}

	claimed, _ := events.Decide(state, whole[:2])
	state = events.Apply(state, events.Record{Position: 2, Event: claimed})
	if _, err := events.Decide(state, whole); state.Holds(lease) != nil || !errors.Is(err, events.ErrFenced) {
		t.Errorf("after a claim that shared a message, the turn is %+v, and a rival gets %v", state.Turn, err)
	}
}
