package console

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/survey"
)

const (
	pageLength = 50
	// waiting is shown as a status. In the API it is a completed mission with a pending interaction.
	waiting = string(api.Waiting)
)

var statuses = []string{waiting, string(api.Queued), string(api.Running), string(api.Completed), string(api.Failed), string(api.Canceled)}

// missionList is a filtered page of missions, and the window of them that the charts show.
type missionList struct {
	// path is the page's. ownAgent is set on an agent's own page, and agentID is the filter.
	path, ownAgent, agentID, status string
	survey                          survey.Query

	agents map[string]directory.Agent
	window []survey.Summary
	charts templ.Component
	// older is where the next page begins, or 0.
	older uint64
}

func newMissionList(v *visit, ownAgent string) (*missionList, error) {
	query := v.r.URL.Query()
	l := &missionList{path: v.org(), ownAgent: ownAgent, agentID: query.Get("agent"), status: query.Get("status")}
	if ownAgent != "" {
		l.path, l.agentID = v.org()+"/agents/"+url.PathEscape(ownAgent), ownAgent
	}
	if l.status != "" && !slices.Contains(statuses, l.status) {
		return nil, refusal.Invalid("invalid 'status' (want waiting|queued|running|completed|failed|canceled)")
	}
	l.survey.Status = api.Status(l.status)
	l.survey.Before, _ = strconv.ParseUint(query.Get("before"), 10, 64) // Anything else is the first page.
	return l, nil
}

func (l *missionList) load(v *visit, c *console, agents []survey.Activity) (err error) {
	if l.agentID != "" {
		agents = slices.DeleteFunc(slices.Clone(agents), func(agent survey.Activity) bool { return agent.Log.ID != l.agentID })
		if len(agents) == 0 {
			return refusal.ErrAgentNotFound
		}
	}
	l.agents, l.older = map[string]directory.Agent{}, 0
	for _, agent := range agents {
		l.agents[agent.Log.ID] = agent.Agent
	}
	if l.charts, err = c.overview(v, agents); err != nil {
		return err
	}
	if l.window, err = c.Survey.Missions(v.ctx, agents, &l.survey); len(l.window) == survey.Window {
		l.older = l.window[len(l.window)-1].Position
	}
	// The index counts those that wait as completed too, and an ending too large to tell as waiting.
	if l.status != "" {
		l.window = slices.DeleteFunc(l.window, func(m survey.Summary) bool { return statusOf(m) != l.status })
	}
	for i, m := range l.rows() {
		l.window[i].Waiting = c.Missions.WorkerWait(l.agents[m.AgentSlug].Log, m.Mission, nil)
	}
	if len(l.window) > pageLength {
		l.older = l.window[pageLength-1].Position
	}
	return err
}

func (l *missionList) rows() []survey.Summary { return l.window[:min(len(l.window), pageLength)] }

func (l *missionList) count(status string) (count int) {
	for _, m := range l.window {
		if statusOf(m) == status {
			count++
		}
	}
	return count
}

func (l *missionList) query(status string, before uint64) url.Values {
	query := url.Values{}
	if l.agentID != l.ownAgent {
		query.Set("agent", l.agentID)
	}
	if status != "" {
		query.Set("status", status)
	}
	if before != 0 {
		query.Set("before", strconv.FormatUint(before, 10))
	}
	return query
}

func (l *missionList) link(status string, before uint64) string {
	return (&url.URL{Path: l.path, RawQuery: l.query(status, before).Encode()}).String()
}

// linkToAgent keeps the status, and filters by an agent or by none.
func (l *missionList) linkToAgent(id string) string {
	return (&missionList{path: l.path, agentID: id}).link(l.status, 0)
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
}

func (c *console) followList(v *visit) (redraw, error) {
	list, err := newMissionList(v, v.agentID())
	return func(agents []survey.Activity) ([]fragment, error) {
		if err := list.load(v, c, agents); err != nil {
			return nil, err
		}
		return []fragment{fragmentOf("charts", list.charts), fragmentOf("missions", missionTable(list))}, nil
	}, err
}

// listPage lists an agent's missions if the path has one, and else the organization's.
func (c *console) listPage(s *shell) (templ.Component, error) {
	list, err := newMissionList(s.visit, s.agentID())
	if err != nil {
		return nil, err
	}
	s.follow()
	if err = list.load(s.visit, c, s.agents); s.agentID() != "" {
		return agentPage(s, list), err
	}
	return missionsPage(s, list), err
}
