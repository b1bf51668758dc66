//go:build chaos

package chaos

import (
	"net/http"
	"slices"

	"github.com/houston/houston/pkg/api"
)

// checkAnswers does for agents with queues what the first check does for the rest. The log gives the
// order of their writes, so each answer is held against that, and nothing has to be searched for.
func checkAnswers(h *history) (found findings) {
	for _, s := range h.schedules() {
		if s.queues {
			found = slices.Concat(found, s.wrongWrites(), s.wrongAnswers(h))
		}
	}
	return found
}

// wrongWrites finds what was stored though it was refused, and cancels that are not their turn's ending.
func (s schedule) wrongWrites() (found findings) {
	applied, inDoubt, cancels := map[string]bool{}, map[string]int{}, map[turnID]int{}
	for _, r := range s.requests {
		switch {
		case r.verb == startTurn && r.mayHaveApplied():
			applied[r.input] = true
		case r.verb == cancelTurn && r.status == http.StatusOK:
			if turn := s.byID[r.answer.turnID]; turn == nil || !turn.canceled() || cancels[turn.turnID] > 0 {
				found.add("the cancel of %v was acknowledged, and is not its ending", r.answer.turnID)
			}
			cancels[r.answer.turnID]++
		case r.verb == cancelTurn && r.mayHaveApplied():
			inDoubt[r.mission]++
		}
	}
	firstInput := map[string]string{}
	for _, e := range slices.Backward(s.log) {
		if firstInput[e.mission] = e.input; e.input != "" && !applied[e.input] {
			found.add("%s was stored, though each request for it was refused", e.input)
		}
	}
	for _, turn := range s.reading.turns {
		if turn.canceled() && cancels[turn.turnID] == 0 {
			if inDoubt[turn.mission]--; inDoubt[turn.mission] < 0 {
				found.add("%v was canceled, though each request for that was refused", turn.turnID)
			}
		}
	}
	for _, m := range s.missions {
		if input, stored := firstInput[m.ID]; stored && m.Scope != s.asked[input].scope {
			found.add("%s shows the scope %q, which is not the one that it was given", m.ID, m.Scope)
		}
	}
	return found
}

// wrongAnswers finds refusals with no ground, and reads that show what never was, or what an
// acknowledged write had already changed.
func (s schedule) wrongAnswers(h *history) (found findings) {
	stored := map[string]uint64{}
	for _, e := range slices.Backward(s.log) {
		stored[e.input] = e.position
	}
	byMission := map[string][]request{}
	for _, r := range s.requests {
		byMission[r.answer.mission] = append(byMission[r.answer.mission], r)
	}
	shows := func(r request, fits func(moment) bool) bool {
		var floor uint64
		for _, earlier := range byMission[r.mission] {
			switch turn := s.byID[earlier.answer.turnID]; {
			case earlier.ret >= h.asOf(s.partition, r):
			case earlier.verb == startTurn:
				floor = max(floor, stored[earlier.input])
			case earlier.verb == cancelTurn && turn != nil:
				floor = max(floor, turn.end)
			}
		}
		return slices.ContainsFunc(s.moments[r.mission], func(m moment) bool { return m.position >= floor && fits(m) })
	}
	for _, r := range s.requests {
		right := r.mayHaveApplied() || r.status == http.StatusServiceUnavailable
		switch {
		case r.code == api.CodeAgentBusy:
			right = r.whenBusy == api.Reject
		case r.code == api.CodeMissionFinished, r.status == http.StatusNoContent:
			right = shows(r, func(m moment) bool { return !m.status.Active() })
		case r.status == http.StatusNotFound:
			right = r.mission != "" && !slices.ContainsFunc(byMission[r.mission], func(earlier request) bool { return earlier.ret < h.asOf(s.partition, r) })
		case r.verb == readMission && r.status == http.StatusOK:
			right = shows(r, func(m moment) bool { return m.view == r.answer && m.queuedMessages == r.queuedMessages })
		}
		if !right {
			found.add("a %s of %q at %v got %d %s %v with %d queued, and the log has %v", r.verb, r.mission, r.call, r.status, r.code, r.answer, r.queuedMessages, s.moments[r.mission])
		}
	}
	return found
}
