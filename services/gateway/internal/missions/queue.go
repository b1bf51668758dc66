package missions

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/inbox"
)

// Pause stops an agent's turns from starting, or lets them start again.
func (s *Service) Pause(ctx context.Context, caller directory.Caller, agentID string, paused bool) error {
	agent, err := s.managed(ctx, caller, agentID, "pause or resume it")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err = s.desk.Write(ctx, agent, inbox.Request{Alone: true, Decide: func(r *inbox.Round) error {
		// It is stored even if it seems to change nothing: a deposed leader may have told the index so.
		return r.SetQueue(events.SetQueue{Actor: caller.Actor(), Paused: paused})
	}})
	return err
}

// ChangeAgent is [directory.Directory.ChangeAgent], and returns once no turn can start under the settings before.
func (s *Service) ChangeAgent(ctx context.Context, caller directory.Caller, agentID string, edit func(*directory.Definition), dryRun bool) (directory.Agent, error) {
	agent, err := s.directory.ChangeAgent(ctx, caller, agentID, edit, dryRun)
	if err != nil || dryRun {
		return agent, err
	}
	return agent, s.fence(ctx, agent.Log)
}

// RollBack is to [directory.Directory.RollBack] what [Service.ChangeAgent] is to a change.
func (s *Service) RollBack(ctx context.Context, caller directory.Caller, agentID string, number, seen int) (directory.Agent, error) {
	agent, err := s.directory.RollBack(ctx, caller, agentID, number, seen)
	if err != nil {
		return agent, err
	}
	return agent, s.fence(ctx, agent.Log)
}

// fence follows even a change that changed nothing, which may repeat a request that failed here.
func (s *Service) fence(ctx context.Context, agent events.Agent) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	return s.desk.Fence(ctx, agent)
}

// Inboxes tells how the work stands of some agents of one organization, which the caller has found.
func (s *Service) Inboxes(ctx context.Context, agents ...directory.Agent) ([]events.Inbox, error) {
	if len(agents) == 0 {
		return nil, nil
	}
	all := agents[0].Log
	if len(agents) > 1 {
		all.ID = "*"
	}
	err := s.index.Sync(ctx, all)
	inboxes := make([]events.Inbox, len(agents))
	for i, agent := range agents {
		if err == nil {
			inboxes[i], err = s.index.Inbox(agent.Log)
		}
	}
	return inboxes, err
}
