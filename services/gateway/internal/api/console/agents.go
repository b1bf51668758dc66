package console

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/houston/houston/services/gateway/internal/survey"
)

func (c *console) mountAgents() {
	c.framed(orgRoute+"/agents", "Agents", c.agentsPage)
	c.followed(orgRoute+"/agents", func(*visit) (redraw, error) {
		return func(agents []survey.Activity) ([]fragment, error) {
			return []fragment{fragmentOf("agents", agentTable(agents))}, nil
		}, nil
	})
	c.form(agentRoute+"/pause", c.setPaused(true))
	c.form(agentRoute+"/resume", c.setPaused(false))
	c.form(agentRoute+"/remove", c.removeAgent)
}

func (c *console) agentsPage(s *shell) (templ.Component, error) {
	s.follow()
	return agentsPage(s), nil
}

func (c *console) setPaused(paused bool) func(*visit) (answer, error) {
	return func(v *visit) (answer, error) {
		return answer{}, c.Missions.Pause(v.ctx, v.caller, v.agentID(), paused)
	}
}

// activityOf finds an agent's among those of its organization.
func activityOf(agents []survey.Activity, id string) (survey.Activity, bool) {
	if i := slices.IndexFunc(agents, func(agent survey.Activity) bool { return agent.Log.ID == id }); i >= 0 {
		return agents[i], true
	}
	return survey.Activity{}, false
}

// runningLink leads to the mission that an agent runs, or to the list of them.
func runningLink(agent survey.Activity) string {
	if len(agent.Inbox.Running) == 1 {
		return missionPath(agent.Agent, agent.Inbox.Running[0].MissionID)
	}
	return agentPath(agent.Agent) + "?status=running"
}

func (c *console) removeAgent(v *visit) (answer, error) {
	removed, err := c.Directory.RemoveAgent(v.ctx, v.caller, v.agentID())
	if err == nil {
		c.Missions.StopRemoved(v.ctx, v.caller, removed)
	}
	return answer{Location: v.org() + "/agents"}, err
}
