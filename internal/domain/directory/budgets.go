package directory

import (
	"cmp"
	"context"
	"slices"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/usd"
)

// Budgets are those that bind an agent's work. Any may be nil. They are shared: do not change them.
type Budgets struct{ Org, Agent, Scope *eventsv1.Budget }

// Budgets are as the local copy has them.
func (d *Directory) Budgets(agent events.Agent) Budgets {
	d.mu.RLock()
	defer d.mu.RUnlock()
	record := d.local.agents[agent.Org][agent.ID]
	return Budgets{Org: d.local.orgs[agent.Org].GetBudget(), Agent: record.GetBudget(), Scope: record.GetScopeBudget()}
}

// Budgeted lists the agents that have a budget of either kind, and with no ID the organizations that have one.
func (d *Directory) Budgeted() (budgeted []events.Agent) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for id, org := range d.local.orgs {
		if org.GetBudget() != nil {
			budgeted = append(budgeted, events.Agent{Partition: int(org.GetPartition()), Org: id})
		}
		for _, agent := range d.local.agents[id] {
			if agent.GetBudget() != nil || agent.GetScopeBudget() != nil {
				budgeted = append(budgeted, logOf(agent.Agent))
			}
		}
	}
	return budgeted
}

// Overview is whose usage a caller is to be shown.
type Overview struct {
	// Org has "*" as its ID.
	Org events.Agent
	// Names are those of the agents that the caller sees, by their ids.
	Names map[string]string

	asked []string
	owner bool
}

// Covers reports whether an agent is among them. For an owner, one that was removed is too.
func (o Overview) Covers(agentID string) bool {
	_, sees := o.Names[agentID]
	return (sees || o.owner) && (len(o.asked) == 0 || slices.Contains(o.asked, agentID))
}

// Overview covers the agents with some ids or, with none, all that the caller sees.
func (d *Directory) Overview(ctx context.Context, caller Caller, ids []string) (o Overview, err error) {
	if caller.Scoped() {
		return o, refusal.ErrScopedToken
	}
	err = d.readFresh(ctx, func(s *state) error {
		o = Overview{Names: map[string]string{}, asked: ids, owner: s.role(caller.OrgID, caller.UserID) == RoleOwner}
		o.Org = events.Agent{Partition: int(s.orgs[caller.OrgID].GetPartition()), Org: caller.OrgID, ID: "*"}
		for id := range s.agents[caller.OrgID] {
			if agent, err := s.agent(caller, id); err == nil {
				o.Names[id] = agent.Name
			}
		}
		for _, id := range ids {
			if !o.Covers(id) || !s.knows(events.Agent{Org: caller.OrgID, ID: id}) {
				return refusal.ErrAgentNotFound
			}
		}
		return s.admit(caller)
	})
	return o, err
}

// SetBudget sets an organization's budget, or lifts it for nil. For the operator, member or not.
func (d *Directory) SetBudget(ctx context.Context, caller Caller, id string, budget *eventsv1.Budget) (Org, error) {
	return d.ChangeBudget(ctx, caller, id, func(stored **eventsv1.Budget) { *stored = budget })
}

// ChangeBudget is [Directory.SetBudget] with an edit that sees the budget as it is stored.
func (d *Directory) ChangeBudget(ctx context.Context, caller Caller, id string, edit func(**eventsv1.Budget)) (Org, error) {
	return d.changeOrg(ctx, caller, id, "org.set_budget", func(s *state, org *controlv1.Org) error {
		var f form
		edit(&org.Budget)
		org.Budget = f.budget("budget", org.GetBudget())
		return cmp.Or(s.onlyOperator(caller), f.err)
	})
}

func (f *form) budget(field string, given *eventsv1.Budget) *eventsv1.Budget {
	if given == nil {
		return nil
	}
	return &eventsv1.Budget{Usd: f.dollars(field+".usd", given.GetUsd()), Per: f.oneOf(field+".per", given.GetPer(), "day", "week", "month")}
}

func (f *form) dollars(field string, given float64) float64 {
	if _, err := usd.FromFloat(given); err != nil {
		f.refuse("invalid '%s': %v", field, err)
	}
	return given
}

// Rehearses reports whether a log is the [events.Agent.Twin] of an agent's, which may have been removed.
func (d *Directory) Rehearses(log events.Agent) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.local.knows(log.Twin()) && !d.local.knows(log)
}

// knows reports whether an organization has or had an agent.
func (s *state) knows(agent events.Agent) bool {
	_, exists := s.agents[agent.Org][agent.ID]
	return exists || s.removed[agentKey{agent.Org, agent.ID}]
}
