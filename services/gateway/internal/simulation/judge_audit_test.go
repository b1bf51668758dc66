package simulation

import (
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

var statuses = map[eventsv1.Status]api.Status{
	eventsv1.Status_STATUS_COMPLETED: api.Completed, eventsv1.Status_STATUS_FAILED: api.Failed, eventsv1.Status_STATUS_CANCELED: api.Canceled,
}

// audit is for when all is done. The log must hold all of each mission or, if it was erased, nothing. Each
// gateway must show the same as the judge, whatever it has missed, and whenever its index was begun.
func (j *judge) audit() {
	held := map[*mission]int{}
	for _, message := range j.w.streams[agentsStream].messages {
		if m := j.missions[agentlog.MissionOf(message)]; m != nil && m.erased {
			j.w.fail("erasure", "position %d still holds an event of %s", message.Position, m.id)
		} else if m != nil {
			held[m]++
		}
	}
	for _, m := range j.order {
		if !m.erased && held[m] != m.messages {
			j.w.fail("acceptance", "the log holds %d of the %d messages of %s", held[m], m.messages, m.id)
		}
	}
	for _, g := range j.w.gateways {
		for _, a := range j.w.agents {
			if err := g.read.Fresh(g.life, a.Agent, func(x index.Snapshot) { j.auditIndex(g, a, x) }); err != nil {
				j.w.fail("index", "%s cannot catch up: %v", g.name, err)
			}
		}
	}
}

func (j *judge) auditIndex(g *gateway, a *agent, x index.Snapshot) {
	if in := x.Inbox(); in.Waiting != 0 || in.Held != 0 || in.Suspended != 0 || len(in.Running) != 0 || x.AnyFront() {
		j.w.fail("index", "%s still has work for %s: %+v", g.name, a.ID, in)
	}
	for _, m := range j.order {
		if m.agent != a {
			continue
		}
		switch row, found := x.Mission(m.id); {
		case m.erased && found:
			j.w.fail("erasure", "%s shows %s, which was erased", g.name, m.id)
		case m.erased:
		case !found || row.Status != statuses[m.outcome] || row.Last().Number != m.turn || row.Last().LastSeq != m.seq || row.Chore().Kind != 0:
			j.w.fail("index", "%s ended %s in turn %d with the id %d, but %s has %+v", m.id, m.outcome, m.turn, m.seq, g.name, row)
		}
	}
}
