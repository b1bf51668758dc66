package missions_test

import (
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestWaitAnswersWithTheTurnOfItsRequest(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	first := agent.Begin(rig.Input("go"))
	first.Complete("one")
	second := agent.Begin(rig.Message(first.ID, "more"))
	var ending sync.WaitGroup
	defer ending.Wait()
	ending.Go(func() { second.Complete("two") })
	for want, turn := range map[string]*rig.Turn{"one": first, "two": second} {
		if got, err := r.Missions.Wait(t.Context(), r.Owner, turn.Started); got.Result != want || err != nil {
			t.Errorf("got %q, %v; want %q", got.Result, err, want)
		}
	}
}

func TestAPollThatRunsOutOfTimeShowsTheRunningMission(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	if got, err := r.Missions.Poll(t.Context(), r.Owner, agent.ID, turn.ID, time.Millisecond); got.Status != api.Running || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	turn.Complete("done")
	if got, err := r.Missions.Poll(t.Context(), r.Owner, agent.ID, turn.ID, time.Hour); got.Result != "done" || err != nil {
		t.Errorf("once it has ended: got %+v, %v", got, err)
	}
}
