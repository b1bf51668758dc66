package events_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// step decides a command and applies its event at the next position.
func step(t *testing.T, s *events.State, command events.Command) events.Record {
	t.Helper()
	event, err := events.Decide(*s, command)
	if err != nil {
		t.Fatal(err)
	}
	record := events.Record{Position: s.Head + 1, Event: event}
	*s = events.Apply(*s, record)
	return record
}

func startOf(mission string) events.Start {
	return events.Start{MissionID: mission, Turn: 1, Started: &eventsv1.Started{}}
}

func TestEraseLeavesARunningTurnAlone(t *testing.T) {
	var s events.State
	start := step(t, &s, startOf("running")).Position
	lease := events.Lease{Start: start, Attempt: step(t, &s, events.Claim{Start: start, Seq: s.Turn.Seq, RunnerID: "runner"}).Event.GetAttempt()}
	for _, erased := range []*eventsv1.Erased{{MissionId: "running"}, {Floor: start + 1}, {Removed: true}, {Workspace: &eventsv1.Blob{}}} {
		if _, err := events.Decide(s, events.Erase{Erased: erased}); !errors.Is(err, events.ErrBusy) {
			t.Errorf("erasing %v gave %v", erased, err)
		}
	}
	before := s.Turn
	step(t, &s, events.Erase{Erased: &eventsv1.Erased{MissionId: "earlier"}})
	step(t, &s, events.Erase{Erased: &eventsv1.Erased{Floor: start}})
	if err := s.Holds(lease); err != nil || !reflect.DeepEqual(s.Turn, before) {
		t.Errorf("the turn was %+v, and is %+v: %v", before, s.Turn, err)
	}
}

func TestErasureStandsInForWhatItErased(t *testing.T) {
	var s events.State
	step(t, &s, events.SetWorkspace{Manifest: &eventsv1.Blob{Size: 7}})
	command := step(t, &s, startOf("deleted"))
	step(t, &s, events.End{Lease: events.Lease{Start: command.Position}, Status: eventsv1.Status_STATUS_CANCELED})
	erasure := step(t, &s, events.Erase{Erased: &eventsv1.Erased{MissionId: "deleted"}})

	for name, reader := range map[string]events.State{"nothing": {}, "only the command": events.Apply(events.State{}, command)} {
		got := events.Apply(reader, erasure)
		if got.Busy() || got.Workspace.GetSize() != 7 || got.Head != s.Head || got.Number != s.Number || got.Anchor != s.Anchor {
			t.Errorf("a reader that saw %s has %+v, want %+v", name, got, s)
		}
	}

	step(t, &s, events.Erase{Erased: &eventsv1.Erased{Removed: true}})
	if _, err := events.Decide(s, startOf("late")); !errors.Is(err, events.ErrRemoved) {
		t.Errorf("a start on a removed agent gave %v", err)
	}
}

func TestDecidingAnErasureLeavesItsCommandAlone(t *testing.T) {
	command := events.Erase{Erased: &eventsv1.Erased{MissionId: "old"}}
	event, err := events.Decide(events.State{Workspace: &eventsv1.Blob{Size: 1}}, command)
	if err != nil || event.GetErased().GetWorkspace() == nil || command.Erased.GetWorkspace() != nil {
		t.Errorf("got %v and %v, and the command is %v", event, err, command.Erased)
	}
}
