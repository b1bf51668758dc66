package console

import (
	"github.com/a-h/templ"

	"github.com/houston/houston/services/gateway/internal/survey"
)

// overview is the strip of charts above a list of some agents' missions.
func (c *console) overview(v *visit, agents []survey.Activity) (templ.Component, error) {
	window, err := c.Survey.Missions(v.ctx, agents, &survey.Query{})
	return charts(window), err
}
