package missions

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

var (
	// ErrAnswered refuses an answer to what a mission no longer waits for.
	ErrAnswered = refusal.New(http.StatusConflict, "", "this was already answered, or was withdrawn, so nothing was sent: open the mission to see how it stands")
	// ErrSuperseded refuses one that the agent would take for an answer to another mission of the conversation.
	ErrSuperseded = refusal.New(http.StatusConflict, "", "another mission has gone on with this conversation, so this can no longer be answered: dismiss it")
)

func hasInteraction(pending []*eventsv1.Interaction, id string) bool {
	return slices.ContainsFunc(pending, func(step *eventsv1.Interaction) bool { return step.GetId() == id })
}

// checkStillAsked is for [Request.Answers].
func (st *start) checkStillAsked(x index.Snapshot) error {
	switch id := st.request.Answers; {
	case id == "":
		return nil
	case !st.row.Rests() || !hasInteraction(st.turn.pending, id):
		return ErrAnswered
	case len(st.turn.stillPending(x)) == 0:
		return ErrSuperseded
	}
	return nil
}

// Dismiss cancels a mission only if it still waits for a person to answer the interaction with an id, or if what it asked is lost.
func (s *Service) Dismiss(ctx context.Context, caller directory.Caller, agentID, missionID, interactionID string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for {
		agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
		if err != nil {
			return err
		} else if !row.MayWait() {
			return ErrAnswered
		}
		_, err = s.withdraw(ctx, agent, row, caller.Actor(), func(t *turn, row index.Mission) (*eventsv1.Ended, error) {
			if !row.Rests() || (!t.unreadable && !hasInteraction(t.pending, interactionID)) {
				return nil, ErrAnswered
			}
			return &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}, nil
		})
		if !errors.Is(err, inbox.ErrChanged) {
			return err
		}
	}
}
