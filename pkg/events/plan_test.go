package events_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func startIn(missionID, scope string, entry uint64) events.Start {
	return events.Start{MissionID: missionID, Turn: 1, Started: &eventsv1.Started{Mission: &eventsv1.Mission{ScopeKey: scope}, Entry: entry}}
}

func TestAFullQueueTakesNoMore(t *testing.T) {
	plan := events.NewPlan(events.Inbox{Waiting: events.MaxWaiting - 1}, nil, 0)
	for _, want := range []error{nil, events.ErrQueueFull} {
		if err := plan.Enqueue(events.Enqueue{MissionID: "m", Queued: &eventsv1.Queued{}}, events.AtBack, nil); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	// A timer that failed would stay first, before those that empty the queue.
	for _, timers := range []*eventsv1.Queued{{Woken: &eventsv1.Woken{}}, {Approvals: []*eventsv1.Approval{{Expired: true}}}} {
		if err := plan.Enqueue(events.Enqueue{MissionID: "m", Queued: timers}, events.AtBack, nil); err != nil {
			t.Errorf("%v: %v", timers, err)
		}
	}
}

func TestABatchNamesTheTurnsThatRan(t *testing.T) {
	plan := events.NewPlan(events.Inbox{Running: []events.Running{{Start: 7, Lane: 2, Scope: "a"}, {Start: 19, Lane: 1, Scope: "b"}}}, nil, 4)
	if err := errors.Join(plan.Start(startIn("1", "c", 0)), plan.Start(startIn("2", "d", 0))); err != nil {
		t.Fatal(err)
	}
	first, second := plan.Events[0], plan.Events[1]
	if got := events.RunningIn(first.GetBacklog()); !slices.Equal(got, []uint64{7, 19}) || second.GetBacklog().GetBehind() != 1 || second.GetStarted().GetLane() != 4 {
		t.Errorf("got %v, then %v", got, second)
	}
}
