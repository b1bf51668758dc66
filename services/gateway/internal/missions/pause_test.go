package missions_test

import (
	"testing"

	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// Only a guarded write proves that a gateway had not missed another's pause or resumption.
func TestAPauseOrAResumptionIsAlwaysStored(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	var before uint64
	for i, paused := range []bool{false, true, true, false, false} {
		rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, paused))
		head := rig.Must(r.Log.Agent(agent.Agent).Head(t.Context())).Position
		if head == before {
			t.Errorf("call %d, with paused %t, was acknowledged and stored nothing", i, paused)
		}
		before = head
	}
}
