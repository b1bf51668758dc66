package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
)

var (
	errStaleBudget = refusal.New(http.StatusConflict, "", "someone changed this budget since you opened the page: reload to see how")

	windowWords = []labelled{{"day", "Day"}, {"week", "Week"}, {"month", "Month"}}
)

// agentBudgets is how the budgets that bind an agent stand.
type agentBudgets struct {
	// standings are by level, and have none for scopes.
	standings map[string]api.Budget
	// spenders are the scopes that have spent most. partial says that not all were compared.
	spenders []survey.Scope
	partial  bool
}

func (c *console) mountBudgets() {
	c.framed(agentRoute+"/budget", "", func(s *shell) (templ.Component, error) {
		s.follow()
		var b agentBudgets
		var errs [2]error
		b.standings, errs[0] = c.Survey.Budgets(s.ctx, s.agent)
		b.spenders, b.partial, errs[1] = c.Survey.TopSpenders(s.ctx, s.agent)
		return budgetPage(s, b), cmp.Or(errs[:]...)
	})
	c.followedAgent("/budget", func(v *visit) func(survey.Activity) ([]fragment, error) {
		return func(agent survey.Activity) ([]fragment, error) {
			standings, err := c.Survey.Budgets(v.ctx, agent.Agent)
			return []fragment{
				fragmentOf("budget-"+api.LevelAgent, budgetStanding(api.LevelAgent, standings)),
				fragmentOf("budget-"+api.LevelOrg, budgetStanding(api.LevelOrg, standings)),
			}, err
		}
	})
	c.form(agentRoute+"/budget", c.setBudget)
}

// budgetText tells whether a form still shows the budget that is stored.
func budgetText(budget *eventsv1.Budget) string {
	if budget == nil {
		return ""
	}
	return amountText(budget) + " a " + budget.GetPer()
}

func amountText(budget *eventsv1.Budget) string {
	if budget == nil {
		return ""
	}
	return strconv.FormatFloat(budget.GetUsd(), 'f', -1, 64)
}

func (c *console) setBudget(v *visit) (answer, error) {
	done := answer{Location: v.agentPath() + "/budget", Notice: "Budget removed."}
	var budget *eventsv1.Budget
	if !v.form.Has("remove") {
		amount, valid := dollars(v.form.Get("usd"))
		if !valid || strings.TrimSpace(v.form.Get("usd")) == "" {
			return answer{}, refusal.Invalid("type the budget in US dollars, such as 20 or 0.50")
		}
		budget, done.Notice = &eventsv1.Budget{Usd: amount, Per: v.form.Get("per")}, "Budget saved."
	}
	stale := false
	// One that is already as wanted is no conflict: the answer to an earlier press may have been lost.
	replace := func(stored **eventsv1.Budget) {
		if stale = budgetText(*stored) != v.form.Get("shown") && budgetText(*stored) != budgetText(budget); !stale {
			*stored = budget
		}
	}
	var err error
	switch level := v.form.Get("level"); level {
	case api.LevelAgent:
		_, err = c.Missions.ChangeAgent(v.ctx, v.caller, v.agentID(), func(d *directory.Definition) { replace(&d.Budget) }, false)
	case api.LevelScope:
		_, err = c.Missions.ChangeAgent(v.ctx, v.caller, v.agentID(), func(d *directory.Definition) { replace(&d.ScopeBudget) }, false)
	case api.LevelOrg:
		_, err = c.Directory.ChangeBudget(v.ctx, v.caller, "", replace)
	default:
		err = refusal.Invalid("there is no budget for %.20q", level)
	}
	if err == nil && stale {
		err = errStaleBudget
	}
	return done, err
}
