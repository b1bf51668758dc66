//go:build chaos

package chaos

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/houston/houston/pkg/api"
)

// The causes of a wake.
const (
	byTime     = "time"
	bySignal   = "signal"
	bySteer    = "steer"
	byChildren = "children"
)

// checkWakes is "every wake once": whatever waits goes on once, for a cause, and never early. The checks of
// endings, streams, webhooks and effects cover these agents too, and take a turn's legs as one turn.
func checkWakes(h *history) (found findings) {
	for _, w := range h.readWaiters() {
		found = slices.Concat(found, w.flaws, w.wrongWakes(), w.wrongResults(), w.wrongSignals(), w.wrongApprovals(h), w.earlyStarts(), w.crowdedLegs())
	}
	return found
}

func (w waiter) wrongWakes() (found findings) {
	woken := map[uint64]bool{}
	for _, e := range w.log {
		if e.woken == nil || !e.enters() {
			continue
		}
		suspension := w.at[e.woken.suspension]
		steers := func(entry *storedEntry) bool {
			return entry.mission == e.mission && entry.steers != 0 && entry.position < e.position && e.position < entry.left
		}
		switch wait, cause := suspension.wait, e.woken.cause; {
		case wait == nil || suspension.mission != e.mission || woken[suspension.position]:
			found.add("%s was woken twice, or from no suspension, at position %d", e.mission, e.position)
		case cause == byTime && (wait.until == 0 || w.jumps.highest(e.at) < wait.until):
			found.add("%v was woken at %v, which is early for %v", suspension.turnID, e.at, wait.until)
		case cause == bySteer && !slices.ContainsFunc(w.queue.near(e.position, e.position), steers),
			cause == bySignal && wait.kind != api.WaitSignal, (cause == byChildren) != (wait.kind == api.WaitChildren):
			found.add("%v waited for %s, and nothing explains its wake by %s", suspension.turnID, wait.kind, cause)
		}
		woken[suspension.position] = true
	}
	for _, m := range w.missions {
		unshown := 0
		for _, turn := range m.turns {
			if unshown += turn.suspensions; turn.suspension != 0 {
				found.add("%v was never woken from position %d", turn.turnID, turn.suspension)
			}
		}
		for _, f := range m.replay {
			if f.suspends() {
				unshown--
			}
		}
		if unshown != 0 {
			found.add("the waiting frames of %s are not its suspensions", m.ID)
		}
	}
	return found
}

// wrongResults holds each call against what the model was told of it, and when.
func (w waiter) wrongResults() (found findings) {
	for _, c := range w.calls {
		switch completed := c.turn.status() == api.Completed; {
		case len(c.waits) > 1 || len(c.stored) > 1:
			found.add("a call of %s has %d waits and %d results", c.plan, len(c.waits), len(c.stored))
		case completed && (len(c.stored) == 0 || !slices.Equal(c.results, c.stored)) && !c.turn.asks:
			found.add("a call of %s has the result %q, and the model heard %q", c.plan, c.stored, c.results)
		case len(c.stored) > 0 && len(c.results) > 0 && c.ranOut() &&
			c.answered.Sub(c.made) < c.length-w.jumps.shortening(c.made.Sub(w.began), c.answered.Sub(w.began)):
			found.add("the model of %s waited %v of %v", c.plan, c.answered.Sub(c.made), c.length)
		}
	}
	return found
}

// ranOut says that only the time can have ended the call's wait. One that was over before it began has no wake.
func (c *storedCall) ranOut() bool {
	if c.wake != nil {
		return c.wake.woken.cause == byTime
	}
	return c.turn.status() == api.Completed
}

// wrongSignals takes all of a mission's signals to have one name, as they do here.
func (w waiter) wrongSignals() (found findings) {
	stored, unread := map[string]int{}, map[string][]logged{}
	for _, e := range w.log {
		if e.kind == signaled {
			stored[e.content]++
			unread[e.mission] = append(unread[e.mission], e)
		}
	}
	for _, c := range w.calls {
		if c.wake == nil || c.waits[0].wait.kind != api.WaitSignal {
			continue
		}
		kept := unread[c.turn.mission]
		switch cause := c.wake.woken.cause; {
		case cause == byTime && len(kept) > 0 && kept[0].position < c.waits[0].position:
			found.add("%v timed out, and passed over the signal %s", c.turn.turnID, kept[0].content)
		case cause != bySignal:
		case len(kept) == 0 || c.wake.woken.answers[c.id] != kept[0].position || (len(c.stored) > 0 && c.result() != kept[0].content):
			found.add("%v read the signal %q, which is not its oldest unread one", c.turn.turnID, c.result())
		default:
			unread[c.turn.mission] = kept[1:]
		}
	}
	for payload, sent := range w.outcomes(sendSignal) {
		if !sent.fits(stored[payload]) {
			found.add("the signal %s is stored %d times, after the answers %v", payload, stored[payload], sent)
		}
	}
	return found
}

