package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// History walks back along the commands' pointers, and across the turns that were erased.
func (t *turn) History(ctx context.Context) ([]runtimes.Past, error) {
	var history []runtimes.Past
	size, command := 0, t.command.Event.GetStarted()
	for span := command.GetPrevious(); ; {
		if span = acrossGap(command.GetGaps(), span); span == nil {
			slices.Reverse(history)
			return history, nil
		}
		past, err := stream.DespiteOutage(ctx, func() (runtimes.Past, error) { return t.readPast(ctx, span) })
		if err != nil {
			return nil, err
		}
		if past.Command == nil || past.Ended == nil {
			if span, err = stream.DespiteOutage(ctx, func() (*eventsv1.Span, error) { return t.turnBefore(ctx, span.GetStart()) }); err != nil {
				return nil, err
			}
			continue
		}
		if size += sizeOf(past); size > t.runner.MaxHistory {
			return nil, fmt.Errorf("the conversation's earlier turns are over the limit of %d MiB: start a new mission", t.runner.MaxHistory>>20)
		}
		past.End = span.GetEnd()
		history, span = append(history, past), past.Command.GetPrevious()
	}
}

// acrossGap gives the turn before a gap for a turn within it, which may not have been freed yet.
func acrossGap(gaps []*eventsv1.Gap, span *eventsv1.Span) *eventsv1.Span {
	for _, gap := range gaps {
		if gap.GetAfter().GetEnd() < span.GetStart() && span.GetStart() < gap.GetBefore() {
			return gap.GetAfter()
		}
	}
	return span
}

// turnBefore searches the agent's endings for the conversation's last turn before a position. It
// is for a gap that the command does not name, since the erasure came later.
func (t *turn) turnBefore(ctx context.Context, position uint64) (found *eventsv1.Span, err error) {
	conversation := t.command.Event.GetStarted().GetMission().GetConversationId()
	for width := uint64(1024); found == nil && position > 1; width *= 4 {
		after := position - min(width, position)
		for message, err := range t.log.RangeOf(ctx, events.ClassEnded, after, position-1) {
			if err != nil {
				return nil, err
			}
			ended := agentlog.Outline(message).Event.GetEnded()
			if ended.GetStart() != 0 && ended.GetMission().GetConversationId() == conversation {
				found = &eventsv1.Span{Start: ended.GetStart(), End: message.Position}
			}
		}
		position = after + 1
	}
	return found, nil
}

func sizeOf(past runtimes.Past) int {
	size := proto.Size(past.Command) + proto.Size(past.Ended)
	for _, step := range past.Steps {
		size += proto.Size(step)
	}
	return size
}

// readPast gives a turn whole, or without its command or ending if any of it was erased.
func (t *turn) readPast(ctx context.Context, span *eventsv1.Span) (runtimes.Past, error) {
	doubted, err := t.runner.Log.Damage.LostAfter(ctx, t.log.Partition, span.GetEnd())
	if err != nil {
		return runtimes.Past{}, err
	}
	past := runtimes.Past{Doubted: doubted}
	var seq uint32
	skipped := false
	for record, err := range t.log.Read(ctx, span.GetStart()-1, span.GetEnd()) {
		event := record.Event
		switch {
		case err != nil:
			return past, err
		case record.Position == span.GetStart() && !record.Unreadable:
			past.MissionID, past.Turn, past.Command = event.GetMissionId(), int(event.GetTurn()), event.GetStarted()
		case record.Position == span.GetEnd():
			past.Ended = event.GetEnded()
		case events.KindOf(event).Role == events.RoleStep:
			past.Steps = append(past.Steps, event)
		}
		if event.GetMissionId() == past.MissionID {
			skipped, seq = skipped || (seq != 0 && event.GetSeq() != seq+1), event.GetSeq()
		}
	}
	if skipped {
		// An erasure that overtook this reader began with the command.
		if _, err := t.log.At(ctx, span.GetStart()); errors.Is(err, stream.ErrNotFound) {
			return runtimes.Past{}, nil
		} else if err != nil {
			return past, err
		}
	}
	return past, nil
}
