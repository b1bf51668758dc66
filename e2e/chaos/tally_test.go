//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
)

// tally counts what a run did, by name.
type tally map[string]int

func (t tally) count(name string, happened bool) {
	if happened {
		t[name]++
	}
}

func tallyOf(h *history, reads readCounts) tally {
	t := tally{
		"faults": len(h.faults) + len(h.jumps), "unsafe effects": len(h.effects),
		"reads": reads.all, "reads held to the moment": reads.all - reads.lenient, "reads allowed to be 2 s old": reads.lenient, "agents with a stale read": reads.staleAgents,
	}
	for _, f := range h.faults {
		t["faults: "+f.role]++
		t.count("workers: faults: "+string(f.kind), f.role == "worker")
		t.count("faults: nats leaders", len(f.led) > 0)
	}
	t.countWaits(h)
	t.countPool(h)
	t.countJumps(h)
	t.countUpgrade(h)
	if h.office != nil {
		t.countOffice(h.office)
	}
	for _, s := range h.schedules() {
		if s.queues {
			t.countQueue(h, s)
		}
	}
	for _, a := range h.agents {
		// Queues have figures of their own, and do not make up for a lack of these.
		if t["missions"] += len(a.missions); a.queues {
			continue
		}
		for _, turn := range a.turns() {
			t["turns"]++
			t["turns "+string(turn.status())]++
			t.count("turns that follow up", turn.number > 1)
			t.count("turns that changed runner", turn.claims > 1)
			t.count("unsafe steps cut short", strings.Contains(turn.cause, "outcome is unknown"))
			t.count("webhooks delivered", turn.delivered)
			t.count("webhooks given up", turn.lastError != "")
		}
		for _, r := range a.requests {
			t["requests"]++
			t.count("requests refused as busy", r.code == api.CodeAgentBusy)
			t.count("requests with a 503", r.status == http.StatusServiceUnavailable)
			t.count("writes in doubt", r.verb != readMission && (r.status == 0 || r.status == http.StatusBadGateway))
		}
		for _, w := range a.watches {
			t["streams"]++
			t.count("streams resumed", w.connections > 1)
		}
	}
	return t
}

// queueWork is what must have happened in a run, on one agent with queues or another.
var queueWork = []string{
	"missions", "turns that waited", "turns that changed runner", "turns in a named scope", "turns in their conversation's scope", "turns in a shared scope",
	"turns that took the last room", "turns that passed a busy scope", "turns that passed an older entry from the front", "turns interrupted",
	"turns seen at work beside another", "programs that found an earlier note", "models that found an earlier note",
	"steers read by a model", "steers that became a program's turn", "messages behind their own turn",
	"missions canceled while queued", "messages withdrawn with their turn", "webhooks of turns that never ran",
	"concurrency raised while turns ran", "concurrency lowered while turns ran", "entries taken while paused",
	"requests refused as busy", "writes in doubt", "reads of a queued mission", "streams resumed",
}

