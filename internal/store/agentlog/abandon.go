package agentlog

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Abandon fails a turn of which the log may lack a part, unless it has ended. Start is the position
// of its command. Its lane may have gone on to other turns, if the ending is what was lost.
func (l Log) Abandon(ctx context.Context, start uint64, cause string) error {
	command, err := l.At(ctx, start)
	if errors.Is(err, stream.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	state := events.Begin(command)
	lane, read := l.In(state.Lane), start
	for {
		head, err := lane.Head(ctx)
		if err != nil {
			return err
		}
		for record, err := range lane.Read(ctx, read, head.Position) {
			if err != nil {
				return err
			} else if state.Turn.Owns(record.Event) {
				state = events.Apply(state, record)
			}
			if !state.Busy() {
				return nil
			}
			state.Number = max(state.Number, record.Event.GetNumber())
		}
		ending := state
		ending.Head, ending.Turn.Seq, read = head.Position, state.Turn.Seq+events.LostEvents, max(read, head.Position)
		_, err = l.From(ending).try(ctx, events.End{Lease: events.Lease{Start: start}, Status: eventsv1.Status_STATUS_FAILED, Error: cause}, true)
		if !errors.Is(err, stream.ErrConflict) {
			return err
		}
	}
}
