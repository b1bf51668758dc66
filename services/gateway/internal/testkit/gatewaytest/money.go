package gatewaytest

import (
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Pay posts a call of one token, as a runner would at a time. With no cost it has no price.
func (t *Turn) Pay(cost string, at time.Time) { t.PayFor("small", cost, at) }

// PayFor is [Turn.Pay] for a model of the provider "local".
func (t *Turn) PayFor(model, cost string, at time.Time) {
	r, reply := t.agent.rig, &eventsv1.Reply{Provider: "local", Model: model, Usage: &eventsv1.Usage{OutputTokens: 1, Cost: cost}}
	call := books.Call(books.AccountOf(t.agent.Agent, t.Command.GetMission(), t.state.Turn.Actor, at), reply, at)
	r.poster.Post(r.t.Context(), t.agent.Agent, call)
}

// SetBudget gives the organization, the agent or each of its scopes so many dollars a month.
func (a Agent) SetBudget(level string, dollars float64) {
	r, budget := a.rig, &eventsv1.Budget{Usd: dollars, Per: "month"}
	if level == api.LevelOrg {
		Must(r.Directory.SetBudget(r.t.Context(), r.Owner, "", budget))
		return
	}
	Must(r.Missions.ChangeAgent(r.t.Context(), r.Owner, a.ID, func(d *directory.Definition) {
		if level == api.LevelAgent {
			d.Budget = budget
		} else {
			d.ScopeBudget = budget
		}
	}, false))
}
