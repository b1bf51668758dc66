package directory

import (
	"context"

	"github.com/houston/houston/internal/domain/refusal"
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

// Delegates describes those whom an agent may hand work to, but for any that are gone.
func (d *Directory) Delegates(agent Agent) (delegates []*eventsv1.Delegate) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for _, id := range agent.Settings.GetDelegates() {
		if record, exists := d.local.agents[agent.Log.Org][id]; exists {
			delegates = append(delegates, &eventsv1.Delegate{Agent: id, Name: record.GetName(), Description: record.GetDescription()})
		}
	}
	return delegates
}
