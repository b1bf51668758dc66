package console

import (
	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// overview is the strip of charts above a list of some agents' missions. It reads only the index's sums.
func (c *console) overview(v *visit, agents []survey.Activity) (templ.Component, error) {
	shown := make([]directory.Agent, len(agents))
	for i, agent := range agents {
		shown[i] = agent.Agent
	}
	trend, err := c.Spending.Recent(v.ctx, shown)
	if err != nil {
		return nil, err
	}
	charts := []chart{outcomesChart(trend), queueChart(trend), costChart(trend)}
	if !trend.Total.Priced && trend.Total.Tokens() > 0 {
		charts[2] = tokensChart(trend)
	}
	for i := range charts {
		charts[i].small = true
	}
	asked := usageQuery{path: v.org() + "/usage", preset: lastHours}
	if len(agents) == 1 {
		asked.agentID = agents[0].Log.ID
	}
	return chartStrip(asked.link(), charts), nil
}
