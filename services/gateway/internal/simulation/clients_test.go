package simulation

import (
	"fmt"
	"net/http"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// client sends requests until the world has had its missions. It holds back while many wait, and gives up if that lasts.
func (w *world) client() {
	defer func() { w.clients-- }()
	for w.outside.sleep(10*time.Millisecond) && len(w.judge.order) < worldMissions && w.now.Sub(w.lastRequest) < patience {
		if w.judge.waiting() > w.crowd {
			w.outside.sleep(100 * time.Millisecond)
			continue
		}
		w.lastRequest = w.now
		switch m, lot := w.recent(), w.random.IntN(100); {
		case m == nil || lot < 70:
			w.startMission(m)
		case lot < 82:
			w.send(m.agent, missions.Request{MissionID: m.id, StartRequest: w.manner(api.Queue, api.Steer, api.Steer, api.Interrupt, api.Reject)})
		case lot < 87:
			w.cancel(m)
		case lot < 96:
			w.delete(m)
		case lot < 97 && w.chance(0.2):
			w.call(func(g *gateway) error { return g.missions.DeleteScope(g.life, w.owner, m.agent.ID, w.anyScope()) })
		default:
			w.repeat()
		}
	}
}

// recent is one of the last missions, or nil.
func (w *world) recent() *mission {
	if order := w.judge.order; len(order) > 0 {
		return order[len(order)-1-w.random.IntN(min(len(order), pick(w, 5, 20, 100)))]
	}
	return nil
}

func (w *world) manner(whenBusy ...api.WhenBusy) api.StartRequest {
	start := api.StartRequest{WhenBusy: pick(w, whenBusy...)}
	if start.WhenBusy == api.Queue && w.chance(0.06) {
		start.StartAt.Time = w.now.Add(w.outside.Jitter(400 * time.Millisecond))
	}
	return start
}

// startMission leaves the last agent mostly idle, so that its lanes' heads grow old.
func (w *world) startMission(recent *mission) {
	a := w.agents[min(w.random.IntN(len(w.agents)), w.random.IntN(len(w.agents)))]
	r := missions.Request{StartRequest: w.manner(api.Queue, api.Queue, api.Queue, api.Queue, api.Queue, api.Queue, api.Interrupt, api.Reject)}
	if recent != nil && w.chance(0.1) {
		a, r.ConversationID = recent.agent, recent.conversation
	} else if w.chance(0.3) {
		r.Scope = w.anyScope()
	}
	w.send(a, r)
}

// request is a start or a message. Its input is unique, so the judge knows it in the log.
type request struct {
	missions.Request
	agent *agent
}

func (w *world) send(a *agent, asked missions.Request) {
	r := request{Request: asked, agent: a}
	w.counts["requests"]++
	if r.Input = fmt.Sprint("request ", w.counts["requests"]); w.chance(0.3) {
		if status := w.try(r); status != http.StatusBadGateway && status != http.StatusOK {
			w.judge.refused(r.Input, status)
		}
		return
	}
	r.IdempotencyKey = r.Input
	w.keyed = append(w.keyed, r)
	if w.chance(0.1) {
		w.errand(func() { w.insist(func() int { return w.try(r) }) })
	}
	w.insist(func() int { return w.try(r) })
}

// repeat sends an old request again, whose mission may have been erased since.
func (w *world) repeat() {
	if len(w.keyed) > 0 {
		w.try(w.keyed[len(w.keyed)-1-w.random.IntN(min(len(w.keyed), 200))])
	}
}

func (w *world) try(r request) (status int) {
	var started missions.Started
	status = w.call(func(g *gateway) (err error) {
		started, err = g.missions.Start(g.life, w.owner, r.agent.ID, r.Request)
		return err
	})
	if status == http.StatusOK {
		if m := w.judge.accepted(r.Input, started.Mission.ID); m != nil && w.chance(0.1) {
			w.lookUp(m)
		}
	}
	return status
}

// call asks any gateway, and gives the answer's status. That is 502 if the gateway died meanwhile.
func (w *world) call(ask func(*gateway) error) int {
	g := w.anyGateway()
	if g.travel(g.life) != nil {
		return http.StatusServiceUnavailable
	}
	err := ask(g)
	switch {
	case g.dead():
		return http.StatusBadGateway
	case err == nil:
		return http.StatusOK
	case refusal.Of(err).Status == http.StatusInternalServerError:
		w.fail("answers", "%s has no answer but 500 for: %v", g.name, err)
	}
	return refusal.Of(err).Status
}

// insist tries until the answer is final.
func (w *world) insist(try func() int) (status int) {
	for status = try(); status >= http.StatusInternalServerError && w.outside.sleep(100*time.Millisecond); {
		status = try()
	}
	return status
}

// errand is work beside the clients', which the world waits for before it ends.
func (w *world) errand(work func()) {
	w.jobs++
	w.outside.Go(func() {
		defer func() { w.jobs-- }()
		work()
	})
}

// lookUp checks that any gateway shows what one has acknowledged.
func (w *world) lookUp(m *mission) {
	erased := m.erased
	status := w.call(func(g *gateway) error {
		_, err := g.read.FreshRow(g.life, m.agent.Agent, m.id)
		return err
	})
	if status == http.StatusOK && erased {
		w.fail("erasure", "a gateway shows %s, which was erased", m.id)
	} else if status == http.StatusNotFound && !m.erased {
		w.fail("acceptance", "a gateway does not know %s", m.id)
	}
}

func (w *world) cancel(m *mission) {
	before := m.cancels
	status := w.call(func(g *gateway) error {
		_, err := g.missions.Cancel(g.life, w.owner, m.agent.ID, m.id)
		return err
	})
	if status == http.StatusOK && m.cancels == before {
		w.fail("endings", "a cancel of %s succeeded, and stored no ending", m.id)
	}
}

func (w *world) delete(m *mission) {
	if w.call(func(g *gateway) error { return g.missions.Delete(g.life, w.owner, m.agent.ID, m.id) }) != http.StatusOK {
		return
	} else if !m.erased {
		w.fail("erasure", "a delete of %s succeeded, and stored no erasure", m.id)
	}
	w.lookUp(m)
}

// hound deletes a mission as soon as it can, so that a writer who is in doubt may find its event gone.
func (w *world) hound(missionID string) {
	w.errand(func() {
		for m, tries := w.judge.missions[missionID], 0; m != nil && !m.erased && tries < 10 && w.outside.sleep(100*time.Millisecond); tries++ {
			w.delete(m)
		}
	})
}

// signal is sent twice under one key. A child that nobody waits for gets none, and so ends only if it is canceled.
func (w *world) signal(m *mission) {
	signal := missions.Signal{Name: "go", IdempotencyKey: m.wait.GetCallId(), Payload: fmt.Appendf(nil, "%q", m.wait.GetCallId())}
	for range 2 {
		w.errand(func() {
			if w.outside.sleep(300*time.Millisecond) && !m.orphaned() {
				w.insist(func() int {
					return w.call(func(g *gateway) error {
						_, err := g.missions.Signal(g.life, w.owner, m.agent.ID, m.id, signal)
						return err
					})
				})
			}
		})
	}
}

// approve races with the approval's deadline.
func (w *world) approve(m *mission, id string) {
	w.errand(func() {
		if w.outside.sleep(500 * time.Millisecond) {
			w.send(m.agent, missions.Request{MissionID: m.id, Approvals: []api.Approval{{ID: id, Approved: true}}})
		}
	})
}

// administer pauses agents and changes their concurrency, for as long as clients send.
func (w *world) administer() {
	do := func(change func(*gateway) error) {
		if status := w.insist(func() int { return w.call(change) }); status != http.StatusOK {
			w.fail("answers", "a change of an agent got %d", status)
		}
	}
	for w.outside.sleep(2*time.Second) && w.clients > 0 {
		a := pick(w, w.agents...)
		if w.chance(0.3) {
			do(func(g *gateway) error { return g.missions.Pause(g.life, w.owner, a.ID, true) })
			w.outside.sleep(300 * time.Millisecond)
			do(func(g *gateway) error { return g.missions.Pause(g.life, w.owner, a.ID, false) })
			continue
		}
		concurrency := w.anyConcurrency()
		a.concurrency = max(a.concurrency, concurrency)
		do(func(g *gateway) error {
			_, err := g.missions.ChangeAgent(g.life, w.owner, a.ID, func(d *directory.Definition) { d.Settings.Concurrency = uint32(concurrency) }, false)
			return err
		})
		a.concurrency = concurrency
	}
}

func (w *world) anyScope() string { return fmt.Sprint("scope ", w.random.IntN(4)) }

func (w *world) anyConcurrency() int { return max(w.widest>>w.random.IntN(4), 1) }
