package missions

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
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
	return s.deleteIf(ctx, caller, agentID, missionID, func(index.Mission) error { return nil })
}

// DeleteAsSeen is [Service.Delete] for a person who saw the mission at a turn, which was queued or was not.
// It erases no turn that has been asked for or has run since.
func (s *Service) DeleteAsSeen(ctx context.Context, caller directory.Caller, agentID, missionID string, turn uint32, queued bool) error {
	return s.deleteIf(ctx, caller, agentID, missionID, func(row index.Mission) error {
		now, isQueued := row.Last().Number, row.Status == api.Queued
		if isQueued {
			now = row.NextTurn()
		}
		if now != turn || (queued && !isQueued) {
			return ErrMovedOn
		}
		return nil
	})
}

func (s *Service) deleteIf(ctx context.Context, caller directory.Caller, agentID, missionID string, check func(index.Mission) error) error {
	agent, err := s.managed(ctx, caller, agentID, "delete its missions")
	if err != nil {
		return err
	}
	// A delete often follows a cancel at once, and takes with it the ids of the remote tasks to cancel.
	abandoning := func(row index.Mission) bool { return len(row.Abandoning) > 0 }
	if row, err := s.read.FreshRow(ctx, agent, missionID); err == nil && abandoning(row) {
		s.outwait(ctx, caller, agent, row, abandoning)
	}
	return s.eraser.MissionIf(ctx, agent, missionID, caller.Actor(), check)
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
