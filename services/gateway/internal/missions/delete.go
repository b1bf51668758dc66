package missions

import (
	"context"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/erase"
)

var errNotMissionManager = refusal.New(http.StatusForbidden, "", "only an owner, or an admin assigned to the agent, may delete its missions")

// Delete erases a mission that has ended. From its return no gateway shows the mission, and what
// it stored is freed whichever processes die.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, missionID string) error {
	if !caller.Account {
		return refusal.ErrAPIKeyScope
	}
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return err
	} else if !agent.Manager {
		return errNotMissionManager
	}
	return erase.New(s.log, s.index).Mission(ctx, agent.Log, missionID, caller.Actor())
}
