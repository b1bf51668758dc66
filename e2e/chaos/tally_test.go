//go:build chaos

package chaos

import (
	"fmt"
	"maps"
	"net/http"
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
		"faults": len(h.faults), "unsafe effects": len(h.effects),
		"reads": reads.all, "reads checked": reads.all - reads.exempt, "reads exempt": reads.exempt, "agents with a stale read": reads.staleAgents,
	}
	for _, f := range h.faults {
		t["faults: "+f.role]++
		t.count("faults: nats leaders", len(f.led) > 0)
	}
	for _, a := range h.agents {
		t["missions"] += len(a.missions)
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

// shortfalls keeps a run from passing because too little happened in it.
func (t tally) shortfalls(missions, faults int) (found findings) {
	for name, least := range map[string]int{
		"missions": missions, "faults": faults, "faults: nats leaders": 1,
		"turns completed": missions / 2, "turns canceled": missions / 100, "turns that follow up": missions / 20,
		"turns that changed runner": 1, "writes in doubt": 1, "requests refused as busy": missions / 10,
		"reads checked": max(t["reads"]/2, missions), "streams resumed": missions / 10, "unsafe effects": missions / 10,
		"webhooks delivered": missions / 10, "webhooks given up": 1,
		// A kill seldom lands in one, so only a long run can be held to it.
		"unsafe steps cut short": faults / 100,
	} {
		if t[name] < least {
			found.add("%s: %d, and at least %d are needed", name, t[name], least)
		}
	}
	return found
}

func (t tally) String() string {
	var table strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&table, "\n%8d  %s", t[name], name)
	}
	return table.String()
}
