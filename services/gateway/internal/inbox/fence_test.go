package inbox_test

import (
	"context"
	"testing"

	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestARoundThatALowerConcurrencyOvertakesIsDecidedAgain(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		first := rig.On(t, cluster)
		agent, held := queueing(first, 2), first.Another()
		agent.Via(held).Get(agent.Send(rig.Input("runs")).Mission.ID)
		var free []bool
		rig.Must(held.Desk.Write(t.Context(), agent.Agent, inbox.Request{Decide: func(r *inbox.Round) error {
			if free = append(free, r.Free(&eventsv1.Mission{ScopeKey: "another"})); len(free) == 1 {
				agent.Change(func(s *eventsv1.Settings) { s.Concurrency = 1 })
			}
			return r.SetQueue(events.SetQueue{})
		}}))
		if !free[0] || free[len(free)-1] {
			t.Errorf("the rounds saw room: %v", free)
		}
	})
}

// preparing lets a test act between a round's confirming of its directory and its decisions.
type preparing struct {
	inbox.Turns
	prepare func() inbox.Decision
}

func (p preparing) Prepare(context.Context, events.Agent, events.Entry) (inbox.Decision, error) {
	return p.prepare(), nil
}

func TestARoundThatMeetsAFenceConfirmsItsSettingsAgain(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.StopDispatch()
	agent := queueing(r, 1)
	running := agent.Begin(rig.Input("runs"))
	agent.Send(rig.Input("waits"))
	agent.Send(rig.Input("waits"))
	running.Complete("")

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	desk, rounds, decidedIn := inbox.New(ctx, r.Log, r.Index, r.Directory), 0, 0
	desk.Dispatch(ctx, preparing{prepare: func() inbox.Decision {
		if rounds++; rounds == 1 {
			rig.Check(r.Desk.Fence(ctx, agent.Agent))
			rig.Check(r.Index.Sync(ctx, agent.Agent))
		}
		return func(*inbox.Round) error {
			decidedIn = rounds
			stop()
			return inbox.ErrChanged
		}
	}})
	if desk.Wait(); decidedIn != 2 {
		t.Errorf("the entry was decided in round %d", decidedIn)
	}
}
