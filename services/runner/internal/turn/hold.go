package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// unconfirmedLeases is how long work goes on while the log cannot confirm the claim: 32 s.
// It outlasts an election, and bounds how long a cut-off runner overlaps its successor.
const unconfirmedLeases = 8

// The causes, beside the rules' refusals, for which a turn's work is stopped.
var (
	ErrShutdown    = errors.New("the runner is shutting down")
	ErrUnconfirmed = errors.New("the runner cannot confirm that it still holds the turn")
)

type canceledError struct{ holder.Question }

func (canceledError) Error() string { return "the mission was canceled" }

// hold runs a claimed turn to its end. The work has a goroutine of its own, so that however long
// a step takes, this one answers for the claim and watches the fence.
func (t *turn) hold(job jobs.Job, runtime runtimes.Runtime, questions <-chan *nats.Msg) jobs.Answer {
	work, done := t.observe(t.runner.Work)
	defer done()
	t.ctx, t.stop = context.WithCancelCause(work)
	defer t.stop(nil)
	defer context.AfterFunc(t.life, func() { t.stop(context.Cause(t.life)) })()
	t.confirm()
	t.writing.Lock()
	t.storeSoon() // A late claim.
	t.writing.Unlock()
	finished := make(chan error, 1)
	go func() { finished <- t.finish(t.run(runtime)) }()

	beat := time.NewTicker(t.runner.Lease / 4)
	defer beat.Stop()
	var cancels []*nats.Msg
	hear := func(msg *nats.Msg, working bool) {
		var question holder.Question
		switch err := json.Unmarshal(msg.Data, &question); {
		case err != nil:
		case question.CancelID != "":
			t.stop(canceledError{question})
			cancels = append(cancels, msg)
		case question.Steers != nil:
			t.steers.hear(question.Steers)
			_ = msg.Respond(nil)
		case working && (question.Attempt == 0 || question.Attempt == t.lease.Attempt):
			_ = msg.Respond([]byte(holder.Yes))
		}
	}
	for {
		select {
		case <-beat.C:
			if errors.Is(context.Cause(t.ctx), events.ErrFenced) {
				job.LetGo() // However long the work takes to stop, the successor's death must bring the job back.
			} else {
				t.watchFence()
			}
		case msg := <-questions:
			hear(msg, true)
		case err := <-finished:
			for len(questions) > 0 {
				hear(<-questions, false)
			}
			for _, msg := range cancels {
				_ = msg.Respond(nil) // The asker reads the outcome from the log.
			}
			ended := err == nil || errors.Is(err, events.ErrEnded)
			if t.afterwards != nil {
				t.afterwards(ended)
			}
			switch {
			case ended:
				return jobs.Done
			case errors.Is(err, runtimes.ErrHandOver):
				return jobs.Later(0)
			}
			// The command is another's now, and an ack would take away its recovery.
			slog.Warn("lost a turn", "mission", t.command.Event.GetMissionId(), "error", err)
			return jobs.Lapse
		}
	}
}

// watchFence stops work that the guard cannot, since a quiet turn appends nothing.
func (t *turn) watchFence() {
	quiet := time.Since(*t.confirmed.Load())
	if t.returned.Load() || quiet < t.runner.Lease/4 {
		return
	}
	if quiet > unconfirmedLeases*t.runner.Lease {
		t.stop(ErrUnconfirmed)
	}
	if !t.writing.TryLock() {
		return
	}
	go func() {
		defer t.writing.Unlock()
		t.checkFence()
	}()
}

// checkFence, with writing held, stops the work if the lease is no longer good. It reports whether the log answered.
func (t *turn) checkFence() bool {
	if t.storeUnstored() != nil || t.state.CatchUp(t.ctx, nil) != nil {
		return false
	}
	t.confirm()
	if err := t.state.Holds(t.lease); err != nil {
		t.stop(err)
	} else if t.state.Turn.Damage != 0 {
		t.stop(errors.New(events.UnreadableAt(t.state.Turn.Damage)))
	}
	return true
}

func (t *turn) confirm() { t.confirmed.Store(new(time.Now())) }

// run does the work and checks its result. It keeps a runtime's panic from taking the runner's other turns with it.
func (t *turn) run(runtime runtimes.Runtime) (outcome runtimes.Outcome, output json.RawMessage, err error) {
	defer func() {
		t.returned.Store(true)
		if panicked := recover(); panicked != nil {
			slog.Error("a runtime panicked", "mission", t.command.Event.GetMissionId(), "panic", describePanic(panicked), "stack", string(debug.Stack()))
			err = errors.New("the runtime crashed; the runner's log has the details")
		}
	}()
	if outcome, err = runtime.Run(t.ctx, t); err == nil && len(outcome.Result) > runtimes.MaxOutput {
		err = runtimes.ErrTooMuchOutput
	} else if err == nil {
		outcome.Result = validText(outcome.Result)
		output, err = outcome.Output(t.started)
	}
	return outcome, output, err
}

// finish stores how the work ended. It returns nil if it ended or suspended the turn, ErrHandOver if it
// released it, and otherwise why it could do neither.
func (t *turn) finish(outcome runtimes.Outcome, output json.RawMessage, failure error) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	commit := func(command events.Command) error {
		record, err := t.commitLast(command)
		t.reportFinish(record.Event, err)
		return err
	}
	if t.ctx.Err() == nil {
		_, _ = t.takeText(true) // A failure stops the turn, and so is the cause below.
	}
	if cause := context.Cause(t.ctx); cause != nil {
		failure = cause
	}
	// Nothing that the runtime left running may write after the ending.
	t.stop(events.ErrEnded)
	if failure == nil && outcome.Wait != nil {
		outcome.Wait, failure = t.checkedWait(outcome)
	}

	end := events.End{Lease: t.lease, Status: eventsv1.Status_STATUS_FAILED, Traceparent: tracing.Parent(t.ctx)}
	switch canceled, isCanceled := errors.AsType[canceledError](failure); {
	case failure == nil && outcome.Wait != nil:
		end.Status, end.Wait = eventsv1.Status_STATUS_SUSPENDED, outcome.Wait
	case failure == nil:
		end.Status, end.Result, end.Pending = eventsv1.Status_STATUS_COMPLETED, outcome.Result, outcome.Pending
		end.Output, end.AnswerBy = string(output), answerBy(t.started.GetSettings(), outcome.Pending)
	case isCanceled:
		end.Status, end.CancelID, end.Interrupted = eventsv1.Status_STATUS_CANCELED, canceled.CancelID, canceled.Interrupt
		if canceled.UserID != "" {
			end.Actor = &eventsv1.Actor{UserId: canceled.UserID, CredentialId: canceled.CredentialID}
		}
	case errors.Is(failure, runtimes.ErrHandOver), errors.Is(failure, ErrShutdown), errors.Is(failure, ErrUnconfirmed):
		if err := commit(events.Release{Lease: t.lease}); err != nil {
			return err
		}
		return runtimes.ErrHandOver
	default:
		end.Error = validText(failure.Error())
	}
	err := commit(end)
	if errors.Is(err, agentlog.ErrUnencodable) {
		err = commit(events.End{Lease: t.lease, Status: eventsv1.Status_STATUS_FAILED, Error: fmt.Sprintf("the outcome cannot be stored: %v", err)})
	}
	return err
}
