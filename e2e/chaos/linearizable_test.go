//go:build chaos

package chaos

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/houston/houston/pkg/api"
)

// never is the return time of a request that got no answer: it may apply at any later moment.
const never = time.Duration(math.MaxInt64)

// place is a turn by the order of its mission, in the agent's list, and its number. Both count from 1.
type place struct{ mission, turn int }

// agentState is the whole model: an agent runs one turn or none, and each mission has had some.
type agentState struct {
	running place
	// turns has a byte for each mission, so that states can be compared.
	turns string
}

func (s agentState) latest(mission int) int {
	if mission < 1 || mission > len(s.turns) {
		return 0
	}
	return int(s.turns[mission-1])
}

// step is an operation of the model. It reports whether it can happen in a state, and what follows.
type step func(agentState) (bool, agentState)

var agentModel = porcupine.Model{
	Init: func() any { return agentState{} },
	Step: func(state, input, _ any) (bool, any) { return input.(step)(state.(agentState)) },
}

func begins(p place) step {
	return func(s agentState) (bool, agentState) {
		turns := []byte(s.turns)
		if p.mission == len(turns)+1 {
			turns = append(turns, 0)
		}
		if s.running != (place{}) || p.mission > len(turns) || int(turns[p.mission-1]) != p.turn-1 {
			return false, s
		}
		turns[p.mission-1]++
		return true, agentState{running: p, turns: string(turns)}
	}
}

func ends(p place) step {
	return func(s agentState) (bool, agentState) { return s.running == p, agentState{turns: s.turns} }
}

func sees(holds func(agentState) bool) step {
	return func(s agentState) (bool, agentState) { return holds(s), s }
}

// timeline turns an agent's history into operations. The final log settles which of the requests
// without an answer applied, and the model then has to find a moment for each.
type timeline struct {
	*agentHistory
	order   map[string]int
	byID    map[turnID]storedTurn
	byInput map[string]storedTurn

	// The reads that may be a little stale are in strict as they were made, and in lenient as of when they must hold.
	operations, strict, lenient []porcupine.Operation
	reads                       int
	violations                  []string
}

func (l *timeline) place(turn turnID) place { return place{l.order[turn.mission], turn.number} }

func operation(call, ret time.Duration, s step) porcupine.Operation {
	return porcupine.Operation{Call: int64(call), Return: int64(max(call, ret)), Input: s}
}

func newTimeline(h *history, a *agentHistory) *timeline {
	l := &timeline{agentHistory: a, order: map[string]int{}, byID: map[turnID]storedTurn{}, byInput: map[string]storedTurn{}}
	for i, m := range a.missions {
		l.order[m.ID] = i + 1
	}
	for _, turn := range a.turns() {
		l.byID[turn.turnID], l.byInput[turn.input] = turn, turn
	}
	seenEnded := map[turnID]time.Duration{}
	for _, w := range a.watches {
		if earlier, ok := seenEnded[w.turn]; w.ended != 0 && (!ok || w.ended < earlier) {
			seenEnded[w.turn] = w.ended
		}
	}
	starts, cancels := map[string][]request{}, map[string][]request{}
	for _, r := range a.requests {
		if read := l.read(r, slices.ContainsFunc(starts[r.input], request.mayHaveApplied)); read != nil {
			if l.reads++; h.asOf(a.partition, r) < r.call {
				l.strict, l.lenient = append(l.strict, operation(r.call, r.ret, read)), append(l.lenient, operation(h.asOf(a.partition, r), r.ret, read))
			} else {
				l.operations = append(l.operations, operation(r.call, r.ret, read))
			}
		}
		switch {
		case r.verb == startTurn && r.mayHaveApplied():
			starts[r.input] = append(starts[r.input], r)
		case r.verb == cancelTurn && r.mayHaveApplied():
			cancels[r.mission] = append(cancels[r.mission], r)
		}
		if r.verb == cancelTurn && r.status == http.StatusOK && l.byID[r.answer.turnID].status() != api.Canceled {
			l.violate("the cancel of %v was acknowledged, and is not its ending", r.answer.turnID)
		}
	}
	for _, turn := range a.turns() {
		seen, ok := seenEnded[turn.turnID]
		if !ok {
			seen = never
		}
		l.addTurn(turn, starts[turn.input], cancels[turn.mission], seen)
	}
	return l
}

