//go:build conformance

package conformance

import (
	"fmt"
	"syscall"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// killed has each scene begin on a worker that then gets kill -9.
func killed(r *rig) {
	crash := func(r *rig, note string) {
		r.awaitNote(note)
		r.intermission()
		r.open("go")
	}
	a := r.worker("a")
	r.play(func() { a.Kill(); r.worker("b") }, map[string]func(*rig){
		"InAStep": func(r *rig) {
			mission := r.start(r.noted("look"), r.noted("charge", r.gate("go")).retries(3), r.noted("mail"))
			crash(r, "charge")
			r.fails(mission, "OutcomeUnknown", "charge")
			r.ranOn("look", "a")
			r.ranOn("charge", "a")
			r.ranOn("mail")
		},
		"OutcomeUnknownIsCaughtAndReplayed": func(r *rig) {
			mission := r.start(collect(try(r.noted("charge", r.gate("go"))), r.noted("check"), signal("go")))
			crash(r, "charge")
			r.send(r.suspended(mission, api.WaitSignal), "go", nil)
			r.same("the error", decode[[3]caught](r, r.completed(mission).Result)[0].Error, "OutcomeUnknown")
			r.ranOn("charge", "a")
			r.ranOn("check", "b")
		},
		"InAnIdempotentStep": func(r *rig) {
			mission := r.start(settled, text("Well: "), r.noted("model", text("draft"), r.gate("go"), value("ok")).idempotent())
			for stream := r.Events(mission, 0); harness.Fold(r.T, stream.Frames) != "Well: draft"; {
				stream.Until(api.FrameText)
			}
			crash(r, "model")
			r.same("the text", r.shown(r.returns(mission, "ok")), "Well: draft")
			if r.ranOn("model", "a", "b"); !r.Failed() {
				r.same("the second key", r.notes("model")[1].Key, r.notes("model")[0].Key)
			}
		},
		"BetweenSteps": func(r *rig) {
			mission := r.start(text("one "), collect(r.noted("charge", value(7)), text("two "), r.note("between"), r.gate("go"), r.noted("mail", value(8))), text("three"))
			crash(r, "between")
			r.same("the text", r.shown(r.completed(mission)), "one two three")
			r.ranOn("charge", "a")
			r.ranOn("mail", "b")
		},
		"InConcurrentSteps": func(r *rig) {
			mission := r.start(settled, all(
				[]op{try(r.noted("charge", r.gate("go")))},
				[]op{r.noted("look", r.gate("go"), value("found")).idempotent()},
				[]op{r.noted("mail"), r.note("mailed"), value("sent")},
			))
			r.awaitNote("charge")
			r.awaitNote("look")
			crash(r, "mailed")
			r.mentions(r.completed(mission).Result, "OutcomeUnknown", "found", "sent")
			r.ranOn("charge", "a")
			r.ranOn("look", "a", "b")
			r.ranOn("mail", "a")
		},
	})
}

// diesAfterAStep leaves the worker no time to store a result that the function has seen already.
func diesAfterAStep(r *rig) {
	a := r.worker("a")
	mission := r.start(collect(r.noted("charge", value(7)), op{Op: "version", Old: []op{{Op: "die"}}}, r.noted("mail", value(8))))
	a.Wait()
	r.worker("b", "CONFORMANCE_VERSION=new")
	r.returns(mission, []any{7, nil, 8})
	r.ranOn("charge", "a")
	r.ranOn("mail", "b")
}

// frozen wakes a worker whose turn has gone to another.
func frozen(r *rig) {
	a := r.worker("a", oneAtATime)
	mission := r.start(try(r.noted("charge", r.gate("go"), text("late"))), r.noted("mail", value("sent")).idempotent())
	r.awaitNote("charge")
	a.Signal(syscall.SIGSTOP)
	b := r.worker("b")
	r.returns(mission, "sent")
	b.Stop()
	r.open("go")
	a.Signal(syscall.SIGCONT)
	r.completed(r.start(r.noted("next")))
	r.ranOn("next", "a")
	r.ranOn("charge", "a")
	r.ranOn("mail", "b")
	r.same("the text", r.shown(mission), "")
}

func blocking(r *rig) {
	r.worker("a")
	mission := r.start(r.noted("crunch", op{Op: "block", Seconds: (pastLease + time.Second).Seconds()}, value("done")))
	r.awaitNote("crunch")
	r.worker("b")
	r.returns(mission, "done")
	r.ranOn("crunch", "a")
}

// gatewayKilled leaves the worker in a step to find the second of its gateways, while another worker stands by at that.
func gatewayKilled(r *rig) {
	deployment := harness.Deploy(r.T, 1, "")
	first, second := deployment.Gateway(), deployment.Gateway()
	deployment.Runner()
	r = newRig(r.T, r.program, second.Client)
	r.worker("a", "HOUSTON_URL="+first.URL+","+second.URL)
	mission := r.startCharge()
	r.worker("b")
	first.Kill()
	time.Sleep(pastLease)
	r.open("go")
	r.chargedOnce(mission)
}

// serverKilled ends a step while nothing of houston runs.
func serverKilled(r *rig) {
	server := harness.Serve(r.T, "")
	r = newRig(r.T, r.program, server.Client)
	r.worker("a")
	mission := r.startCharge()
	r.worker("b")
	server.Kill()
	r.open("go")
	time.Sleep(pastLease)
	server.Restart()
	r.chargedOnce(mission)
}

// serverKilledUnderLoad cuts requests that carry many turns' writes, and groups on their way to the disk.
func serverKilledUnderLoad(r *rig) {
	const missions, steps, kills = 24, 30, 2
	server := harness.Serve(r.T, "")
	r = newRig(r.T, r.program, server.Client)
	ops, want := []op{step("begin", r.gate("go"))}, ""
	for i := range steps {
		ops, want = append(ops, r.noted(fmt.Sprint("step", i), text(fmt.Sprint(i, ",")))), want+fmt.Sprint(i, ",")
	}
	var started []api.Mission
	for range missions {
		started = append(started, r.start(ops...))
	}
	r.worker("a")
	r.open("go")
	for kill := range kills {
		r.awaitNote(fmt.Sprint("step", 2+kill*steps/kills))
		server.Restart()
	}
	for _, mission := range started {
		r.same("the text", r.shown(r.completed(mission)), want)
	}
	keys := map[string]bool{}
	for _, made := range r.allNotes() {
		keys[made.Key] = true
	}
	r.same("the numbers of runs and of steps", []int{len(r.allNotes()), len(keys)}, []int{missions * steps, missions * steps})
}

func (r *rig) startCharge() api.Mission {
	mission := r.start(text("one "), r.noted("charge", r.gate("go"), text("two ")), r.noted("mail"), text("three"))
	r.awaitNote("charge")
	return mission
}

func (r *rig) chargedOnce(mission api.Mission) {
	r.Helper()
	r.same("the text", r.shown(r.completed(mission)), "one two three")
	r.ranOn("charge", "a")
	r.ranOn("mail", "a")
}
