package console

import (
	"cmp"
	"strconv"
	"time"

	"github.com/a-h/templ"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// shownEntries is how many of its latest entries and steps a mission shows, until all are asked for.
const shownEntries = 300

// shownFiles is how many of its files a mission names.
const shownFiles = 20

func (c *console) mountMission() {
	c.form(agentRoute+"/missions", c.startTurn)
	c.framed(missionRoute, "", c.missionPage)
	c.stream(missionRoute+"/live", c.followMission)
	c.form(missionRoute+"/messages", c.startTurn)
	c.form(missionRoute+"/cancel", c.cancel)
	c.form(missionRoute+"/delete", c.deleteMission)
	c.form(missionRoute+"/resend", c.resend)
}

func (c *console) missionPage(s *shell) (templ.Component, error) {
	mission, err := c.Missions.Get(s.ctx, s.caller, s.agentID(), s.missionID())
	s.follow()
	return missionPage(s, missionPath(s.agent, mission.ID), &story{mission: mission, agents: s.agents}), err
}

// missionView draws a story, and keeps the drawings of what has not changed.
type missionView struct {
	*story
	path  string
	all   bool
	scale time.Duration
}

func (c *console) followMission(v *visit) error {
	trail, err := c.Streams.Trail(v.ctx, v.caller, v.agentID(), v.missionID())
	if err != nil {
		return err
	}
	defer trail.Close()
	m := &missionView{story: newStory(v.agentID()), path: v.agentPath() + "/missions/" + v.missionID(), all: v.r.URL.Query().Has("all")}
	var sidebar []fragment
	var memory footprint
	var refreshed time.Time
	return mirror(v, func() ([]fragment, error) {
		row, err := trail.Read(v.ctx, func(event *eventsv1.Event) error {
			m.apply(event)
			return memory.grow(v.ctx, m.story, proto.Size(event))
		})
		if err == nil {
			m.notice(row)
			err = m.setQueue(row.Status, trail.Waiting(row), func(position uint64) (*eventsv1.Event, error) {
				defer budget.Release(v.ctx) // The page may stay open for hours.
				event, err := trail.Entry(v.ctx, position)
				return event, cmp.Or(err, memory.grow(v.ctx, m.story, proto.Size(event)))
			})
		}
		if err == nil && time.Since(refreshed) >= refreshEvery {
			refreshed = time.Now()
			sidebar, err = c.refreshMission(v, m)
		}
		if err == nil && (m.ask == nil || m.ask.mission.PendingInteraction != m.mission.PendingInteraction) {
			m.ask, err = c.readAsk(v, v.agentPath(), m.mission)
		}
		agent, _ := activityOf(m.agents, v.agentID())
		m.workerWait = c.Missions.WorkerWait(agent.Log, m.mission, m.settings)
		return append(m.draw(), sidebar...), err
	}, func() { trail.Wait(v.ctx, refreshEvery) })
}

// refreshMission reads what the mission's own events do not tell.
func (c *console) refreshMission(v *visit, m *missionView) (sidebar []fragment, err error) {
	agents, sidebar, err := c.readFrame(v, v.agentID())
	agent, _ := activityOf(agents, v.agentID())
	if m.agents, m.paused = agents, agent.Inbox.Paused; err == nil && m.sealedWebhook != nil {
		m.webhook, err = c.Missions.WebhookURL(v.ctx, m.sealedWebhook, v.missionID())
	}
	if err == nil && m.webhook != "" {
		err = c.Deliveries.Read(v.ctx, v.caller, v.agentID(), v.missionID(), m.delivered, m.applyDelivery)
	}
	return sidebar, err
}

func (m *missionView) draw() []fragment {
	entries, steps := m.entries, m.steps
	if !m.all {
		entries, steps = entries[max(len(entries)-shownEntries, 0):], steps[max(len(steps)-shownEntries, 0):]
	}
	fragments := []fragment{
		fragmentOf("state", missionState(m.path, m.story)),
		fragmentOf("earlier", earlier(m.path, len(entries) < len(m.entries) || len(steps) < len(m.steps))),
		fragmentOf("pending", pendingCard(m.path, m.story)),
		fragmentOf("queue", queueView(m.story)),
		fragmentOf("facts", missionFacts(m.path, m.story)),
	}
	after := ""
	for _, e := range entries {
		if e.html == "" {
			e.html = htmlOf(entryView(e))
		}
		fragments, after = append(fragments, fragment{ID: e.id, Parent: "conversation", After: after, HTML: e.html}), e.id
	}
	scale := longest(steps)
	after = ""
	for _, s := range steps {
		if s.html == "" || scale != m.scale {
			s.html = htmlOf(stepView(s, scale))
		}
		fragments, after = append(fragments, fragment{ID: s.id, Parent: "timeline", After: after, HTML: s.html}), s.id
	}
	m.scale = scale
	return fragments
}

// startTurn serves a new mission and a message alike: the path has a mission only for a message.
func (c *console) startTurn(v *visit) (answer, error) {
	request := missions.Request{MissionID: v.missionID(), IdempotencyKey: v.r.Header.Get("Idempotency-Key"), Approvals: approvalsOf(v.form)}
	request.Input, request.Mode, request.Title = v.form.Get("input"), v.form.Get("mode"), v.form.Get("title")
	started, err := c.Missions.Start(v.ctx, v.caller, v.agentID(), request)
	if v.missionID() != "" {
		return answer{}, err
	}
	return answer{Location: v.agentPath() + "/missions/" + started.Mission.ID}, err
}

func (c *console) cancel(v *visit) (answer, error) {
	_, err := c.Missions.Cancel(v.ctx, v.caller, v.agentID(), v.missionID())
	return answer{}, err
}

func (c *console) deleteMission(v *visit) (answer, error) {
	return answer{Location: v.agentPath()}, c.Missions.Delete(v.ctx, v.caller, v.agentID(), v.missionID())
}

func (c *console) resend(v *visit) (answer, error) {
	turn, _ := strconv.ParseUint(v.form.Get("turn"), 10, 32) // None means the latest.
	_, err := c.Deliveries.Resend(v.ctx, v.caller, &webhooksv1.ResendRequest{AgentId: v.agentID(), MissionId: v.missionID(), Turn: uint32(turn)})
	return answer{}, err
}