func (l *timeline) violate(format string, args ...any) {
	l.violations = append(l.violations, fmt.Sprintf(format, args...))
}

// addTurn adds a turn's start and its ending, from the requests that may have caused them.
func (l *timeline) addTurn(turn storedTurn, starts, cancels []request, seenEnded time.Duration) {
	if len(starts) == 0 {
		l.violate("%v was stored, though each request for it was refused", turn.turnID)
		return
	}
	p, called, accepted := l.place(turn.turnID), starts[0].call, seenEnded
	for _, r := range starts {
		if r.status == http.StatusAccepted {
			accepted = min(accepted, r.ret)
		}
	}
	l.operations = append(l.operations, operation(called, accepted, begins(p)))
	if status := turn.status(); status != api.Canceled {
		if status != api.Running {
			l.operations = append(l.operations, operation(called, seenEnded, ends(p)))
		}
		return
	}
	acknowledged, inDoubt := false, never
	for _, r := range cancels {
		if r.status != http.StatusOK {
			inDoubt = min(inDoubt, r.call)
		} else if r.answer.turnID == turn.turnID {
			acknowledged, l.operations = true, append(l.operations, operation(r.call, min(r.ret, seenEnded), ends(p)))
		}
	}
	switch {
	case acknowledged:
	case inDoubt < seenEnded:
		l.operations = append(l.operations, operation(inDoubt, seenEnded, ends(p)))
	default:
		l.violate("%v was canceled, though each request for that was refused", turn.turnID)
	}
}

// read is what an answer that changed nothing says of the agent, or nil if it says nothing.
func (l *timeline) read(r request, repeat bool) step {
	mission := l.order[r.mission]
	switch {
	case r.code == api.CodeAgentBusy:
		own, stored := l.byInput[r.input]
		p := l.place(own.turnID)
		// The key comes before busy: the repeat of a start that applied is never refused.
		return sees(func(s agentState) bool { return s.running != place{} && (!stored || s.latest(p.mission) < p.turn) })
	case r.code == api.CodeMissionFinished, r.status == http.StatusNoContent:
		return sees(func(s agentState) bool { return s.latest(mission) > 0 && s.running.mission != mission })
	case r.status == http.StatusNotFound:
		return sees(func(s agentState) bool { return s.latest(mission) == 0 })
	case r.status == http.StatusOK && r.verb == readMission, r.status == http.StatusAccepted && repeat:
		p, ending := l.place(r.answer.turnID), l.byID[r.answer.turnID].status()
		return sees(func(s agentState) bool {
			running := r.answer.status == api.Running
			return s.latest(p.mission) == p.turn && (s.running == p) == running && (running || r.answer.status == ending)
		})
	case !r.mayHaveApplied() && r.status != http.StatusServiceUnavailable:
		l.violate("a %s at %v got the status %d %s", r.verb, r.call, r.status, r.code)
	}
	return nil
}

// readCounts says how many reads there were, how many might be a little stale, and for how many agents that mattered.
type readCounts struct{ all, lenient, staleAgents int }

// checkLinearizable is the first check, for agents whose clients use no queue.
func checkLinearizable(h *history) (violations []string, counts readCounts) {
	const patience = 20 * time.Second
	for _, a := range h.agents {
		if a.queues {
			continue
		}
		l := newTimeline(h, a)
		counts.all, counts.lenient = counts.all+l.reads, counts.lenient+len(l.lenient)
		violations = append(violations, l.violations...)
		if porcupine.CheckOperationsTimeout(agentModel, slices.Concat(l.operations, l.strict), patience) == porcupine.Ok {
			continue
		}
		result, info := porcupine.CheckOperationsVerbose(agentModel, slices.Concat(l.operations, l.lenient), patience)
		if result == porcupine.Ok {
			counts.staleAgents++
			continue
		}
		var reached int64
		for _, partial := range info.PartialLinearizationsOperations()[0] {
			for _, op := range partial {
				reached = max(reached, op.Call)
			}
		}
		violations = append(violations, fmt.Sprintf("agent %s in partition %d is not linearizable (%s) beyond %v", a.id, a.partition, result, time.Duration(reached)))
	}
	return violations, counts
}
