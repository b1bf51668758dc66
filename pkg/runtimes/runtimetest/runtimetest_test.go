package runtimetest

import (
	"errors"
	"slices"
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
)

func started(id string) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: id}}}
}

func TestARestartEndsOnlyTheCallsThatWereLeftOpen(t *testing.T) {
	first := New(nil)
	ended := &eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Id: "done"}}}
	err := errors.Join(first.Record(started("done")), first.Record(started("open")), first.Record(ended), first.Text("half"))
	second := first.TakeOver()
	err = errors.Join(err, second.Restart())
	steps := second.Steps()
	if last := steps[len(steps)-1].GetToolEnded(); err != nil || len(steps) != 4 || last.GetId() != "open" || !last.GetIsError() || second.Streamed() != "" {
		t.Errorf("got %v and %q: %v", steps, second.Streamed(), err)
	}
}

func TestAMessageIsReadByOneAttempt(t *testing.T) {
	first, died := New(nil), errors.New("died")
	first.Send("one")
	first.Send("two")
	if steps, err := first.Steer(t.Context()); err != nil || len(steps) != 2 || steps[0].GetSteered().GetInput() != "one" {
		t.Fatalf("got %v: %v", steps, err)
	}
	first.Break(died)
	first.Send("three")
	if steps, err := first.Steer(t.Context()); !errors.Is(err, died) || steps != nil || !slices.Equal(first.Unread(), []string{"three"}) {
		t.Fatalf("a broken turn read %v and left %v: %v", steps, first.Unread(), err)
	}
	second := first.TakeOver()
	steps, err := second.Steer(t.Context())
	if err != nil || len(second.Recorded()) != 2 || len(steps) != 1 || steps[0].GetSteered().GetInput() != "three" || second.Unread() != nil {
		t.Errorf("got %v after %v: %v", steps, second.Recorded(), err)
	}
}

func TestWhatTheLogWouldRefuseIsNotRecorded(t *testing.T) {
	turn := New(nil)
	for _, step := range []*eventsv1.Event{{}, {Body: &eventsv1.Event_Ended{Ended: &eventsv1.Ended{}}}, started("\xff"), {Body: &eventsv1.Event_Steered{Steered: &eventsv1.Steered{}}}} {
		if turn.Record(step) == nil || len(turn.Steps()) > 0 {
			t.Errorf("recorded %v", step)
		}
	}
}
