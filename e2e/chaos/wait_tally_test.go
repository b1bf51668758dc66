//go:build chaos

package chaos

import (
	"net/http"
	"slices"

	"github.com/houston/houston/pkg/api"
)

// waitWork is what must have happened in a run, on one agent that waits or another.
var waitWork = []string{
	"wakes by time", "wakes by signal", "wakes by steer", "wakes by children", "suspended turns canceled", "suspended turns interrupted",
	"signals that came early", "signals that came late", "signals timed out", "signals repeated under a key",
	"approvals given", "approvals expired", "approvals refused as too late", "delayed starts", "payments between two waits",
	"legs that took the last room", "legs in the room of suspended turns",
	"children heard", "children beside another", "children that waited", "children that delegated", "children of their parent's agent",
	"children of a busy agent", "children canceled", "remote tasks heard", "remote tasks canceled", "remote tasks with an unknown outcome",
	"ticks started", "ticks skipped",
}

type counter func(name string, happened bool)

func (t tally) countWaits(h *history) {
	count := func(name string, happened bool) { t.count("waits: "+name, happened) }
	waiters := h.readWaiters()
	children := childrenOf(waiters)
	for _, w := range waiters {
		t["waits: missions"] += len(w.missions)
		w.countEvents(count)
		w.countRequests(count)
		w.countTicks(count)
		for _, c := range w.calls {
			w.countCall(count, c)
			count("remote tasks canceled", h.tasks[c.input].cancels > 0)
			for _, child := range children[c.input] {
				count("children heard", len(c.results) > 0 && c.wake != nil)
				count("children of their parent's agent", child.agent == w.id)
				count("children that waited", child.last != nil && child.last.suspensions > 0)
				count("children that needed an approval", child.last != nil && child.last.answers)
				count("children canceled", child.last != nil && child.last.canceled())
			}
		}
	}
}

func (w waiter) countEvents(count counter) {
	busy := map[uint32]bool{}
	for _, e := range w.log {
		switch turn := w.byID[e.turnID]; {
		case e.kind == started && e.woken != nil:
			count("wakes by "+e.woken.cause, true)
		case e.kind == started && e.approval != nil:
			count("approvals given", e.approval.GetApproved())
			count("approvals expired", e.approval.GetExpired())
		case e.kind == ended && e.lane == 0 && turn != nil && turn.ran():
			count("suspended turns canceled", turn.canceled())
			count("suspended turns interrupted", turn.interrupted)
		}
		count("children that delegated", e.parent != "" && e.wait != nil && e.wait.kind == api.WaitChildren)
		count("children of a busy agent", e.parent != "" && e.begins() && len(busy) == w.concurrency)
		switch e.kind {
		case started:
			busy[e.runsIn] = true
		case ended:
			delete(busy, e.lane)
		}
	}
	w.eachLeg(func(command logged, taken map[uint32]bool, suspended int) {
		count("legs that took the last room", command.woken != nil && len(taken)+1 == w.concurrency)
		count("legs in the room of suspended turns", len(taken)+suspended >= w.concurrency)
	})
	delayed := map[string]bool{}
	for _, r := range w.requests {
		delayed[r.input] = delayed[r.input] || r.startAt > r.ret
	}
	for _, turn := range w.ran() {
		count("turns that changed runner", turn.claims > turn.suspensions+1)
		count("delayed starts", delayed[turn.input])
	}
}

func (w waiter) countCall(count counter, c *storedCall) {
	count("payments between two waits", c.payment != "" && c.intended && c.turn.suspensions > 1)
	count("remote tasks heard", c.remote && slices.Contains(c.results, signed(c.input)))
	count("remote tasks with an unknown outcome", c.remote && c.isUnknown())
	if c.wake == nil {
		return
	}
	suspension, cause := c.waits[0], c.wake.woken.cause
	count("children beside another", !c.remote && len(suspension.wait.children) > 1)
	count("signals timed out", suspension.wait.kind == api.WaitSignal && cause == byTime)
	count("signals that came early", cause == bySignal && c.wake.woken.answers[c.id] < suspension.position)
	count("signals that came late", cause == bySignal && c.wake.woken.answers[c.id] > suspension.position)
}

func (w waiter) countRequests(count counter) {
	for _, sent := range w.outcomes(sendSignal) {
		first := slices.Index(sent, http.StatusAccepted)
		count("signals repeated under a key", first >= 0 && first < len(sent)-1)
	}
	for _, r := range w.requests {
		count("approvals refused as too late", r.verb == approve && r.status == http.StatusBadRequest)
		count("writes in doubt", r.status == 0 || r.status == http.StatusBadGateway)
	}
}

func (w waiter) countTicks(count counter) {
	for _, table := range w.timetables {
		last := 0
		for _, e := range w.ticksOf(table.ID) {
			count("ticks started", e.kind != skipped)
			count("ticks skipped", e.kind == skipped)
			count("ticks caught up", e.at-e.tick >= missedAfter)
			for last++; last < table.number(e.tick); last++ {
				count("ticks left out as missed", true)
			}
		}
	}
}
