package agentlog

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// lostEvents is how many ids the ending of an abandoned turn skips. A client may have seen events
// that the log lacks, and resumes after those.
const lostEvents = 1_000_000

// Abandon fails a turn of which the log may lack a part, unless it has ended. Start is the position
// of its command.
func (l Log) Abandon(ctx context.Context, start uint64, cause string) error {
	state, err := l.foldTurn(ctx, start)
	if err == nil {
		_, err = l.From(state).Commit(ctx, abandoned(start, cause))
	}
	if errors.Is(err, events.ErrEnded) || errors.Is(err, stream.ErrNotFound) {
		return nil
	}
	return err
}

// AbandonOvertaken is for a turn that has lost its ending, and whose agent has gone on to others.
// Now is the state of the agent, which is idle.
func (l Log) AbandonOvertaken(ctx context.Context, start uint64, now events.State) error {
	then, err := l.foldTurn(ctx, start)
	if errors.Is(err, events.ErrEnded) || errors.Is(err, stream.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	now.Turn = then.Turn
	_, err = l.From(now).Try(ctx, abandoned(start, events.CauseLoss))
	return err
}

func abandoned(start uint64, cause string) events.End {
	return events.End{Lease: events.Lease{Start: start}, Status: eventsv1.Status_STATUS_FAILED, Error: cause}
}

// foldTurn gives the last state in which a turn ran, or [events.ErrEnded] if its ending is stored.
func (l Log) foldTurn(ctx context.Context, start uint64) (events.State, error) {
	command, err := l.At(ctx, start)
	if err != nil {
		return events.State{}, err
	}
	fold := l.FromCommand(command)
	running, ended := fold.State, false
	err = fold.CatchUp(ctx, func(record events.Record) {
		if fold.Turn.Start == start {
			running = fold.State
		} else {
			ended = record.Event.GetEnded() != nil
		}
	})
	if ended {
		return running, events.ErrEnded
	}
	running.Turn.Seq += lostEvents
	return running, err
}
