package directory_test

import (
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/directory"
)

func TestOnlyTheOperatorTakesAListedID(t *testing.T) {
	w := single(t)
	const id = "00000000000000aa"
	w.ok(directory.PublishOffer(w.ctx, w.log, directory.Offer{Programs: map[string]config.Orgs{"bank": {IDs: []string{id}}}}, allLapsed))
	w.refused(errOf(w.a.CreateOrg(w.ctx, w.user().Caller, id, "Team")), "403 the runners' configuration names this id")
	must(w.a.CreateOrg(w.ctx, w.operator.Caller, id, "Team"))
}