func (t tally) countQueue(h *history, s schedule) {
	count := func(name string, happened bool) { t.count("queues: "+name, happened) }
	t["queues: missions"] += len(s.missions)
	for _, turn := range s.agentHistory.turns() {
		t["queues: steers read by a model"] += len(turn.steers)
		count("turns "+string(turn.status()), true)
		count("turns that changed runner", turn.claims > 1)
		count("turns interrupted", turn.interrupted)
		count("missions canceled while queued", !turn.ran() && turn.canceled())
		count("messages withdrawn with their turn", turn.ran() && len(turn.withdrawn) > 0)
		count("webhooks of turns that never ran", !turn.ran() && turn.delivered)
	}
	turns := s.witnessed(h)
	seen := atWork(turns)
	for _, w := range turns {
		count("turns that waited", w.entry != 0)
		count("turns in a shared scope", s.shared)
		count("turns in a named scope", !s.shared && s.asked[w.input].scope != "")
		count("turns in their conversation's scope", !s.shared && w.number == 1 && s.asked[w.input].scope == "")
		count("turns that took the last room", s.limit(w.storedTurn) > 1 && len(s.runningAt(w.start))+1 == s.limit(w.storedTurn))
		count("turns seen at work beside another", len(w.beside(seen)) > 0)
		noted := len(w.sightings) > 0 && w.number == 1 && len(w.sightings[0].notes) > 0
		count("programs that found an earlier note", noted && s.kind == notingAgent)
		count("models that found an earlier note", noted && s.kind == modelAgent)
		if own := s.entryAt[w.entry]; own != nil {
			passed := slices.ContainsFunc(s.queue.near(w.start, own.position-1), func(e *storedEntry) bool { return e.left > w.start })
			count("turns that passed a busy scope", passed && !own.front)
			count("turns that passed an older entry from the front", passed && own.front)
			count("steers that became a program's turn", own.steers != 0 && s.kind == notingAgent)
			count("steers that became a model's turn", own.steers != 0 && s.kind == modelAgent)
		}
	}
	paused := false
	for _, e := range s.log {
		switch e.kind {
		case queueSet:
			paused = e.paused
		case queued:
			count("entries taken while paused", paused)
			count("messages behind their own turn", !e.front && slices.ContainsFunc(s.runningAt(e.position), func(turn *storedTurn) bool { return turn.mission == e.mission }))
		}
	}
	concurrency, next := s.concurrency, 0
	for _, r := range s.requests {
		if r.status == http.StatusNoContent || (r.verb == readMission && r.status == http.StatusOK) {
			stale := h.asOf(s.partition, r) < r.call
			t["reads"]++
			t.count("reads held to the moment", !stale)
			t.count("reads allowed to be 2 s old", stale)
		}
		count("requests refused as busy", r.code == api.CodeAgentBusy)
		count("writes in doubt", r.verb == startTurn && (r.status == 0 || r.status == http.StatusBadGateway))
		count("reads of a queued mission", r.verb == readMission && r.answer.status == api.Queued)
		if r.verb == setConcurrency && r.status == http.StatusOK {
			for next < len(s.log) && s.jumps.earliest(s.log[next].at) <= r.ret {
				next++
			}
			ran := next < len(s.log) && len(s.runningAt(s.log[next].position)) > 0
			count("concurrency raised while turns ran", ran && r.concurrency > concurrency)
			count("concurrency lowered while turns ran", ran && r.concurrency < concurrency)
			concurrency = r.concurrency
		}
	}
	for _, w := range s.watches {
		count("streams resumed", w.connections > 1)
	}
}

// shortfalls keeps a run from passing because too little happened in it.
func (t tally) shortfalls(missions, faults int) (found findings) {
	for name, least := range map[string]int{
		"missions": missions, "faults": faults, "faults: nats leaders": 1, "faults: worker": 1,
		"turns completed": missions / 2, "turns canceled": missions / 100, "turns that follow up": missions / 20,
		"turns that changed runner": 1, "writes in doubt": 1, "requests refused as busy": missions / 10,
		"reads held to the moment": max(t["reads"]/2, missions), "streams resumed": missions / 10, "unsafe effects": missions / 10,
		"webhooks delivered": missions / 10, "webhooks given up": 1,
		// A kill seldom lands in one, so only a long run can be held to it.
		"unsafe steps cut short": faults / 100,
	} {
		if t[name] < least {
			found.add("%s: %d, and at least %d are needed", name, t[name], least)
		}
	}
	groups := map[string][]string{"queues: ": queueWork, "waits: ": waitWork, "workers: ": t.poolFloors()}
	if hasOffice() {
		groups["office: "] = officeWork
	}
	if *upgradeFlag {
		groups["upgrade: "] = upgradeWork
	}
	if t["clocks: jumps back"] > 0 {
		groups["clocks: "] = []string{"jumps forward", "events over 10 s older than the one before"}
	}
	for group, names := range groups {
		for _, name := range names {
			if t[group+name] == 0 {
				found.add("%s%s: there were none", group, name)
			}
		}
	}
	if faultKind(*onlyFlag) == clockJump {
		return slices.DeleteFunc(found, needsAFailure.MatchString)
	}
	return found
}

// needsAFailure matches what jumps of clocks do not cause.
var needsAFailure = regexp.MustCompile(`^faults: (nats|worker)|changed (runner|worker)|in doubt|cut short|outlasted`)

func (t tally) String() string {
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&table, "\n%8d  %s", t[name], name)
	}
	return table.String()
}
