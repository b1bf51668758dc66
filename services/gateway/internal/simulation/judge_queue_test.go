package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// entry is one that waits in the queue.
type entry struct {
	*eventsv1.Queued
	position uint64
	mission  *mission
	released bool
}

func (e *entry) delayed() bool { return e.GetStartAt() != nil && !e.released }

// inLine is false of any that may be held out of it.
func (e *entry) inLine() bool {
	m := e.mission
	if e.GetWoken() != nil {
		return true
	} else if open := m.agent.open[m.conversation]; e.delayed() || (open != nil && open.wait != nil) {
		return false
	}
	return m.turn > 0 || (!m.entries[0].delayed() && m.entries[0].GetFollows() == "")
}

// before reports whether an entry goes before another, or with nil before a request that has none.
func (e *entry) before(other *entry) bool {
	if other == nil {
		return true
	} else if e.GetFront() != other.GetFront() {
		return e.GetFront()
	}
	return e.position < other.position
}

// waiting leaves out the ticks, which may come faster than their runs end.
func (j *judge) waiting() (entries int) {
	for _, a := range j.w.agents {
		for _, e := range a.entries {
			if e.mission.run == nil {
				entries++
			}
		}
	}
	return entries
}

func (j *judge) seeEntry(m *mission, record events.Record) {
	queued := record.Event.GetQueued()
	e := &entry{Queued: queued, position: record.Position, mission: m}
	m.entries, m.agent.entries = append(m.entries, e), append(m.agent.entries, e)
	j.w.counts["entries"]++
	switch {
	case queued.GetWoken() != nil:
		j.seeWake(m, record)
	case queued.GetTick() != nil:
		j.seeTick(queued.GetTick(), record).add(m)
	case queued.GetMission().GetParent() != nil:
		j.seeChild(m, record)
	case len(queued.GetApprovals()) > 0 && queued.GetApprovals()[0].GetExpired():
		j.seeDecline(m, record)
	default:
		j.seeRequest(queued.GetInput(), m, record)
	}
}

// seeRequest is for the event that accepts a client's.
func (j *judge) seeRequest(input string, m *mission, record events.Record) {
	j.require(!slices.ContainsFunc(j.requests[input], (*mission).keepsKeys), "keys", "a request is stored twice", record)
	j.require(j.refusals[input] == 0, "acceptance", fmt.Sprint("a request is stored that got ", j.refusals[input]), record)
	j.requests[input] = append(j.requests[input], m)
}

// accepted is told that a request succeeded, and gives its mission.
func (j *judge) accepted(input, missionID string) *mission {
	m := j.missions[missionID]
	if !slices.Contains(j.requests[input], m) {
		j.w.fail("acceptance", "%s was accepted as %q, which the log does not have", input, missionID)
	}
	return m
}

// refused is told of an answer which says that nothing was stored.
func (j *judge) refused(input string, status int) {
	if j.refusals[input] = status; j.requests[input] != nil {
		j.w.fail("acceptance", "%s got %d, and was stored", input, status)
	}
}

// take takes an entry out of the queue, which can be done once.
func (j *judge) take(m *mission, position uint64, record events.Record) (taken *entry) {
	m.withdraw(func(e *entry) bool {
		if e.position == position {
			taken = e
		}
		return e.position == position
	})
	j.require(taken != nil, "acceptance", "its entry does not wait", record)
	return taken
}

func (m *mission) withdraw(leaves func(*entry) bool) {
	if len(m.entries) > 0 {
		m.entries = slices.DeleteFunc(m.entries, leaves)
		m.agent.entries = slices.DeleteFunc(m.agent.entries, func(e *entry) bool { return e.mission == m && !slices.Contains(m.entries, e) })
	}
}

// checkOrder goes by what the writer must have known. That is all of its own scope but for its batch, and of others all up to its guard.
func (j *judge) checkOrder(m *mission, taken *entry, record events.Record, batch uint64) {
	a, ready := m.agent, map[string]bool{}
	for _, e := range a.entries {
		if !e.before(taken) || !e.inLine() {
			continue
		}
		scope := e.mission.scope
		if a.stirred[scope] <= a.guard && e.position < batch && !slices.ContainsFunc(a.running, func(other *mission) bool { return other.scope == scope }) {
			ready[scope] = true
		}
		// A request with no entry may go before other scopes' entries, if it leaves them their room.
		if (scope == m.scope && a.stirred[scope] < batch) || (len(ready) > 0 && (taken != nil || len(a.running)+len(ready) >= a.concurrency)) {
			j.require(false, "order", fmt.Sprint("it overtakes the entry at ", e.position), record)
		}
	}
}

// checkBacklog is for an event of the inbox. Its writer may count entries that a lane has taken since its guard.
func (j *judge) checkBacklog(a *agent, record events.Record) {
	if stated := int(record.Event.GetBacklog().GetWaiting()); stated < len(a.entries) || (stated > len(a.entries) && a.takenInLane <= a.guard) {
		j.require(false, "backlog", fmt.Sprint(len(a.entries), " entries wait"), record)
	}
}

// unfinished names something that is still to happen, or is empty.
func (j *judge) unfinished() string {
	var left []string
	for _, m := range j.order {
		switch {
		case m.leg != 0:
			left = append(left, m.id+" runs")
		case m.wait != nil:
			left = append(left, m.id+" waits for "+m.wait.GetKind())
		case len(m.entries) > 0:
			left = append(left, m.id+" is queued")
		case !m.answerBy.IsZero():
			left = append(left, m.id+" has an approval to decline")
		}
	}
	for _, s := range j.w.schedules {
		if j.w.ticksAt(j.ticking(s.id).next) {
			left = append(left, "the schedule "+s.id+" owes a tick")
		}
	}
	return strings.Join(left[:min(len(left), 5)], ", ")
}
