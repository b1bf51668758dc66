package simulation

import (
	"slices"
	"time"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// waits are a mission's ties to the clock, to signals and to other missions.
type waits struct {
	// wait is that of the suspension at endedAt, if the last ending is one. Waking says that its entry is stored.
	wait    *eventsv1.Wait
	awaits  *suspension
	endedAt uint64
	waking  bool
	// signals are the positions of those that no leg has read, and reading is the one that woke this leg.
	signals []uint64
	reading uint64
	// reports has the position of each refusal of a child, by its call.
	reports  map[string]uint64
	answerBy time.Time

	// parent named it, and result is the position of the ending that answers that.
	parent *suspension
	result uint64
	// run is the schedule's that started it. Rested says that it has once had nothing to do.
	run    *ticking
	rested bool
}

// suspension is one on children. OverAt is the position of the command or the ending that followed it, or 0.
type suspension struct {
	missionID string
	overAt    uint64
}

func (s *suspension) lasts() bool { return s != nil && s.overAt == 0 }

// endWait is for any command or ending.
func (m *mission) endWait(position uint64) {
	if m.awaits != nil {
		m.awaits.overAt = position
	}
	m.wait, m.awaits, m.waking, m.answerBy = nil, nil, false, time.Time{}
}

func (m *mission) orphaned() bool {
	return m.parent != nil && m.result == 0 && !m.parent.lasts()
}

func (j *judge) beginWait(m *mission, record events.Record) {
	ended := record.Event.GetEnded()
	m.endWait(record.Position)
	m.wait, m.endedAt, m.awaits = ended.GetWait(), record.Position, &suspension{missionID: m.id}
	if ended.GetAnswerBy() != nil {
		m.answerBy = ended.GetAnswerBy().AsTime()
	}
	if !ended.GetUnheeded() {
		m.signals = slices.DeleteFunc(m.signals, func(position uint64) bool { return position == m.reading })
	}
	m.reading = 0
	for _, child := range m.wait.GetChildren() {
		j.parents[child.GetId()] = m.awaits
	}
	if m.result == 0 && m.wait == nil && len(ended.GetPending()) == 0 && (!ended.GetInterrupted() || len(m.entries) == 0) {
		m.result = record.Position
	}
}

func (j *judge) seeNote(m *mission, record events.Record) {
	switch event := record.Event; {
	case event.GetSignaled() != nil:
		j.seeRequest(event.GetSignaled().GetPayload(), m, record)
		m.signals = append(m.signals, record.Position)
	case event.GetReported() != nil:
		if m.reports == nil {
			m.reports = map[string]uint64{}
		}
		j.require(m.reports[event.GetReported().GetCallId()] == 0, "children", "a child is refused twice", record)
		m.reports[event.GetReported().GetCallId()] = record.Position
	case event.GetHandled().GetPosition() == m.endedAt:
		m.answerBy = time.Time{}
	}
	for _, e := range m.entries {
		if e.position == record.Event.GetHandled().GetPosition() {
			j.w.counts["delayed entries"]++
			j.require(!e.released && !j.w.now.Before(e.GetStartAt().AsTime()), "wakes", "an entry is put in line early, or twice", record)
			e.released, m.agent.stirred[m.scope] = true, record.Position
		}
	}
}

func (j *judge) seeWake(m *mission, record events.Record) {
	woken := record.Event.GetQueued().GetWoken()
	j.w.counts["wakes by "+woken.GetCause()]++
	j.require(m.wait != nil && !m.waking && woken.GetLeg().GetEnd() == m.endedAt, "wakes", "the turn does not wait, or was woken before", record)
	m.waking = true
	switch woken.GetCause() {
	case events.WokenByTime:
		j.require(m.wait.GetUntil() != nil && !j.w.now.Before(m.wait.GetUntil().AsTime()), "wakes", "the turn is woken early", record)
	case events.WokenBySignal:
		j.require(len(m.signals) > 0 && woken.GetAnswers()[m.wait.GetCallId()] == m.signals[0], "wakes", "it is not for the oldest unread signal", record)
	case events.WokenBySteer:
		j.require(slices.ContainsFunc(m.entries, func(e *entry) bool { return e.GetSteers() != 0 }), "wakes", "no steer waits", record)
	}
	for _, asked := range m.wait.GetChildren() {
		child := j.missions[asked.GetId()]
		answered := m.reports[asked.GetCallId()] != 0 || (child != nil && (child.result != 0 || child.erased))
		j.require(answered, "children", "the parent is woken before its child "+asked.GetId()+" has answered", record)
	}
}

// seeAnswers is for the command of a later leg.
func (j *judge) seeAnswers(m *mission, woken *eventsv1.Woken, record events.Record) {
	m.reading = woken.GetAnswers()[m.wait.GetCallId()]
	for _, asked := range m.wait.GetChildren() {
		answer, child := woken.GetAnswers()[asked.GetCallId()], j.missions[asked.GetId()]
		fits := answer == m.reports[asked.GetCallId()]
		if child != nil {
			fits = answer == child.result || (answer == 0 && child.erased)
		}
		j.require(fits, "children", "the parent gets another answer than that of its child "+asked.GetId(), record)
	}
}

func (j *judge) seeChild(m *mission, record events.Record) {
	j.w.counts["children"]++
	m.parent = j.parents[m.id]
	j.require(m.parent != nil && m.parent.missionID == record.Event.GetQueued().GetMission().GetParent().GetId(), "children", "its parent did not name it", record)
}

func (j *judge) seeDecline(m *mission, record events.Record) {
	j.w.counts["declined approvals"]++
	j.require(!m.answerBy.IsZero() && !j.w.now.Before(m.answerBy), "wakes", "an approval is declined early, or twice", record)
	m.answerBy = time.Time{}
}

// ticking is how a schedule stands.
type ticking struct {
	schedule
	next time.Time
	runs []*mission
}

func (j *judge) ticking(id string) *ticking {
	if j.ticks[id] == nil {
		s := j.w.schedules[slices.IndexFunc(j.w.schedules, func(s schedule) bool { return s.id == id })]
		j.ticks[id] = &ticking{schedule: s, next: j.w.began.Add(s.period)}
	}
	return j.ticks[id]
}

func (t *ticking) add(m *mission) { m.run, t.runs = t, append(t.runs, m) }

func (j *judge) seeTick(tick *eventsv1.Tick, record events.Record) *ticking {
	t := j.ticking(tick.GetScheduleId())
	j.w.counts["ticks"]++
	j.require(tick.GetTime().AsTime().Equal(t.next), "ticks", "the schedule's next tick is at "+t.next.String(), record)
	t.next = t.next.Add(t.period)
	return t
}

// checkOverlap is for any command.
func (j *judge) checkOverlap(m *mission, record events.Record) {
	if m.run != nil && m.turn == 0 {
		earlier := m.run.runs[:slices.Index(m.run.runs, m)]
		j.require(!slices.ContainsFunc(earlier, func(run *mission) bool { return !run.rested }), "ticks", "the schedule's run before has not finished", record)
	}
}
