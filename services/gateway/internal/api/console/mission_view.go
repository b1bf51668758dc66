package console

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/survey"
)

// shownEntries is how many of its latest entries, steps and deliveries a mission shows, until all are asked for.
const shownEntries = 300

// missionView draws a story, and keeps the drawings of what has not changed.
type missionView struct {
	*story
	all   bool
	scale time.Duration

	memory footprint
	family survey.Family
	// around is what [console.refreshMission] last drew, at refreshed. refreshedFor is the story's moved at that time.
	around       []fragment
	refreshed    time.Time
	refreshedFor uint32
}

func (c *console) followMission(v *visit) error {
	trail, err := c.Streams.Trail(v.ctx, v.caller, v.agentID(), v.missionID())
	if err != nil {
		return err
	}
	defer trail.Close()
	m := &missionView{story: newStory(v.agentID()), all: v.r.URL.Query().Has("all")}
	m.path, m.family.Of = v.agentPath()+"/missions/"+v.missionID(), api.Relative{AgentSlug: v.agentID(), ID: v.missionID()}
	return mirror(v, func() ([]fragment, error) {
		row, err := m.read(v, trail)
		if err == nil && (time.Since(m.refreshed) >= refreshEvery || m.moved != m.refreshedFor) {
			err = c.refreshMission(v, m, row)
		}
		if err == nil && (m.ask == nil || m.ask.mission.PendingInteraction != m.mission.PendingInteraction) {
			m.ask = c.readAsk(v, v.agentPath(), m.mission)
		}
		agent, _ := activityOf(m.agents, v.agentID())
		m.workerWait = c.Missions.WorkerWait(agent.Log, m.mission, m.settings)
		return append(m.draw(), m.around...), err
	}, func() { trail.Wait(v.ctx, refreshEvery) })
}

// read brings the story up to date with the mission's own events, and returns its row.
func (m *missionView) read(v *visit, trail *follow.Trail) (index.Mission, error) {
	row, err := trail.Read(v.ctx, func(event *eventsv1.Event) error {
		m.position = trail.Position()
		m.apply(event)
		return m.memory.grow(v.ctx, m.story, proto.Size(event))
	})
	if err != nil {
		return row, err
	}
	m.notice(row)
	if err := m.hearFromChildren(func(position uint64) (*eventsv1.Event, error) { return trail.Answer(v.ctx, position) }); err != nil {
		return row, err
	}
	return row, m.setQueue(row.Status, trail.Waiting(row), func(position uint64) (*eventsv1.Event, error) {
		defer budget.Release(v.ctx) // The page may stay open for hours.
		event, err := trail.Entry(v.ctx, position)
		return event, cmp.Or(err, m.memory.grow(v.ctx, m.story, proto.Size(event)))
	})
}

// refreshMission reads what the mission's own events do not tell.
func (c *console) refreshMission(v *visit, m *missionView, row index.Mission) (err error) {
	defer budget.Release(v.ctx)
	m.refreshed, m.refreshedFor = time.Now(), m.moved
	if m.agents, m.around, err = c.readFrame(v, v.agentID()); err != nil {
		return err
	}
	agent, _ := activityOf(m.agents, v.agentID())
	m.paused = agent.Inbox.Paused
	m.setLatestVersion(agent.Version)
	if m.holdup, err = c.Missions.Holdup(v.ctx, agent.Log, row); err != nil {
		return err
	}
	root, err := c.Survey.Family(v.ctx, m.agents, &m.family)
	if err != nil {
		return err
	}
	fall := waterfallOf(root, m.family.Of, m.refreshed)
	m.parent = fall.parent
	m.watchChildren(fall.rows)
	err = cmp.Or(c.checkLinks(v, m.story, agent), c.nameDeciders(v, m.story), c.readDeliveries(v, m.story))
	m.around = append(append(m.around, fall.draw()...), fragmentOf("webhook", webhookCard(m.path, m.webhook, m.shownDeliveries(m.all))))
	return err
}

func (c *console) readDeliveries(v *visit, s *story) (err error) {
	if s.sealedWebhook != nil {
		s.webhook, err = c.Missions.WebhookURL(v.ctx, s.sealedWebhook, v.missionID())
	}
	if err != nil || s.webhook == "" {
		return err
	}
	return c.Deliveries.Read(v.ctx, v.caller, v.agentID(), v.missionID(), s.delivered, s.applyDelivery)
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
		fragmentOf("manner", mannerChoice(m.story)),
		fragmentOf("mode", replyMode(m.plans())),
		fragmentOf("facts", missionFacts(m.path, m.story)),
	}
	after := ""
	list := func(parent, id, html string) {
		fragments, after = append(fragments, fragment{ID: id, Parent: parent, After: after, HTML: html}), id
	}
	for _, e := range entries {
		fragments = append(fragments, m.drawEntry(e, after)...)
		after = fragments[len(fragments)-1].ID
		if f := e.fork; f != nil {
			if f.html == "" {
				f.html = htmlOf(forkForm(m.path, f, m.latestVersion))
			}
			list("conversation", f.id(), f.html)
		}
	}
	scale := longest(steps)
	after = ""
	for _, s := range steps {
		if s.html == "" || scale != m.scale {
			s.html = htmlOf(stepView(s, scale))
		}
		list("timeline", s.id, s.html)
	}
	m.scale = scale
	return fragments
}

// drawEntry gives at least one fragment, of which the first goes after a sibling.
func (m *missionView) drawEntry(e *entry, after string) []fragment {
	if e.kind == kindText {
		return e.prose.fragments(e.id, "conversation", after, e.text, e == m.writing)
	}
	if e.html == "" {
		e.html = htmlOf(entryView(e))
	}
	return []fragment{{ID: e.id, Parent: "conversation", After: after, HTML: e.html}}
}