// outcome is the statuses that the repeats of a request got.
type outcome []int

func (w waiter) outcomes(of verb) map[string]outcome {
	outcomes := map[string]outcome{}
	for _, r := range w.requests {
		if r.verb == of {
			outcomes[r.input] = append(outcomes[r.input], r.status)
		}
	}
	return outcomes
}

// fits reports whether a request with these answers may be stored so many times.
func (o outcome) fits(times int) bool {
	if slices.Contains(o, http.StatusAccepted) {
		return times == 1
	}
	return times == 0 || (times == 1 && slices.ContainsFunc(o, func(status int) bool { return request{status: status}.mayHaveApplied() }))
}

// wrongApprovals finds those that did not get exactly one answer, from the person or from the timer.
func (w waiter) wrongApprovals(h *history) (found findings) {
	answers, given := map[string][]logged{}, w.outcomes(approve)
	for _, e := range w.log {
		if e.approval != nil && e.enters() {
			answers[e.approval.GetId()] = append(answers[e.approval.GetId()], e)
		}
	}
	for _, e := range w.log {
		if e.asks == "" {
			continue
		}
		got, byPerson := answers[e.asks], 0
		if next := w.byID[turnID{e.mission, e.number + 1}]; len(got) == 0 && next != nil && next.canceled() {
			continue
		} else if len(got) != 1 {
			found.add("the approval of %v got %d answers", e.turnID, len(got))
			continue
		}
		if !got[0].approval.GetExpired() {
			byPerson = 1
		} else if e.answerBy == 0 || w.jumps.highest(got[0].at) < e.answerBy {
			found.add("the approval of %v expired at %v, which is early for %v", e.turnID, got[0].at, e.answerBy)
		}
		if !given[e.asks].fits(byPerson) {
			found.add("the approval of %v is %v, and the person was told %v", e.turnID, got[0].approval, given[e.asks])
		}
		if c := w.callsByID[e.asks]; c != nil {
			// A runner that dies between the intent and the call leaves it undone.
			if runs := h.effects[c.payment]; runs != byPerson && (runs > 0 || !c.isUnknown()) {
				found.add("the approval of %v is %v, and its call ran %d times", e.turnID, got[0].approval, runs)
			}
		}
	}
	return found
}

func (c *storedCall) isUnknown() bool { return strings.HasPrefix(c.result(), "Outcome unknown") }

// earlyStarts goes by the time that the client asked for.
func (w waiter) earlyStarts() (found findings) {
	startAt := map[string]time.Duration{}
	for _, r := range w.requests {
		startAt[r.input] = r.startAt
	}
	for _, turn := range w.ran() {
		if due := startAt[turn.input]; due != 0 && turn.at < due-w.jumps.shortening(due-longestJump, due) && w.jumps.highest(turn.at) < due {
			found.add("%s began at %v, which is early for %v", turn.input, turn.at, due)
		}
	}
	return found
}

// eachLeg visits each command, with the lanes that were taken before it and the number of other turns that were suspended.
func (w waiter) eachLeg(visit func(command logged, taken map[uint32]bool, suspended int)) {
	taken, suspended := map[uint32]bool{}, map[string]bool{}
	for _, e := range w.log {
		switch {
		case e.kind == started:
			delete(suspended, e.mission)
			visit(e, taken, len(suspended))
			taken[e.runsIn] = true
		case e.wait != nil:
			delete(taken, e.lane)
			suspended[e.mission] = true
		case e.kind == ended:
			delete(taken, e.lane)
			delete(suspended, e.mission)
		}
	}
}

func (w waiter) crowdedLegs() (found findings) {
	w.eachLeg(func(command logged, taken map[uint32]bool, _ int) {
		if len(taken) >= w.concurrency || taken[command.runsIn] {
			found.add("a leg of %v began in lane %d beside those in %v, with a concurrency of %d", command.turnID, command.runsIn, taken, w.concurrency)
		}
	})
	return found
}
