package missions_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func plan(id string) *eventsv1.Interaction {
	return &eventsv1.Interaction{Kind: api.InteractionPlan, Id: id}
}

func answerTo(missionID, interactionID, key string) missions.Request {
	request := rig.Message(missionID, "go")
	request.Answers, request.IdempotencyKey = interactionID, key
	return request
}

func TestOfManyAnswersOnlyOneStartsATurn(t *testing.T) {
	t.Parallel()
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprint(replicas, " replicas"), func(t *testing.T) {
			t.Parallel()
			r := rig.On(t, natstest.Start(t, replicas))
			gateways, agent := []*rig.Rig{r, r.Another()}, r.NewAgentWith(&eventsv1.Settings{WhenBusy: string(api.Queue)})
			turn := agent.Begin(rig.Input("plan"))
			turn.Complete("a plan", plan("first"))
			send := func(i int) (missions.Started, error) {
				gateway := gateways[i%2]
				return gateway.Missions.Start(t.Context(), gateway.Owner, agent.ID, answerTo(turn.ID, "first", fmt.Sprint("key", i/2, i%2)))
			}
			var pressing sync.WaitGroup
			var errs [8]error
			for i := range errs {
				pressing.Go(func() { _, errs[i] = send(i) })
			}
			pressing.Wait()
			winner := -1
			for i, err := range errs {
				if err == nil && winner < 0 {
					winner = i
				} else if !errors.Is(err, missions.ErrAnswered) {
					t.Fatalf("the answers got %v", errs)
				}
			}
			agent.Resume(turn.ID).Complete("another plan", plan("second"))
			if _, err := send(winner); err != nil {
				t.Errorf("a repeat got %v", err)
			}
			if _, err := send(len(errs)); !errors.Is(err, missions.ErrAnswered) {
				t.Errorf("an answer to the earlier plan got %v", err)
			}
			if err := r.Missions.Dismiss(t.Context(), r.Owner, agent.ID, turn.ID, "first"); !errors.Is(err, missions.ErrAnswered) {
				t.Errorf("dismissing the earlier plan got %v", err)
			}
			if got := agent.Get(turn.ID); got.Turn != 2 || got.PendingInteraction == nil {
				t.Errorf("the mission is %+v", got)
			}
		})
	}
}

func TestAnAnswerWaitsForABusyAgentAndCountsFromThen(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("plan"))
	turn.Complete("a plan", plan("plan"))
	agent.Begin(rig.Input("busy"))
	if got := agent.Send(answerTo(turn.ID, "plan", "")).Mission.Status; got != api.Queued {
		t.Errorf("the answer is %s", got)
	}
	if _, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, answerTo(turn.ID, "plan", "")); !errors.Is(err, missions.ErrAnswered) {
		t.Errorf("a second answer got %v", err)
	}
}

func TestWhatAnotherMissionOvertookCanOnlyBeDismissed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("plan"))
	turn.Complete("a plan", plan("plan"))
	later := rig.Input("something else")
	later.ConversationID = turn.Mission.ConversationID
	agent.Begin(later).Complete("done")
	if _, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, answerTo(turn.ID, "plan", "")); !errors.Is(err, missions.ErrSuperseded) {
		t.Errorf("the answer got %v", err)
	}
	rig.Check(r.Missions.Dismiss(t.Context(), r.Owner, agent.ID, turn.ID, "plan"))
	if got := agent.Get(turn.ID); got.Status != api.Canceled || got.PendingInteraction != nil {
		t.Errorf("the mission is %+v", got)
	}
}
