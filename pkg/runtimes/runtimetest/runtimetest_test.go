package runtimetest

import (
	"errors"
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

func TestWhatTheLogWouldRefuseIsNotRecorded(t *testing.T) {
	turn := New(nil)
	for _, step := range []*eventsv1.Event{{}, {Body: &eventsv1.Event_Ended{Ended: &eventsv1.Ended{}}}, started("\xff")} {
		if turn.Record(step) == nil || len(turn.Steps()) > 0 {
			t.Errorf("recorded %v", step)
		}
	}
}
