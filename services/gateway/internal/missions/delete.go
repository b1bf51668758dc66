package missions

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// managed finds an agent that the caller may change. What says what they asked to do.
func (s *Service) managed(ctx context.Context, caller directory.Caller, agentID, what string) (events.Agent, error) {
	if !caller.Account {
		return events.Agent{}, refusal.ErrAPIKeyScope
	}
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err == nil && !agent.Manager {
		err = refusal.New(http.StatusForbidden, "", "only an owner, or an admin assigned to the agent, may "+what)
	}
	return agent.Log, err
}

// Delete erases a mission that has ended or is queued. From its return no gateway shows the mission,
// and what it stored is freed whichever processes die.
func (s *Service) Delete(ctx context.Context, caller directory.Caller, agentID, missionID string) error {
	agent, err := s.managed(ctx, caller, agentID, "delete its missions")
	if err != nil {
		return err
	}
	// A delete often follows a cancel at once, and takes with it the ids of the remote tasks to cancel.
	abandoning := func(row index.Mission) bool { return len(row.Abandoning) > 0 }
	if row, err := s.read.FreshRow(ctx, agent, missionID); err == nil && abandoning(row) {
		s.outwait(ctx, caller, agent, row, abandoning)
	}
	return s.eraser.Mission(ctx, agent, missionID, caller.Actor())
}

// DeleteScope erases a named scope's files and all its missions, unless one of those runs.
func (s *Service) DeleteScope(ctx context.Context, caller directory.Caller, agentID, scope string) error {
	agent, err := s.managed(ctx, caller, agentID, "erase its scopes")
	if err := cmp.Or(err, directory.CheckScope(scope)); err != nil {
		return err
	} else if scope == "" {
		return refusal.Invalid("missing 'scope'")
	}
	return s.eraser.Scope(ctx, agent, events.NamedScope(scope), caller.Actor(), func(missionID string) error {
		if _, err := s.Cancel(ctx, caller, agentID, missionID); !errors.Is(err, refusal.ErrMissionFinished) {
			return err
		}
		return nil
	})
}
