package missions

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
)

// Restore is to [directory.Directory.Restore] what [Service.ChangeAgent] is to a change.
func (s *Service) Restore(ctx context.Context, caller directory.Caller, agentID string, number, latest int) (directory.Agent, error) {
	agent, err := s.directory.Restore(ctx, caller, agentID, number, latest)
	if err != nil {
		return agent, err
	}
	return agent, s.fence(ctx, agent.Log)
}
