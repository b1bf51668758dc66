package simulation

import (
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// judge sees each event as it is stored, and holds it against the promises in the docs. It keeps its own
// account, and shares no rule with the product.
type judge struct {
	w        *world
	agents   map[events.Agent]*agent
	missions map[string]*mission
	// order has the missions, oldest first.
	order []*mission
	// requests has the missions of each start, message and signal that was stored, and refusals the status of each that must never be.
	requests map[string][]*mission
	refusals map[string]int
	// parents has the suspension that named each child, by the child's id.
	parents  map[string]*suspension
	ticks    map[string]*ticking
	sessions map[string]*session
}

func newJudge(w *world) *judge {
	return &judge{
		w: w, agents: map[events.Agent]*agent{}, missions: map[string]*mission{}, requests: map[string][]*mission{}, refusals: map[string]int{},
		parents: map[string]*suspension{}, ticks: map[string]*ticking{}, sessions: map[string]*session{},
	}
}

type agent struct {
	events.Agent
	// concurrency is the highest that may be in force.
	concurrency int
	paused      bool
	// head is the inbox's, and guard the head under which its last batch was written.
	head, guard, number uint64
	running             []*mission
	entries             []*entry
	// open has the mission whose turn runs or is suspended, by its conversation.
	open map[string]*mission
	// takenInLane is the position of the last event of a lane that took an entry out of the queue.
	takenInLane uint64
	// floor is the position below which retention has erased.
	floor uint64
	// stirred is the position of the last event that may have let a scope's entries start.
	stirred map[string]uint64
}

func (j *judge) newAgent(log events.Agent, concurrency int) *agent {
	j.agents[log] = &agent{Agent: log, concurrency: concurrency, open: map[string]*mission{}, stirred: map[string]uint64{}}
	return j.agents[log]
}

type mission struct {
	agent                   *agent
	id, conversation, scope string
	entries                 []*entry
	seq, turn               uint32
	// outcome and ended are those of its last ending.
	outcome eventsv1.Status
	ended   time.Time
	// messages counts those that hold its events.
	messages, cancels int

	// leg is the position of the command that runs, or 0. Holder signs as the last claim would.
	leg           uint64
	lane, attempt uint32
	holder        string
	session       *session

	waits
	erasure
}

func (m *mission) open() bool { return m.leg != 0 || m.wait != nil }

// require fails the world unless something holds of an event.
func (j *judge) require(holds bool, invariant, otherwise string, record events.Record) {
	if !holds {
		j.w.fail(invariant, "%s, at position %d: %v", otherwise, record.Position, record.Event)
	}
}

// see takes an event. Batch is the position of the first that was stored with it.
func (j *judge) see(log events.Agent, lane uint32, record events.Record, batch uint64) {
	a, event := j.agents[log], record.Event
	waited := len(a.entries)
	j.w.counts["messages"]++
	j.require(!record.Unreadable, "ids", "the event is unreadable", record)
	if lane == 0 {
		if a.head < batch {
			a.guard = a.head
		}
		a.head, a.number = record.Position, a.number+1
		j.require(event.GetNumber() == a.number, "ids", "the inbox's numbers have a gap", record)
	}
	switch {
	case event.GetMissionId() != "":
		for _, part := range events.Parts(event) {
			if j.w.failure == "" {
				j.seeOfMission(a, lane, events.Record{Position: record.Position, Event: part}, batch)
			}
		}
		if m := j.missions[event.GetMissionId()]; m != nil {
			m.messages++
		}
	case event.GetQueueSet() != nil:
		a.paused = event.GetQueueSet().GetPaused()
	case event.GetSkipped() != nil:
		j.seeTick(event.GetSkipped(), record)
	case event.GetErased() != nil:
		j.seeErasure(a, record)
	}
	if lane == 0 {
		j.checkBacklog(a, record)
	} else if len(a.entries) < waited {
		a.takenInLane = record.Position
	}
}

func (j *judge) seeOfMission(a *agent, lane uint32, record events.Record, batch uint64) {
	event, m := record.Event, j.missions[record.Event.GetMissionId()]
	if m == nil {
		carried := event.GetQueued().GetMission()
		if event.GetStarted() != nil {
			carried = event.GetStarted().GetMission()
		}
		m = &mission{agent: a, id: event.GetMissionId(), conversation: carried.GetConversationId(), scope: carried.GetScopeKey()}
		j.missions[m.id], j.order = m, append(j.order, m)
		j.require(carried != nil, "ids", "a mission begins with neither an entry nor a command", record)
	} else {
		j.require(event.GetQueued().GetMission().GetParent() == nil, "children", "a child is started again", record)
	}
	j.require(!m.erased, "erasure", "an erased mission has come back", record)
	if lane != 0 {
		j.require(m.leg != 0 && m.lane == lane && m.turn == event.GetTurn(), "endings", "the turn does not run in this lane", record)
	}
	if event.GetSeq() != 0 {
		m.seq++
		j.require(event.GetSeq() == m.seq, "ids", fmt.Sprint("the mission's next id is ", m.seq), record)
	}
	switch event.GetBody().(type) {
	case *eventsv1.Event_Queued:
		j.seeEntry(m, record)
	case *eventsv1.Event_Started:
		j.seeCommand(m, record, batch)
	case *eventsv1.Event_Ended:
		j.seeEnding(m, lane, record)
	case *eventsv1.Event_Signaled, *eventsv1.Event_Reported, *eventsv1.Event_Handled:
		j.seeNote(m, record)
	default:
		j.seeProgress(m, record)
	}
	m.rested = m.rested || (!m.open() && !slices.ContainsFunc(m.entries, func(e *entry) bool { return !e.delayed() }))
}

func (j *judge) seeCommand(m *mission, record events.Record, batch uint64) {
	a, started := m.agent, record.Event.GetStarted()
	j.w.counts["legs"]++
	for _, other := range a.running {
		j.require(other.lane != started.GetLane(), "lanes", "the lane runs another turn", record)
		j.require(other.scope != started.GetMission().GetScopeKey(), "scopes", "the scope runs another turn", record)
	}
	j.require(len(a.running) < a.concurrency && !a.paused, "cap", "the agent has no room", record)
	if woken := started.GetWoken(); woken != nil {
		j.require(m.waking && record.Event.GetTurn() == m.turn, "wakes", "a turn that was not woken goes on", record)
		j.seeAnswers(m, woken, record)
	} else {
		j.require(a.open[m.conversation] == nil, "scopes", "the conversation has an open turn", record)
		j.require(record.Event.GetTurn() == m.turn+1, "endings", "the turn is not the mission's next", record)
	}
	var taken *entry
	if started.GetEntry() == 0 {
		j.seeRequest(started.GetInput(), m, record)
	} else if taken = j.take(m, started.GetEntry(), record); taken != nil {
		j.require(!j.w.now.Before(taken.GetStartAt().AsTime()), "wakes", "a delayed entry starts early", record)
		j.require(taken.GetInput() == started.GetInput(), "acceptance", "the turn has not its entry's input", record)
	}
	j.checkOrder(m, taken, record, batch)
	j.checkOverlap(m, record)
	j.require(taken == nil || !m.orphaned() || m.parent.overAt > a.guard, "children", "a child's entry starts though its parent was known to wait no longer", record)
	m.leg, m.lane, m.turn, m.attempt, m.holder, m.session = record.Position, started.GetLane(), record.Event.GetTurn(), 0, "", nil
	m.endWait(record.Position)
	a.running, a.open[m.conversation] = append(a.running, m), m
	a.stirred[m.scope] = record.Position
}

func (j *judge) seeProgress(m *mission, record events.Record) {
	event := record.Event
	switch {
	case event.GetClaimed() != nil:
		if m.attempt++; m.holder != "" {
			j.w.counts["takeovers"]++
		}
		m.holder = fmt.Sprint(event.GetClaimed().GetRunnerId(), " ", m.attempt)
	case event.GetReleased() != nil:
		m.holder = ""
	case event.GetSteered() != nil:
		j.w.counts["steers"]++
		j.take(m, event.GetSteered().GetEntry(), record)
	case event.GetMark() != nil, event.GetDismissed() != nil:
		j.seeWorker(m, record)
	default:
		j.require(event.GetText() == m.holder, "fence", "its writer does not hold the turn", record)
	}
	j.require(event.GetAttempt() == m.attempt, "fence", "it is not of the last claim", record)
}

func (j *judge) seeEnding(m *mission, lane uint32, record events.Record) {
	a, ended := m.agent, record.Event.GetEnded()
	switch {
	case lane != 0:
		j.require(ended.GetStart() == m.leg, "endings", "it ends a leg that does not run", record)
		j.require(ended.GetResult() == "" || ended.GetResult() == m.holder, "fence", "its writer does not hold the turn", record)
	case m.wait != nil:
		j.require(record.Event.GetTurn() == m.turn, "endings", "it does not end the suspended turn", record)
	default:
		j.require(m.leg == 0 && record.Event.GetTurn() == m.turn+1, "endings", "it ends a turn that runs or has ended", record)
	}
	if ended.GetEntry() != 0 {
		j.take(m, ended.GetEntry(), record)
	}
	canceled := ended.GetStatus() == eventsv1.Status_STATUS_CANCELED
	if canceled && ended.GetInterrupted() {
		j.w.counts["interrupts"]++
	} else if canceled {
		j.w.counts["cancels"]++
		m.cancels++
	}
	m.withdraw(func(e *entry) bool {
		return e.GetWoken() != nil || (canceled && !ended.GetInterrupted() && ended.GetEntry() == 0)
	})
	a.running = slices.DeleteFunc(a.running, func(other *mission) bool { return other == m })
	if ended.GetWait() == nil && a.open[m.conversation] == m {
		delete(a.open, m.conversation)
	}
	m.leg, m.turn, m.outcome, a.stirred[m.scope] = 0, record.Event.GetTurn(), ended.GetStatus(), record.Position
	m.ended = record.Event.GetTime().AsTime()
	j.beginWait(m, record)
}
