package missions

import (
	"context"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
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
	lost, err := st.log.LostAfter(ctx, st.agent.Log.Partition, mission.Latest())
	if lost {
		return errApprovalVoid
	}
	return err
}
