package agentlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// errHeadGone says that the leader is deposed, or that the log was cut, purged or replaced.
var errHeadGone = fmt.Errorf("%w: the agent's log ends before what was already read", stream.ErrUnavailable)

// deposedFor outlasts the 20 s in which a deposed leader may still answer.
const deposedFor = 30 * time.Second

// Fold is a lane's state as far as one reader or writer has come along it. It begins at a
// command, which holds all that came before it, or at an index's state.
type Fold struct {
	events.State
	log Log
}

// From begins at a state that the log once had.
func (l Log) From(state events.State) *Fold { return &Fold{State: state, log: l.In(state.Lane)} }

// FromCommand begins where a turn does, in its lane.
func (l Log) FromCommand(command events.Record) *Fold { return l.From(events.Begin(command)) }

// CatchUp applies all that the leader has after the state, and shows each record to see, which
// may be nil. It stops early at the end of the turn that was running, if one was.
func (f *Fold) CatchUp(ctx context.Context, see func(events.Record)) error {
	head, err := f.log.Head(ctx)
	turn := f.Turn.Start
	switch {
	case err != nil:
		return err
	case max(f.Head, head.Position) < turn:
		// The turn has stored nothing yet, and its command's word on the head may be out of date.
		f.Head = head.Position
		return nil
	case head.Position < f.Head:
		return errHeadGone
	}
	for record, err := range f.log.Read(ctx, max(f.Head, turn), head.Position) {
		if err != nil {
			return err
		}
		f.State = events.Apply(f.State, record)
		if see != nil {
			see(record)
		}
		if turn != 0 && f.Turn.Start != turn {
			break
		}
	}
	return nil
}

// SkipProgress moves an index's state of the inbox to the head without reading what lies between, which a
// turn in lane 0 would outrun. It returns [stream.ErrConflict] if that is more than progress.
func (f *Fold) SkipProgress(ctx context.Context) error {
	head, err := f.log.Head(ctx)
	if err != nil || head.Position <= f.Head {
		return err
	}
	event := Outline(head).Event
	anchor := event.GetAnchor()
	if anchor == 0 {
		if anchor, err = f.log.Anchor(ctx); err != nil {
			return err
		}
	}
	if anchor != f.Head {
		return stream.ErrConflict
	}
	f.Head, f.Number = head.Position, max(f.Number, event.GetNumber())
	return nil
}

// Try decides a command, appends its event and applies it. Its errors are the rules' refusals and
// [stream.Stream.Append]'s.
func (f *Fold) Try(ctx context.Context, command events.Command) (events.Record, error) {
	return f.try(ctx, command, false)
}

func (f *Fold) try(ctx context.Context, command events.Command, insist bool) (events.Record, error) {
	event, err := events.Decide(f.State, command)
	if err != nil {
		return events.Record{}, err
	}
	position, err := f.log.append(ctx, f.Head, []*eventsv1.Event{event}, nil, insist)
	if err != nil {
		return events.Record{}, err
	}
	record := events.Record{Position: position, Event: event}
	f.State = events.Apply(f.State, record)
	return record, nil
}

// Commit is [Fold.Try] that catches up after a conflict, and decides again. It waits out an outage
// for as long as ctx lasts, so it returns only the rules' refusals, or the last failure once ctx has ended.
// It does not wait for a head that is gone: its caller would keep a job whose position is now another's.
func (f *Fold) Commit(ctx context.Context, command events.Command) (events.Record, error) {
	for gone := (time.Time{}); ; {
		record, err := f.try(ctx, command, true)
		if err == nil {
			return record, nil
		}
		if errors.Is(err, stream.ErrConflict) {
			before := f.Head
			if err = f.CatchUp(ctx, nil); err == nil && f.Head == before {
				// A deposed leader has not seen what the write ran into.
				err = fmt.Errorf("%w: a conflict with an event that cannot be read yet", stream.ErrUnavailable)
			}
		}
		if errors.Is(err, errHeadGone) {
			if gone = cmp.Or(gone, time.Now()); f.log.Stream.Conn.ConnectedClusterName() == "" || time.Since(gone) > deposedFor {
				return events.Record{}, err
			}
		}
		if err != nil && (!errors.Is(err, stream.ErrUnavailable) || !pace.Pause(ctx, stream.Patience/50)) {
			return events.Record{}, err
		}
	}
}
