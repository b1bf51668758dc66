package missions_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestCancelEndsATurnWhoseRunnerIsGone(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	if got, err := r.Missions.Cancel(t.Context(), r.Owner, agent.ID, turn.ID); err != nil || got.Status != api.Canceled {
		t.Errorf("got %+v, %v", got, err)
	}
	next := agent.Begin(rig.Input("the agent is free"))
	if _, err := r.Missions.Cancel(t.Context(), r.Owner, agent.ID, turn.ID); !errors.Is(err, refusal.ErrMissionFinished) {
		t.Errorf("a second cancel got %v", err)
	}
	if got := rig.Must(r.Missions.Get(t.Context(), r.Owner, agent.ID, next.ID)); got.Status != api.Running {
		t.Errorf("it left the next mission %s", got.Status)
	}
}

func TestCancelSucceedsOnlyIfTheStoredEndingIsItsOwn(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	const canceled, completed = eventsv1.Status_STATUS_CANCELED, eventsv1.Status_STATUS_COMPLETED
	for name, test := range map[string]struct {
		stores func(cancelID string) events.End
		err    error
		status api.Status
	}{
		"this cancel":    {func(id string) events.End { return events.End{Status: canceled, CancelID: id} }, nil, api.Canceled},
		"another cancel": {func(string) events.End { return events.End{Status: canceled, CancelID: "other"} }, refusal.ErrMissionFinished, api.Canceled},
		"its result":     {func(string) events.End { return events.End{Status: completed} }, refusal.ErrMissionFinished, api.Completed},
	} {
		agent, runner := r.NewAgent(), r.Cluster.Connect()
		turn := agent.Begin(rig.Input("go"))
		rig.Must(runner.Subscribe(holder.Subject(agent.Agent, turn.Lease.Start), func(msg *nats.Msg) {
			var question holder.Question
			rig.Check(json.Unmarshal(msg.Data, &question))
			turn.End(test.stores(question.CancelID))
			rig.Check(msg.Respond([]byte(holder.Yes)))
		}))
		rig.Check(runner.Flush())
		_, err := r.Missions.Cancel(t.Context(), r.Owner, agent.ID, turn.ID)
		if got := rig.Must(r.Missions.Get(t.Context(), r.Owner, agent.ID, turn.ID)); !errors.Is(err, test.err) || got.Status != test.status {
			t.Errorf("when the holder stores %s: got %v, and the mission is %s", name, err, got.Status)
		}
	}
}

func TestARemovedAgentsTurnIsCanceledThoughItsRemoverHangsUp(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	removed := rig.Must(r.Directory.RemoveAgent(t.Context(), r.Owner, agent.ID))
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	r.Missions.StopRemoved(gone, r.Owner, removed)
	if row := rig.Must(r.Reader().FreshRow(t.Context(), agent.Agent, turn.ID)); row.Status != api.Canceled {
		t.Errorf("the mission is %s", row.Status)
	}
}
