package simulation

import (
	"time"

	"github.com/houston/houston/pkg/events"
)

// erasure is how a mission went, if it did.
type erasure struct {
	// expired says that a floor took it, and erasedAt is the position of the event.
	erased, expired bool
	erasedAt        uint64
}

// keepsKeys is true until retention has taken the mission, or the record of its delete.
func (m *mission) keepsKeys() bool { return !m.erased || (!m.expired && m.agent.floor <= m.erasedAt) }

func (j *judge) seeErasure(a *agent, record events.Record) {
	erased := record.Event.GetErased()
	a.floor = max(a.floor, erased.GetFloor())
	for _, gone := range erased.GetGone() {
		for _, id := range gone.GetMissionIds() {
			m := j.missions[id]
			j.require(!m.open() && !m.erased, "erasure", id+" has an open turn, or was erased before", record)
			if record.Event.GetActor() != nil {
				j.w.counts["deleted missions"]++
			} else {
				j.w.counts["expired missions"]++
				needed := len(m.entries) > 0 || !m.answerBy.IsZero() || m.parent.lasts()
				j.require(!needed && j.w.now.Sub(m.ended) >= retention, "retention", id+" is young, or still has a part to play", record)
			}
			m.withdraw(func(*entry) bool { return true })
			m.erasure = erasure{erased: true, expired: erased.GetFloor() != 0, erasedAt: record.Position}
			m.rested, m.answerBy, a.stirred[m.scope] = true, time.Time{}, record.Position
		}
	}
}
