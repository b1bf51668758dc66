package missions_test

import (
	"errors"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestAMissionThatWentOnUnseenIsNotDeleted(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	first := agent.Begin(rig.Input("go"))
	first.Complete("first")
	deleteAs := func(seen api.Mission, want error) {
		t.Helper()
		if err := r.Missions.DeleteAsSeen(t.Context(), r.Owner, agent.ID, seen.ID, uint32(seen.Turn), seen.Status == api.Queued); !errors.Is(err, want) {
			t.Fatalf("seen %s at turn %d: got %v, want %v", seen.Status, seen.Turn, err, want)
		}
	}
	ended, busy := agent.Get(first.ID), agent.Begin(rig.Input("busy"))
	message := agent.Send(rig.When(api.Queue, rig.Message(first.ID, "again")))
	queued, fresh := agent.Get(first.ID), agent.Send(rig.When(api.Queue, rig.Input("new"))).Mission
	deleteAs(ended, missions.ErrMovedOn)
	deleteAs(fresh, nil)
	busy.Complete("done")
	agent.Claim(message).Complete("second")
	deleteAs(ended, missions.ErrMovedOn)
	deleteAs(queued, missions.ErrMovedOn)
	deleteAs(agent.Get(first.ID), nil)
}
