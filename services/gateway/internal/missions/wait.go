package missions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Wait returns the mission as it is left by the turn that begins at a cursor.
func (s *Service) Wait(ctx context.Context, caller directory.Caller, agentID, missionID string, after int) (api.Mission, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	turn := slices.IndexFunc(row.Turns, func(turn index.Turn) bool { return int(turn.FirstSeq) > after })
	if turn < 0 {
		turn = len(row.Turns) - 1
	}
	record, err := s.streams.Ending(ctx, caller, agent, row, turn)
	return view.Mission(agent.ID, record.Event), err
}

// Poll is [Service.GetWithWebhook], but first gives a running turn some time to end.
func (s *Service) Poll(ctx context.Context, caller directory.Caller, agentID, missionID string, patience time.Duration) (api.Mission, error) {
	if patience == 0 {
		return s.GetWithWebhook(ctx, caller, agentID, missionID)
	}
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	record, err := s.streams.Ending(waiting, caller, agent, row, len(row.Turns)-1)
	if err == nil {
		return s.withWebhook(ctx, agent, record)
	} else if _, refused := errors.AsType[*api.Error](err); refused {
		return api.Mission{}, err
	}
	// The time is up, the gateway is stopping, or the caller has lost access, which this finds again.
	return s.GetWithWebhook(ctx, caller, agentID, missionID)
}
