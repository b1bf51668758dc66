//go:build chaos

package chaos

import (
	"slices"

	"github.com/houston/houston/pkg/api"
)

// poolWork is what must have happened in a run, on one agent of the pool or another.
var poolWork = []string{
	"runs completed", "runs canceled on a worker", "runs interrupted", "runs that changed worker",
	"payments", "concurrent steps", "files read back", "steers read", "approvals given", "questions answered", "children heard",
	"wakes by time", "wakes by signal", "wakes by steer",
}

// workerFaultWork is what a fault of workers must have caused, in a run that has that kind.
var workerFaultWork = map[faultKind][]string{
	kill: lossWork, pause: lossWork, cut: lossWork,
	blackout: append([]string{"waits for a worker"}, lossWork...),
}

var lossWork = []string{"sessions lost", "payments cut short", "idempotent steps run again", "texts taken back"}

func (t tally) countPool(h *history) {
	count := func(name string, happened bool) { t.count("workers: "+name, happened) }
	workers := map[string][]string{}
	for _, d := range h.deeds {
		count("payments", d.Step == payStep)
		count("concurrent steps", d.Concurrent)
		workers[d.Input] = append(workers[d.Input], d.Worker)
	}
	for _, deeds := range h.deedsByKey() {
		count("idempotent steps run again", deeds[0].Step == thinkStep && len(deeds) > 1)
	}
	for _, run := range h.poolRuns() {
		count("runs", true)
		count("runs completed", run.completed())
		count("runs failed", run.last().status() == api.Failed)
		count("runs interrupted", run.last().interrupted)
		count("runs that changed worker", len(slices.Compact(workers[run.input])) > 1)
		count("approvals given", len(run.turns) > 1 && run.last().answers)
		count("questions answered", len(run.turns) > 1 && !run.last().answers)
		for _, step := range run.steps {
			count("payments cut short", step.isUnknown())
		}
	}
	for _, a := range h.pooled {
		a.countSessions(count)
		for _, m := range a.missions {
			for _, f := range m.replay {
				count("texts taken back", f.Type == api.FrameSync)
			}
		}
	}
}

func (a *agentHistory) countSessions(count counter) {
	// These are by mission. moved says that a runner has claimed the turn since the session's last event.
	session, moved := map[string]string{}, map[string]bool{}
	for _, e := range a.log {
		switch e.kind {
		case started:
			if e.woken != nil {
				count("wakes by "+e.woken.cause, true)
			}
		case claimed:
			moved[e.mission] = true
		case dismissed:
			count("sessions lost", e.lost)
			count("sessions released", !e.lost)
		case ended:
			count("runs canceled on a worker", e.status == api.Canceled && !e.interrupted && session[e.mission] != "")
		}
		count("steers read", e.kind == steered)
		count("waits for a worker", e.kind == awaitsWorker)
		count("files read back", e.kind == toolEnded && e.tool == "turn.files.read" && e.failure == "")
		count("children heard", e.kind == toolEnded && e.tool == "delegate" && e.failure == "")
		if e.kind == dismissed || e.kind == ended {
			delete(session, e.mission)
		} else if e.session != "" {
			count("sessions that outlasted their runner", moved[e.mission] && session[e.mission] == e.session)
			session[e.mission], moved[e.mission] = e.session, false
		}
	}
}

// poolFloors names what must have happened, given the faults that were dealt.
func (t tally) poolFloors() []string {
	names := slices.Clone(poolWork)
	for kind, work := range workerFaultWork {
		if t["workers: faults: "+string(kind)] > 0 {
			names = append(names, work...)
		}
	}
	// With blackouts alone, the pool is dead again before the runners are back.
	if t["workers: faults: "+string(blackout)] < t["faults: worker"] {
		names = append(names, "sessions that outlasted their runner")
	}
	// A drain stores nothing while NATS is out, so only a run with several can be held to it.
	if t["workers: faults: "+string(terminate)] >= 4 {
		names = append(names, "sessions released")
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
