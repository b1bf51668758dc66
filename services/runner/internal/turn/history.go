package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// turnBefore searches the agent's commands for the conversation's last turn before a position. It
// is for a gap that the command does not name, since the erasure came later.
func (t *turn) turnBefore(ctx context.Context, position uint64) (found *eventsv1.Span, err error) {
	conversation := t.command.Event.GetStarted().GetMission().GetConversationId()
	for width := uint64(1024); found == nil && position > 1; width *= 4 {
		after := position - min(width, position)
		for message, err := range t.log.RangeOf(ctx, events.ClassCommand, after, position-1) {
			if err != nil {
				return nil, err
			}
			started := agentlog.Outline(message).Event.GetStarted()
			if started == nil || started.GetMission().GetConversationId() != conversation {
				continue
			}
			ending, err := stream.UnlessNotFound(t.log.Stream.Next(ctx, t.log.In(started.GetLane()).Subject(events.ClassEnded), message.Position))
			if err != nil {
				return nil, err
			} else if ending.Position != 0 && agentlog.Outline(ending).Event.GetEnded().GetStart() == message.Position {
				found = &eventsv1.Span{Start: message.Position, End: ending.Position}
			}
		}
		position = after + 1
	}
	return found, nil
}

func sizeOf(past runtimes.Past) int {
	size := proto.Size(past.Command) + proto.Size(past.Ended) + len(past.Streamed)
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
	command, err := t.log.At(ctx, span.GetStart())
	if errors.Is(err, stream.ErrNotFound) || command.Unreadable {
		return runtimes.Past{}, nil
	} else if err != nil {
		return runtimes.Past{}, err
	}
	began := events.Begin(command)
	past := runtimes.Past{MissionID: began.Turn.MissionID, Turn: int(began.Turn.Number), Command: command.Event.GetStarted(), Doubted: doubted}
	var streamed strings.Builder
	seq, skipped := began.Turn.Seq, false
	for record, err := range t.log.In(began.Lane).Read(ctx, span.GetStart(), span.GetEnd()) {
		event := record.Event
		if err != nil {
			return past, err
		} else if !began.Turn.Owns(event) {
			continue
		}
		switch body := event.GetBody().(type) {
		case *eventsv1.Event_Ended:
			past.Ended = body.Ended
		case *eventsv1.Event_Text:
			streamed.WriteString(body.Text)
		case *eventsv1.Event_Sync:
			streamed.Reset()
			streamed.WriteString(body.Sync)
		}
		if events.KindOf(event).Role == events.RoleStep {
			past.Steps = append(past.Steps, event)
		}
		skipped, seq = skipped || event.GetSeq() != seq+1, event.GetSeq()
	}
	if past.Ended.GetInterrupted() {
		past.Streamed = streamed.String()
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
