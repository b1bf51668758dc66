package eventlog

import (
	"context"
	"errors"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// lostEvents is how many ids the ending of an abandoned turn skips. A client may have seen events
// that the log lacks, and resumes after those.
const lostEvents = 1_000_000

// Abandon fails a turn of which the log may lack a part, unless it has ended. Start is the position
// of its command.
func (l *Log) Abandon(ctx context.Context, agent events.Agent, start uint64, cause string) error {
	state, err := l.foldTurn(ctx, agent, start)
	if err == nil {
		_, err = l.Commit(ctx, agent, &state, abandoned(start, cause))
	}
	if errors.Is(err, events.ErrEnded) || errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

// AbandonOvertaken is for a turn that has lost its ending, and whose agent has gone on to others.
// Now is the state of the agent, which is idle.
func (l *Log) AbandonOvertaken(ctx context.Context, agent events.Agent, start uint64, now events.State) error {
	then, err := l.foldTurn(ctx, agent, start)
	if errors.Is(err, events.ErrEnded) || errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	now.Turn = then.Turn
	ending, err := events.Decide(now, abandoned(start, events.CauseLoss))
	if err == nil {
		_, err = l.Append(ctx, agent, now.Head, ending)
	}
	return err
}

func abandoned(start uint64, cause string) events.End {
	return events.End{Lease: events.Lease{Start: start}, Status: eventsv1.Status_STATUS_FAILED, Error: cause}
}

// foldTurn gives the last state in which a turn ran, or [events.ErrEnded] if its ending is stored.
func (l *Log) foldTurn(ctx context.Context, agent events.Agent, start uint64) (events.State, error) {
	command, err := l.At(ctx, agent, start)
	if err != nil {
		return events.State{}, err
	}
	state := events.Apply(events.State{}, command)
	running, ended := state, false
	err = l.CatchUp(ctx, agent, &state, func(record events.Record) {
		if state.Turn.Start == start {
			running = state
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
