//go:build conformance

package conformance

import (
	"syscall"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func drain(r *rig) {
	a := r.worker("a", oneAtATime)
	mission := r.startCharge()
	a.Signal(syscall.SIGTERM)
	r.worker("b")
	// This also gives a the time to hear the signal.
	r.completed(r.start(r.noted("next")))
	r.open("go")
	r.same("the exit code", a.Wait(), 0)
	r.same("the text", r.shown(r.completed(mission)), "one two three")
	r.ranOn("charge", "a")
	r.ranOn("mail", "b")
}

func drainTimeout(r *rig) {
	a := r.worker("a", "CONFORMANCE_DRAIN=1")
	mission := r.startCharge()
	a.Stop()
	r.worker("b")
	r.fails(mission, "OutcomeUnknown", "charge")
	r.ranOn("charge", "a")
}

func secondSignal(r *rig) {
	a := r.worker("a")
	r.startCharge()
	began := time.Now()
	// Signals that come together count as one.
	go func() {
		for ; r.Context().Err() == nil; time.Sleep(200 * time.Millisecond) {
			a.Signal(syscall.SIGTERM)
		}
	}()
	if a.Wait(); time.Since(began) > 30*time.Second {
		r.Error("the worker waited for its drain timeout")
	}
}

func cancel(r *rig) {
	r.worker("a", oneAtATime)
	mission := r.start(try(r.noted("charge", r.gate("never"))), r.noted("mail").idempotent())
	r.awaitNote("charge")
	r.Cancel(mission)
	r.same("the status", r.Finish(mission).Status, api.Canceled)
	r.returns(r.start(value("free")), "free")
	r.ranOn("mail")
}

func noWorker(r *rig) {
	mission := r.start(value("served"))
	r.same("the pool that it waits for", r.suspended(mission, api.WaitWorker).Waiting.Name, r.pool)
	r.worker("a")
	r.same("what it waits for in the end", r.returns(mission, "served").Waiting, nil)
}

func revokedToken(r *rig) {
	a := r.worker("a")
	r.completed(r.start(value("served")))
	if revoked := r.CLI("worker", "token", "revoke", r.token.ID); revoked.Code != 0 {
		r.Fatalf("revoke: %+v", revoked)
	}
	r.refused(a)
}

func wrongPool(r *rig) {
	r.start(r.noted("charge"))
	r.refused(r.worker("a", "CONFORMANCE_POOL=another"))
	r.ranOn("charge")
}

func (r *rig) refused(worker *harness.Process) {
	r.Helper()
	if worker.Wait() == 0 {
		r.Error("the worker exited with 0")
	}
	r.mentions(worker.Output(), "token")
}
