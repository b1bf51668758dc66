package directory

import (
	"context"
	"maps"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/events"
)

// Logs names the caller's organization, as an agent whose ID is "*", and the agents with some ids or, with none,
// all that the caller sees. It knows of every change that was acknowledged before the call.
func (d *Directory) Logs(ctx context.Context, caller Caller, ids []string) (org events.Agent, agents []events.Agent, err error) {
	if caller.expired() {
		return org, nil, refusal.ErrInvalidToken
	}
	err = d.readFresh(ctx, func(s *state) error {
		org = events.Agent{Partition: int(s.orgs[caller.OrgID].GetPartition()), Org: caller.OrgID, ID: "*"}
		wanted := slices.Values(ids)
		if len(ids) == 0 {
			wanted = maps.Keys(s.agents[caller.OrgID])
		}
		for id := range wanted {
			if agent, err := s.agent(caller, id); err == nil {
				agents = append(agents, agent.Log)
			} else if len(ids) > 0 {
				return err
			}
		}
		return s.admit(caller)
	})
	return org, agents, err
}

// LogOf names an agent's log, unless the agent or its organization is known to have been removed.
func (d *Directory) LogOf(orgID, agentID string) (_ events.Agent, stands bool) {
	d.mu.RLock()
	log := events.Agent{Partition: int(d.local.orgs[orgID].GetPartition()), Org: orgID, ID: agentID}
	d.mu.RUnlock()
	return log, !d.Removed(log)
}
