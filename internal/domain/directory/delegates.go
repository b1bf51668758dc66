package directory

import (
	"context"
	"slices"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// AgentFor finds an agent that a user may see, whichever credentials they now hold. It is for work that
// has begun already, which the rotation of a key must not fail.
func (d *Directory) AgentFor(ctx context.Context, userID string, log events.Agent) (agent Agent, err error) {
	err = d.check(ctx, func(s *state) error {
		record, exists := s.agents[log.Org][log.ID]
		agent = s.view(Caller{UserID: userID, OrgID: log.Org}, record.Agent)
		if !exists || s.role(log.Org, userID) == "" || (!agent.Assigned && !agent.Manager) {
			return refusal.ErrAgentNotFound
		}
		return nil
	})
	return agent, err
}

// Delegates describes those whom an agent may hand work to, but for any that are gone or closed to it.
func (d *Directory) Delegates(agent Agent) (delegates []*eventsv1.Delegate) {
	if len(agent.Settings.GetDelegates()) == 0 {
		return nil
	}
	d.mu.RLock()
	defer d.mu.RUnlock()
	_, remotes := d.local.remoteAgents(agent.Log.Org)
	for _, id := range agent.Settings.GetDelegates() {
		if record, exists := d.local.agents[agent.Log.Org][id]; exists {
			delegates = append(delegates, &eventsv1.Delegate{Agent: id, Name: record.GetName(), Description: record.GetDescription()})
		} else if description, open := remotes[id]; open {
			delegates = append(delegates, &eventsv1.Delegate{Agent: id, Name: id, Description: description, Remote: true})
		}
	}
	return delegates
}

// HasRemoteAgent reports whether any runner offers a remote agent to an organization, as the local copy has it.
func (d *Directory) HasRemoteAgent(org, name string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	remotes, _ := d.local.remoteAgents(org)
	return remotes.open(name)
}

// bindDelegates spells each delegate as it is known, and refuses a new one that the caller could not use.
func (s *state) bindDelegates(caller Caller, record *controlv1.Agent, settings *eventsv1.Settings) error {
	remotes, _ := s.remoteAgents(record.GetOrgId())
	known := slices.Concat(record.GetSettings().GetDelegates(), remotes.names(), []string{record.GetId()})
	var bound []string
	for _, given := range settings.GetDelegates() {
		name := fold(given)
		if slices.Contains(known, given) {
			name = given
		} else if i := slices.IndexFunc(known, func(other string) bool { return fold(other) == name }); i >= 0 {
			name = known[i]
		} else if !ids.Valid(name, ids.Short) {
			return refusal.Invalid("invalid %q in 'delegates': it is not an agent's id, and %s", given, remotes.advice(given))
		} else if _, err := s.agent(caller, name); err != nil {
			return refusal.Invalid("invalid %q in 'delegates': you have no agent with this id in this organization", given)
		}
		if !slices.Contains(bound, name) {
			bound = append(bound, name)
		}
	}
	settings.Delegates = bound
	return nil
}
