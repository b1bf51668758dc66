package runner

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

type claim struct {
	partition int
	lease     events.Lease
}

// handle sees one delivery of a command through. Whenever it returns without settling the job,
// the command is delivered again after a lease, which is how every failure here is recovered.
func (r *runner) handle(job eventlog.Job) {
	agent, _, _ := events.ParseSubject(job.Subject)
	command, err := r.log.Decode(r.work, job.Message)
	if err != nil {
		return
	}
	if command.Event.GetStarted() == nil {
		job.Done()
		return
	}
	t := newTurn(r, agent, command)
	defer t.endAtLoss()()
	// On a first delivery the claim's guard alone shows that nothing followed the command.
	if (job.Deliveries > 1 && !r.mayTakeOver(job, t)) || !r.logIsWhole(job, t) {
		return
	}

	var next events.Command = events.Claim{Start: command.Position, Seq: t.state.Turn.Seq, RunnerID: r.id}
	runtime, lacking := r.catalog.runtimeFor(command.Event.GetStarted())
	switch {
	case r.isDraining():
		job.Later(0)
		return
	case lacking == nil || command.Unreadable:
	default: // The line has waited in vain for a runner that has it.
		next = events.End{Lease: events.Lease{Start: command.Position}, Status: eventsv1.Status_STATUS_FAILED, Error: lacking.Error()}
	}

	// Listen first, so that nobody finds the claim in the log and no one to answer for it.
	questions := make(chan *nats.Msg, 16)
	subscription, err := r.log.Conn().ChanSubscribe(holder.Subject(agent, command.Position), questions)
	if err != nil {
		return
	}
	defer func() { _ = subscription.Unsubscribe() }()

	displaced := t.state.Turn.Holder
	stored, err := r.log.Commit(r.work, agent, &t.state, next)
	switch {
	case errors.Is(err, events.ErrEnded), err == nil && stored.Event.GetEnded() != nil:
		job.Done()
	case err == nil:
		t.lease = events.Lease{Start: command.Position, Attempt: stored.Event.GetAttempt()}
		t.reportClaim(displaced)
		r.held.Store(claim{agent.Partition, t.lease}, nil)
		defer r.held.Delete(claim{agent.Partition, t.lease})
		t.hold(job, runtime, questions)
	}
}

// mayTakeOver reads what became of a turn whose command was delivered before, and reports
// whether it is still running with nobody to run it.
func (r *runner) mayTakeOver(job eventlog.Job, t *turn) bool {
	if err := r.log.CatchUp(r.work, t.agent, &t.state, t.recall); err != nil {
		return false
	}
	running := t.state.Turn
	if running.Start != job.Position {
		job.Done()
		return false
	}
	if running.Holder == "" {
		return true
	}
	lease := events.Lease{Start: running.Start, Attempt: running.Attempt}
	alive, err := holder.Alive(r.work, r.log.Conn(), t.agent, lease)
	// An overloaded runner can miss its own answer, and must not take a turn from itself.
	if _, own := r.held.Load(claim{t.agent.Partition, lease}); own || alive || err != nil {
		return false
	}
	// The holder may only be reconnecting.
	if unsettled := r.lease - time.Since(*r.disturbed.Load()); unsettled > 0 {
		job.Later(unsettled)
		return false
	}
	return true
}

func (r *runner) isDraining() bool {
	select {
	case <-r.draining:
		return true
	default:
		return false
	}
}
