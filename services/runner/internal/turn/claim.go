// Package turn takes one turn from its command to its ending: it claims it or takes it over, holds
// it while a runtime works, and stores what that runtime writes.
package turn

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// Runner is what the turns of one runner share.
type Runner struct {
	ID     string
	Log    *store.Log
	Poster *books.Poster
	// RuntimeFor fails with what this runner lacks for a turn.
	RuntimeFor func(*eventsv1.Started) (runtimes.Runtime, error)
	// LacksWorker reports whether a turn of an organization runs on a pool of which no worker is up.
	LacksWorker func(org string, _ *eventsv1.Started) bool
	// Lease is how long a holder may be silent before others ask whether it lives.
	Lease time.Duration
	// ShareFor is how long an event that nothing waits for may wait for others to share its message.
	ShareFor time.Duration
	// MaxHistory bounds, in bytes, the earlier turns that one turn holds in memory.
	MaxHistory int
	Memory     Memory

	// Shutdown has three stages: Draining closes, then Work ends with [ErrShutdown], then Life ends.
	Draining   <-chan struct{}
	Work, Life context.Context

	disturbed atomic.Pointer[time.Time]
}

// Disturb notes something that makes live runners look dead, or brings their jobs before their leases end.
func (r *Runner) Disturb() { r.disturbed.Store(new(time.Now())) }

// unsettled is how much longer a holder's silence may be due to the last disturbance.
func (r *Runner) unsettled() time.Duration {
	if disturbed := r.disturbed.Load(); disturbed != nil {
		return r.Lease - time.Since(*disturbed)
	}
	return 0
}

// Handle sees one delivery of a command through. Whenever it lets the job lapse, the command is
// delivered again after a lease, which is how every failure here is recovered.
func (r *Runner) Handle(job jobs.Job) jobs.Answer {
	agent, _, _ := events.ParseSubject(job.Subject)
	log := r.Log.Agent(agent)
	if job.Record == nil {
		decoded, err := agentlog.Decode(r.Work, log.Blobs, job.Message)
		if err != nil {
			return jobs.Lapse
		}
		job.Record = &decoded
	}
	command := *job.Record
	if command.Event.GetStarted() == nil {
		return jobs.Done
	}
	t := &turn{runner: r, log: log, command: command, started: command.Event.GetStarted(), state: log.FromCommand(command)}
	t.files = log.Files(command.Event.GetStarted().GetMission().GetScopeKey())
	defer t.endAtLoss()()
	unfit := t.readEarlierLegs(r.Work)
	if _, broken := errors.AsType[brokenTurnError](unfit); unfit != nil && !broken {
		return jobs.Lapse
	}
	// On a first delivery the claim's guard alone shows that nothing followed the command.
	if job.Deliveries > 1 {
		if answer := t.checkHolder(); answer != proceed {
			return answer
		}
	}
	if answer := t.checkLosses(); answer != proceed {
		return answer
	}

	var next events.Command = events.Claim{Start: command.Position, Seq: t.state.Turn.Seq, RunnerID: r.ID}
	runtime, lacking := r.RuntimeFor(command.Event.GetStarted())
	select {
	case <-r.Draining:
		return jobs.Later(0)
	default:
	}
	// It has said that it waits, and goes back in line for as long as that takes.
	if running := t.state.Turn; unfit == nil && running.Attempt > 0 && running.Holder == "" && r.LacksWorker(agent.Org, t.started) {
		return jobs.Later(0)
	}
	// The line has waited in vain for a runner that has what this one lacks.
	if unfit = cmp.Or(unfit, lacking); unfit != nil && !command.Unreadable {
		next = events.End{Lease: events.Lease{Start: command.Position}, Status: eventsv1.Status_STATUS_FAILED, Error: unfit.Error()}
	}

	// Listen first, so that nobody finds the claim in the log and no one to answer for it.
	questions := make(chan *nats.Msg, 16)
	stopListening, err := holder.Listen(r.Log.Conn, agent, command.Position, questions)
	if err != nil {
		return jobs.Lapse
	}
	defer stopListening()

	if claim, fit := next.(events.Claim); fit && t.mayClaimLate(job, runtime) {
		t.lease, t.unstored = events.Lease{Start: command.Position, Attempt: 1}, unstored{commands: events.Together{claim}, claimed: &job}
		t.reportClaim("")
		answer := t.hold(job, attaching{runtime, t}, questions)
		if answer == jobs.Lapse && t.claimFailed {
			return jobs.Later(0) // As below.
		}
		return answer
	}
	displaced := t.state.Turn.Holder
	stored, err := t.state.Commit(r.Work, next)
	switch {
	case errors.Is(err, events.ErrEnded) || stored.Event.GetEnded() != nil:
		return jobs.Done
	case job.Deliveries == 1 && errors.Is(err, events.ErrFenced):
		return jobs.Later(0) // NATS forgot an earlier delivery in a crash. The next one asks after the holder.
	case err != nil || !t.commandStands(job, stored.Position):
		return jobs.Lapse
	}
	t.lease = events.Lease{Start: command.Position, Attempt: stored.Event.GetAttempt()}
	t.reportClaim(displaced)
	return t.hold(job, attaching{runtime, t}, questions)
}

// proceed is no answer yet: the turn is to be claimed.
const proceed jobs.Answer = "proceed"

// checkHolder reads what became of a turn whose command was delivered before. It says to proceed
// if the turn is still running with nobody to run it.
func (t *turn) checkHolder() jobs.Answer {
	r := t.runner
	if err := t.state.CatchUp(r.Work, t.recall); err != nil {
		return jobs.Lapse
	}
	running := t.state.Turn
	if running.Start != t.command.Position {
		return jobs.Done
	} else if running.Holder == "" {
		return proceed
	}
	alive, err := holder.Alive(r.Work, r.Log.Conn, t.log.Agent, events.Lease{Start: running.Start, Attempt: running.Attempt})
	if alive || err != nil {
		return jobs.Lapse
	}
	// The holder may only be reconnecting or slow, unless it was seen to die.
	unsettled := r.unsettled()
	if unsettled <= 0 || (holder.Dead(r.Work, r.Log.Conn, running.Holder) && holder.Absent(r.Work, r.Log.Conn, t.log.Agent, running.Start)) {
		return proceed
	}
	return jobs.Later(unsettled)
}
