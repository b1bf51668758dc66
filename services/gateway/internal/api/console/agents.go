package console

import (
	"slices"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/services/gateway/internal/survey"
)

func (c *console) mountAgents() {
	c.framed(orgRoute+"/agents", "Agents", c.agentsPage)
	c.followed(orgRoute+"/agents", func(*visit) (redraw, error) {
		return func(agents []survey.Activity) ([]fragment, error) {
			spent, err := c.Survey.OutOfBudget(agents)
			return []fragment{fragmentOf("agents", agentTable(agents, spent))}, err
		}, nil
	})
	c.form(agentRoute+"/pause", c.setPaused(true))
	c.form(agentRoute+"/resume", c.setPaused(false))
	c.form(agentRoute+"/remove", c.removeAgent)

	c.mountAgentQueue()
	c.mountSchedules()
	c.mountRehearsals()
	c.mountVersions()
	c.mountScopes()
	c.mountBudgets()
}

// agentTab is one of an agent's pages. Its path follows the agent's.
type agentTab struct{ name, path string }

// tabsOf offers rehearsals only where one can be begun, or on their own pages.
func tabsOf(agent directory.Agent, shown string) []agentTab {
	tabs := []agentTab{
		{"Missions", ""}, {"Queue", "/queue"}, {"Schedules", "/schedules"}, {"Rehearsals", "/rehearsals"}, {"Versions", "/versions"},
		{"Files", "/files"}, {"Scopes", "/scopes"}, {"Budget", "/budget"}, {"API access", "/api"}, {"Settings", "/settings"},
	}
	return slices.DeleteFunc(tabs, func(tab agentTab) bool {
		return tab.path == "/rehearsals" && tab.path != shown && (!agent.Manager || !directory.OnModel(agent.Settings))
	})
}

// followedAgent is [console.followed] for one of an agent's pages, which ends once the reader no longer sees the agent.
func (c *console) followedAgent(path string, open func(*visit) func(survey.Activity) ([]fragment, error)) {
	c.followed(agentRoute+path, func(v *visit) (redraw, error) {
		draw := open(v)
		return func(agents []survey.Activity) ([]fragment, error) {
			agent, found := activityOf(agents, v.agentID())
			if !found {
				return nil, refusal.ErrAgentNotFound
			}
			return draw(agent)
		}, nil
	})
}

// activity is that of the agent that the path names.
func (s *shell) activity() survey.Activity {
	agent, _ := activityOf(s.agents, s.agent.Log.ID)
	agent.Agent = s.agent
	return agent
}

func (c *console) agentsPage(s *shell) (templ.Component, error) {
	s.follow()
	spent, err := c.Survey.OutOfBudget(s.agents)
	return agentsPage(s, spent), err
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
