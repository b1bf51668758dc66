package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/redeliver"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	pageLength = 50
	// listRest keeps an open list to about a tenth of a processor, however rare the word that it looks for.
	listRest = 10
	// waiting is shown as a status. In the API it is a completed mission with a pending interaction.
	waiting = string(api.Waiting)
)

var statuses = []string{waiting, string(api.Queued), string(api.Running), string(api.Completed), string(api.Failed), string(api.Canceled)}

// missionList is a page of the missions that a filter finds.
type missionList struct {
	filter
	// org is the organization's path. ownAgent is set on an agent's own page, and agentID is the filter.
	org, ownAgent, agentID string
	query                  survey.Query
	// problem says what is wrong with the filter.
	problem string

	agents   map[string]directory.Agent
	rows     []survey.Summary
	webhooks redeliver.Watch
	asks     int
	charts   templ.Component
	// older is where the next page begins, or 0.
	older uint64
}

func newMissionList(v *visit) *missionList {
	address := v.r.URL.Query()
	l := &missionList{filter: filterOf(v.org(), address), org: v.org(), ownAgent: v.agentID()}
	if l.agentID = l.get("agent"); l.ownAgent != "" {
		l.filter, l.agentID = filterOf(v.agentPath(), address).with("agent"), l.ownAgent
	}
	l.query.Limit = pageLength
	l.query.Older, _ = strconv.ParseUint(address.Get("before"), 10, 64) // Anything else is the first page.
	return l
}

func (l *missionList) load(v *visit, c *console, agents []survey.Activity) (err error) {
	if l.agentID != "" {
		agent, found := activityOf(agents, l.agentID)
		if agents = []survey.Activity{agent}; !found {
			return refusal.ErrAgentNotFound
		}
	}
	l.agents, l.asks = map[string]directory.Agent{}, 0
	for _, agent := range agents {
		l.agents[agent.Log.ID], l.asks = agent.Agent, l.asks+agent.Asks
	}
	// The charts are of all missions, and above a search would pass for its own.
	if l.charts = templ.NopComponent; !l.narrowed() {
		if l.charts, err = c.overview(v, agents); err != nil {
			return err
		}
	}
	asked, wrong := l.filter.query(v.caller, time.Now())
	if wrong != nil {
		l.problem = wordsFor(refusal.Of(wrong))
		return nil
	}
	l.query.Criteria, l.query.ID = asked.Criteria, asked.ID
	if l.rows, l.older, err = c.Survey.Missions(v.ctx, agents, &l.query); err != nil {
		return err
	}
	shown := make([]api.Relative, len(l.rows))
	for i, m := range l.rows {
		l.rows[i].Waiting = c.Missions.WorkerWait(l.agents[m.AgentSlug].Log, m.Mission, nil)
		shown[i] = api.Relative{AgentSlug: m.AgentSlug, ID: m.ID}
	}
	return c.Deliveries.Watch(v.ctx, v.caller, &l.webhooks, shown)
}

func (l *missionList) agentName() string { return cmp.Or(l.agents[l.agentID].Name, "All agents") }

func titleOf(mission api.Mission) string { return cmp.Or(mission.Title, "Untitled mission") }

// needs says what a mission waits for, by the kind of interaction.
var needs = map[string]string{api.InteractionApproval: "Needs approval", api.InteractionQuestion: "Has a question", api.InteractionPlan: "Has a plan to review"}

func statusOf(m survey.Summary) string {
	if m.WaitsFor != "" {
		return waiting
	}
	return string(m.Status)
}

func (c *console) mountList() {
	c.framed(orgRoute, "Missions", c.listPage)
	c.followed(orgRoute, c.followList)
	c.framed(agentRoute, "", c.listPage)
	c.followed(agentRoute, c.followList)
	c.form(orgRoute+"/selection", c.actOnSelection)
}

func (c *console) followList(v *visit) (redraw, error) {
	list := newMissionList(v)
	return resting(listRest, func(agents []survey.Activity) ([]fragment, error) {
		if err := list.load(v, c, agents); err != nil {
			return nil, err
		}
		return []fragment{fragmentOf("charts", list.charts), fragmentOf("missions", missionTable(list))}, nil
	}), nil
}

// listPage lists an agent's missions if the path has one, and else the organization's.
func (c *console) listPage(s *shell) (templ.Component, error) {
	list := newMissionList(s.visit)
	s.follow()
	err := list.load(s.visit, c, s.agents)
	if s.agentID() != "" {
		return agentPage(s, list), err
	}
	return missionsPage(s, list), err
}
