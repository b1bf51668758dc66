package missions

import (
	"context"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// DoChore goes on as [Service.Attend] does once it has found the row's chore due.
func (s *Service) DoChore(ctx context.Context, agent events.Agent, row index.Mission) error {
	_, err := chore{Service: s, Chore: row.Chore(), agent: agent, row: row}.do(ctx)
	return err
}
