package missions

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Next waits until a mission that has ended gets another turn, and returns the SSE cursor at which that begins.
func (s *Service) Next(ctx context.Context, caller directory.Caller, ended api.Mission) (after int, err error) {
	agent, row, err := s.read.Glimpse(ctx, caller, ended.AgentSlug, ended.ID)
	if err != nil {
		return 0, err
	}
	_, err = s.streams.Await(ctx, caller, agent, row, func(row index.Mission) uint64 {
		for _, turn := range row.Turns {
			if int(turn.Number) > ended.Turn {
				after = int(turn.FirstSeq) - 1
				return turn.Start
			}
		}
		return 0
	})
	return after, err
}
