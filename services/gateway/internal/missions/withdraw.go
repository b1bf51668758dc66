package missions

import (
	"context"
	"errors"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// ErrMovedOn refuses to withdraw or delete a mission that is not as it was seen.
var ErrMovedOn = refusal.New(http.StatusConflict, "", "the mission has started or changed meanwhile")

// WithdrawQueued is [Service.Cancel] for a person who saw a mission in the queue, with that [index.Mission.Moved].
// It never stops a turn that has begun since, or takes a message that they have not seen.
func (s *Service) WithdrawQueued(ctx context.Context, caller directory.Caller, agentID, missionID string, moved uint64) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	asSeen := func(row index.Mission) bool { return row.Moved() == moved && !row.Open() && len(row.Asked()) > 0 }
	for {
		agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
		if err != nil {
			return err
		} else if !asSeen(row) {
			return ErrMovedOn
		}
		_, err = s.withdraw(ctx, agent, row, caller.Actor(), func(_ *turn, row index.Mission) (*eventsv1.Ended, error) {
			if !asSeen(row) {
				return nil, ErrMovedOn
			}
			return &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}, nil
		})
		if !errors.Is(err, inbox.ErrChanged) {
			return err
		}
	}
}
