package missions

import (
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

var errApprovalVoid = refusal.New(http.StatusConflict, api.CodeApprovalVoid,
	"stored events were lost after this approval was asked for, so it may have been given and acted on already: check that, then decline it or reply in words")

// checkApprovals checks a turn's answers against what the previous turn left pending.
func (t *turn) checkApprovals(pending []*eventsv1.Interaction) error {
	if t.doubted && len(pending) > 0 {
		return errApprovalVoid // The turn that used it may be gone.
	}
	answered := map[string]bool{}
	for _, given := range t.asked.GetApprovals() {
		if !slices.ContainsFunc(pending, func(step *eventsv1.Interaction) bool { return isApproval(step) && step.GetId() == given.GetId() }) {
			return refusal.Invalid("no approval with the id %q is pending", view.Clip(given.GetId(), 80))
		} else if answered[given.GetId()] {
			return refusal.Invalid("the approval %q is answered twice", given.GetId())
		}
		answered[given.GetId()] = true
	}
	return nil
}

func isApproval(step *eventsv1.Interaction) bool { return step.GetKind() == api.InteractionApproval }
