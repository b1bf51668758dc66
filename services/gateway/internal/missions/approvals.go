package missions

import (
	"context"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

var errApprovalVoid = refusal.New(http.StatusConflict, api.CodeApprovalVoid,
	"stored events were lost after this approval was asked for, so it may have been given and acted on already: check that, then decline it or reply in words")

// refuseLostApprovals keeps an approval from being used twice. The turn that used it may be gone.
func (st *start) refuseLostApprovals(ctx context.Context, mission index.Mission, pending []*eventsv1.Interaction) error {
	if len(pending) == 0 || !slices.ContainsFunc(st.request.Approvals, func(given api.Approval) bool { return given.Approved }) {
		return nil
	}
	lost, err := st.log.Damage.LostAfter(ctx, st.agent.Log.Partition, mission.Latest())
	if lost {
		return errApprovalVoid
	}
	return err
}

// approvalsOf checks a request's approvals against what the previous turn left pending.
func approvalsOf(r Request, pending []*eventsv1.Interaction) ([]*eventsv1.Approval, error) {
	var approvals []*eventsv1.Approval
	for _, given := range r.Approvals {
		if !slices.ContainsFunc(pending, func(step *eventsv1.Interaction) bool {
			return step.GetKind() == api.InteractionApproval && step.GetId() == given.ID
		}) {
			return nil, refusal.Invalid("no approval with the id %q is pending", view.Clip(given.ID, 80))
		}
		if slices.ContainsFunc(approvals, func(earlier *eventsv1.Approval) bool { return earlier.GetId() == given.ID }) {
			return nil, refusal.Invalid("the approval %q is answered twice", given.ID)
		}
		approvals = append(approvals, &eventsv1.Approval{Id: given.ID, Approved: given.Approved})
	}
	return approvals, nil
}
