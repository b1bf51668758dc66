//go:build chaos

package chaos

import (
	"cmp"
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

// agentState is the whole model: an agent begins and ends its turns one after another, and has taken so many of those steps.
type agentState int

// running is the place of the turn that runs, or 0. Places count from 1.
func (s agentState) running() int { return int(s%2) * s.begun() }

func (s agentState) begun() int { return int(s+1) / 2 }

// step is an operation of the model. It reports whether it can happen in a state, and what follows.
type step func(agentState) (bool, agentState)

func modelFrom(start agentState) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return start },
		Step: func(state, input, _ any) (bool, any) { return input.(step)(state.(agentState)) },
	}
}

func begins(place int) step {
	return func(s agentState) (bool, agentState) { return s.running() == 0 && s.begun() == place-1, s + 1 }
}

func ends(place int) step {
	return func(s agentState) (bool, agentState) { return s.running() == place, s + 1 }
}

func sees(holds func(agentState) bool) step {
	return func(s agentState) (bool, agentState) { return holds(s), s }
}

// timeline turns an agent's history into operations. The final log settles which of the requests
// without an answer applied, and the model then has to find a moment for each.
type timeline struct {
	*agentHistory
	// places has each turn's in the log.
	places  map[turnID]int
	byID    map[turnID]storedTurn
	byInput map[string]storedTurn

	// The reads that may be a little stale are in strict as they were made, and in lenient as of when they must hold.
	writes, operations, strict, lenient []porcupine.Operation
	reads                               int
	violations                          []string
}

// latest is the number of a mission's last turn in a state, or 0.
func (l *timeline) latest(s agentState, mission string) (number int) {
	for ; ; number++ {
		if place := l.places[turnID{mission, number + 1}]; place == 0 || place > s.begun() {
			return number
		}
	}
}

func (l *timeline) runs(s agentState, turn turnID) bool {
	return s.running() != 0 && s.running() == l.places[turn]
}

func operation(call, ret time.Duration, s step) porcupine.Operation {
	return porcupine.Operation{Call: int64(call), Return: int64(max(call, ret)), Input: s}
}

func newTimeline(h *history, a *agentHistory) *timeline {
	l := &timeline{agentHistory: a, places: map[turnID]int{}, byID: map[turnID]storedTurn{}, byInput: map[string]storedTurn{}}
	turns := a.turns()
	slices.SortStableFunc(turns, func(a, b storedTurn) int { return cmp.Compare(a.start, b.start) })
	for i, turn := range turns {
		l.byID[turn.turnID], l.byInput[turn.input], l.places[turn.turnID] = turn, turn, i+1
	}
	for i := 1; i < len(a.missions); i++ {
		if l.places[turnID{a.missions[i].ID, 1}] < l.places[turnID{a.missions[i-1].ID, 1}] {
			l.violate("%s is listed out of order", a.missions[i].ID)
		}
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
	for _, turn := range turns {
		seen, ok := seenEnded[turn.turnID]
		if !ok {
			seen = never
		}
		l.addTurn(turn, starts[turn.input], cancels[turn.mission], seen)
	}
	// A write that got no answer is over once the next is.
	for i := len(l.writes) - 2; i >= 0; i-- {
		if write := &l.writes[i]; write.Return == int64(never) {
			write.Return = max(write.Call, l.writes[i+1].Return)
		}
	}
	for i := range l.writes {
		l.writes[i].Output = writes{}
	}
	l.operations = append(l.operations, l.writes...)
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
	p, called, accepted := l.places[turn.turnID], starts[0].call, seenEnded
	for _, r := range starts {
		if r.status == http.StatusAccepted {
			accepted = min(accepted, r.ret)
		}
	}
	l.writes = append(l.writes, operation(called, accepted, begins(p)))
	if status := turn.status(); status != api.Canceled {
		if status != api.Running {
			l.writes = append(l.writes, operation(called, seenEnded, ends(p)))
		}
		return
	}
	acknowledged, inDoubt := false, never
	for _, r := range cancels {
		if r.status != http.StatusOK {
			inDoubt = min(inDoubt, r.call)
		} else if r.answer.turnID == turn.turnID {
			acknowledged, l.writes = true, append(l.writes, operation(r.call, min(r.ret, seenEnded), ends(p)))
		}
	}
	switch {
	case acknowledged:
	case inDoubt < seenEnded:
		l.writes = append(l.writes, operation(inDoubt, seenEnded, ends(p)))
	default:
		l.violate("%v was canceled, though each request for that was refused", turn.turnID)
	}
}

// read is what an answer that changed nothing says of the agent, or nil if it says nothing.
func (l *timeline) read(r request, repeat bool) step {
	switch {
	case r.code == api.CodeAgentBusy:
		own, stored := l.byInput[r.input]
		// The key comes before busy: the repeat of a start that applied is never refused.
		return sees(func(s agentState) bool { return s.running() != 0 && (!stored || s.begun() < l.places[own.turnID]) })
	case r.code == api.CodeMissionFinished, r.status == http.StatusNoContent:
		return sees(func(s agentState) bool {
			latest := l.latest(s, r.mission)
			return latest > 0 && !l.runs(s, turnID{r.mission, latest})
		})
	case r.status == http.StatusNotFound:
		return sees(func(s agentState) bool { return l.latest(s, r.mission) == 0 })
	case r.status == http.StatusOK && r.verb == readMission, r.status == http.StatusAccepted && repeat:
		ending := l.byID[r.answer.turnID].status()
		return sees(func(s agentState) bool {
			running := r.answer.status == api.Running
			return l.latest(s, r.answer.mission) == r.answer.number && l.runs(s, r.answer.turnID) == running && (running || r.answer.status == ending)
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
	for _, a := range h.agents {
		if a.queues {
			continue
		}
		l := newTimeline(h, a)
		counts.all, counts.lenient = counts.all+l.reads, counts.lenient+len(l.lenient)
		violations = append(violations, l.violations...)
		if result, _ := linearize(slices.Concat(l.operations, l.strict)); result == porcupine.Ok {
			continue
		}
		if result, reached := linearize(slices.Concat(l.operations, l.lenient)); result == porcupine.Ok {
			counts.staleAgents++
		} else {
			violations = append(violations, fmt.Sprintf("agent %s in partition %d is not linearizable (%s) beyond %v", a.id, a.partition, result, reached))
		}
	}
	return violations, counts
}

// writes is the output of an operation that changes the state.
type writes struct{}

// linearize has Porcupine judge each stretch between two moments at which nothing was under way, since its cost
// grows with the square of what it is given.
func linearize(operations []porcupine.Operation) (_ porcupine.CheckResult, reached time.Duration) {
	const patience = 20 * time.Second
	slices.SortFunc(operations, func(a, b porcupine.Operation) int { return cmp.Compare(a.Call, b.Call) })
	for state := agentState(0); len(operations) > 0; {
		model, size := modelFrom(state), 0
		for over := operations[0].Call; size < len(operations) && operations[size].Call <= over; size++ {
			if over = max(over, operations[size].Return); operations[size].Output != nil {
				state++
			}
		}
		if result, info := porcupine.CheckOperationsVerbose(model, operations[:size], patience); result != porcupine.Ok {
			reached = time.Duration(operations[0].Call)
			for _, partial := range info.PartialLinearizationsOperations()[0] {
				for _, op := range partial {
					reached = max(reached, time.Duration(op.Call))
				}
			}
			return result, reached
		}
		operations = operations[size:]
	}
	return porcupine.Ok, 0
}
