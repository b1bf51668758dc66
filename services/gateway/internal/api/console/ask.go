package console

import (
	"net/url"
	"slices"

	"github.com/houston/houston/pkg/api"
)

// ask is what a mission wants of a person.
type ask struct {
	// path is that of the mission's page.
	path    string
	mission api.Mission
}

// readAsk gives nil for a mission that waits for nobody. It may read files, so call it once for each ending.
func (c *console) readAsk(_ *visit, agentPath string, mission api.Mission) (*ask, error) {
	if mission.PendingInteraction == nil {
		return nil, nil
	}
	return &ask{path: agentPath + "/missions/" + mission.ID, mission: mission}, nil
}

func (a *ask) pending(kind string) []api.Interaction {
	return slices.DeleteFunc(slices.Clone(a.mission.PendingInteraction.Steps), func(step api.Interaction) bool { return step.Kind != kind })
}

// approvalsOf answers every call that the form showed, and approves only those that it ticked.
func approvalsOf(form url.Values) (approvals []api.Approval) {
	for _, id := range form["shown"] {
		approvals = append(approvals, api.Approval{ID: id, Approved: form.Get("verdict") == "approve" && slices.Contains(form["ticked"], id)})
	}
	return approvals
}
