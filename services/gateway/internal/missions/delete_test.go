package missions_test

import (
	"net/http"
	"testing"

	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestOnlyAManagerDeletesAndOnlyWhatHasEnded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	ctx, other, key := t.Context(), r.Another(), r.KeyHolder()
	key.OrgID = r.Owner.OrgID
	turn := agent.Begin(rig.Input("go"))
	rig.Refused(t, "a running mission", r.Missions.Delete(ctx, r.Owner, agent.ID, turn.ID), http.StatusConflict)
	turn.Complete("done")
	rig.Refused(t, "a member", r.Missions.Delete(ctx, member, agent.ID, turn.ID), http.StatusForbidden)
	rig.Refused(t, "an API key", r.Missions.Delete(ctx, key, agent.ID, turn.ID), http.StatusForbidden)

	rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, turn.ID))
	_, err := other.Missions.Get(ctx, r.Owner, agent.ID, turn.ID)
	rig.Refused(t, "reading it on another gateway", err, http.StatusNotFound)
}
