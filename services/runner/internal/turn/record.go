package turn

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const (
	// shareBytes bounds a message of several events, and endingBytes those that share an ending, which has many readers.
	shareBytes  = 32 << 10
	endingBytes = 8 << 10
)

// unstored is the events of a turn's next message. Nothing has acted on them, and no client has seen them.
type unstored struct {
	commands events.Together
	size     int
	// outlasts says that they are stored even if the turn is stopped meanwhile.
	outlasts bool
	// claimed is the job whose claim is among them.
	claimed *jobs.Job
	due     *time.Timer
}

func (u *unstored) add(command events.Command, size int) {
	u.commands, u.size = append(u.commands, command), u.size+size
}

func (t *turn) Record(step *eventsv1.Event) error { return t.record(step, t.storeUnstored) }

func (t *turn) RecordSoon(step *eventsv1.Event) error {
	return t.record(step, func() error {
		if t.ctx.Err() != nil {
			return t.storeUnstored()
		}
		t.storeSoon()
		return nil
	})
}

func (t *turn) record(step *eventsv1.Event, store func() error) error {
	if step.GetSteered() != nil {
		return errors.New("only Steer records a steered step")
	}
	if step.GetFileChanges().GetAttached() {
		return errors.New("only the runner records that a turn's attachments are in its workspace")
	}
	task := step.GetDelegated()
	if task != nil {
		if err := t.checkTask(task); err != nil {
			return err
		}
	}
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.takeText(true)
	reply := step.GetReply()
	if reply.GetUsage() == nil && task == nil {
		if err = cmp.Or(err, t.add(step)); err != nil {
			return err
		}
		return store()
	}
	if reply != nil && t.ctx.Err() != nil {
		step = &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{
			Kind: reply.GetKind(), Provider: reply.GetProvider(), Model: reply.GetModel(), Usage: reply.GetUsage(), Duration: reply.GetDuration(),
		}}}
	}
	// Tokens were spent, or a task runs, whatever has stopped the turn. So that does not cut this write short.
	t.charge(step)
	if t.addOutlasting(step, true) == nil {
		_ = store() // A failure stops the turn.
	}
	return context.Cause(t.ctx)
}

// The methods below are called with writing held. Any failure of theirs stops the turn.

// append stores an event now, after all that waits but text.
func (t *turn) append(step *eventsv1.Event) error {
	if err := t.add(step); err != nil {
		return err
	}
	return t.storeUnstored()
}

// add puts a step in the next message, unless the turn was stopped.
func (t *turn) add(step *eventsv1.Event) error {
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	return t.addOutlasting(step, false)
}

// addOutlasting stores at once a step that can share no message.
func (t *turn) addOutlasting(step *eventsv1.Event, outlasts bool) error {
	size := proto.Size(step)
	alone := !events.MayShare(step) || size > shareBytes
	if alone || t.unstored.size+size > shareBytes {
		if err := t.storeUnstored(); err != nil && !outlasts {
			return err
		}
	}
	t.unstored.add(t.progress(step), size)
	if t.unstored.outlasts = t.unstored.outlasts || outlasts; alone {
		return t.storeUnstored()
	}
	return nil
}

func (t *turn) progress(step *eventsv1.Event) events.Command {
	return events.Progress{Lease: t.lease, Step: step}
}

// storeSoon bounds how long the next message waits for more. Its writer no longer waits, so a stop must not drop it.
func (t *turn) storeSoon() {
	if u := &t.unstored; len(u.commands) > 0 && u.due == nil {
		u.outlasts, u.due = true, time.AfterFunc(t.runner.ShareFor, func() {
			t.writing.Lock()
			defer t.writing.Unlock()
			_ = t.storeUnstored()
		})
	}
}

// storeAll also stores the text that waits.
func (t *turn) storeAll() error { return cmp.Or(t.flush(true), t.storeUnstored()) }

func (t *turn) storeUnstored() error {
	if len(t.unstored.commands) == 0 {
		return nil
	}
	ctx := t.ctx
	if t.unstored.outlasts {
		ctx = t.life
	} else if ctx.Err() != nil {
		t.unstored = unstored{}
		return context.Cause(ctx)
	}
	record, err := t.commit(ctx)
	if err == nil && record.Event.GetEnded() != nil {
		err = events.ErrEnded
	}
	if err != nil {
		t.stop(err)
	}
	return context.Cause(t.ctx)
}

// commitLast stores the attempt's last event, with what waits if that is little.
func (t *turn) commitLast(command events.Command) (events.Record, error) {
	_, ends := command.(events.End)
	if shares := ends && t.unstored.size <= endingBytes; !shares && len(t.unstored.commands) > 0 {
		if record, err := t.commit(t.life); err != nil || record.Event.GetEnded() != nil {
			return record, err
		}
	}
	t.unstored.add(command, 0)
	return t.commit(t.life)
}

// commit gives the events one try, since a write that ctx cuts short may still be stored.
func (t *turn) commit(ctx context.Context) (events.Record, error) {
	next := t.unstored
	if t.unstored = (unstored{}); next.due != nil {
		next.due.Stop()
	}
	if t.claimFailed {
		return events.Record{}, events.ErrFenced
	}
	record, err := t.state.Commit(ctx, next.commands)
	if last := len(next.commands) - 1; last > 0 && errors.Is(err, agentlog.ErrUnencodable) {
		t.unstored = unstored{commands: next.commands[:last], claimed: next.claimed}
		_, _ = t.commit(ctx) // The events before the bad one are kept.
		return record, err
	}
	if next.claimed != nil && (err != nil || !t.commandStands(*next.claimed, record.Position)) {
		t.claimFailed, err = true, cmp.Or(err, events.ErrFenced)
	}
	if err != nil {
		return record, err
	}
	t.confirm()
	for _, event := range events.Parts(record.Event) {
		t.shown.apply(event)
		t.reportUsage(event.GetReply())
	}
	return record, nil
}

// mayClaimLate is true only of a turn that nobody is likely to have begun, so that one which kills its runners still counts them.
func (t *turn) mayClaimLate(job jobs.Job, runtime runtimes.Runtime) bool {
	harmless, says := runtime.(runtimes.IntentFirst)
	return says && harmless.RecordsIntentFirst() && job.Deliveries == 1 && t.state.Turn.Attempt == 0 && !t.command.Unreadable && t.isYoung()
}
