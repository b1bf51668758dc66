package turn

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

func (t *turn) History(ctx context.Context) (history []runtimes.Past, _ error) {
	for past, err := range t.Earlier(ctx) {
		if err != nil {
			return nil, err
		}
		history = append(history, past)
	}
	slices.Reverse(history)
	return history, nil
}

// Earlier walks back along the commands' pointers, and across the turns that were erased.
func (t *turn) Earlier(ctx context.Context) iter.Seq2[runtimes.Past, error] {
	return func(yield func(runtimes.Past, error) bool) {
		size, gaps := 0, t.started.GetGaps()
		for span := acrossGap(gaps, t.started.GetPrevious()); span != nil; span = acrossGap(gaps, span) {
			past, err := stream.DespiteOutage(ctx, func() (runtimes.Past, error) { return t.readPast(ctx, span) })
			if err == nil && (past.Command == nil || past.Ended == nil) {
				if span, err = stream.DespiteOutage(ctx, func() (*eventsv1.Span, error) { return t.turnBefore(ctx, span.GetStart()) }); err == nil {
					continue
				}
			}
			if size += sizeOf(past); err == nil && size > t.runner.MaxHistory {
				err = fmt.Errorf("the conversation's earlier turns are over the limit of %d MiB: start a new mission", t.runner.MaxHistory>>20)
			}
			if past.End = span.GetEnd(); !yield(past, err) || err != nil {
				return
			}
			span = past.Command.GetPrevious()
		}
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
func (t *turn) turnBefore(ctx context.Context, position uint64) (*eventsv1.Span, error) {
	conversation := t.started.GetMission().GetConversationId()
	for width, before := uint64(1024), position; before > 1; width *= 4 {
		after := before - min(width, before)
		var legs []leg
		for message, err := range t.log.RangeOf(ctx, events.ClassCommand, after, before-1) {
			if err != nil {
				return nil, err
			}
			command := agentlog.Outline(message)
			if started := command.Event.GetStarted(); started != nil && started.GetMission().GetConversationId() == conversation {
				legs = append(legs, legOf(command, 0))
			}
		}
		for _, l := range slices.Backward(legs) {
			if end, err := t.endOfTurn(ctx, l, position-1); err != nil {
				return nil, err
			} else if end != 0 {
				return &eventsv1.Span{Start: l.turn.Start, End: end}, nil
			}
		}
		before = after + 1
	}
	return nil, nil
}

// endOfTurn finds the ending of the turn whose last leg this is, or gives 0. That of a suspended
// turn is in the inbox, up to a position.
func (t *turn) endOfTurn(ctx context.Context, last leg, upTo uint64) (uint64, error) {
	message, err := stream.UnlessNotFound(t.log.Stream.Next(ctx, t.log.In(last.lane).Subject(events.ClassEnded), last.turn.Start))
	if err != nil || message.Position == 0 {
		return 0, err
	}
	ending := agentlog.Outline(message).Event
	if ending.GetEnded().GetStart() != last.turn.Start {
		return 0, nil
	} else if !events.Suspends(ending) {
		return message.Position, nil
	}
	for message, err := range t.log.RangeOf(ctx, events.ClassEnded, message.Position, upTo) {
		if err != nil {
			return 0, err
		} else if final := agentlog.Outline(message).Event; last.turn.Owns(final) && final.GetSeq() == ending.GetSeq()+1 {
			return message.Position, nil
		}
	}
	return 0, nil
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
	legs, command, err := t.legsUpTo(ctx, span)
	if errors.Is(err, errLegGone) {
		return runtimes.Past{}, nil
	} else if err != nil {
		return runtimes.Past{}, err
	}
	first := legs[0].turn
	past := runtimes.Past{MissionID: first.MissionID, UserID: first.Actor.GetUserId(), Turn: int(first.Number), Command: command, Doubted: doubted}
	var streamed strings.Builder
	var ending events.Record
	whole := true
	for _, l := range legs {
		var intact bool
		ending, intact, err = t.readLeg(ctx, l, func(event *eventsv1.Event) {
			switch body := event.GetBody().(type) {
			case *eventsv1.Event_Text:
				streamed.WriteString(body.Text)
			case *eventsv1.Event_Sync:
				streamed.Reset()
				streamed.WriteString(body.Sync)
			}
			if isRecalled(event) && !event.GetFileChanges().GetAttached() {
				past.Steps = append(past.Steps, event)
			}
		})
		if err != nil {
			return past, err
		}
		whole = whole && intact
	}
	if ending.Position != 0 && ending.Position != span.GetEnd() { // It was ended while it was suspended.
		if ending, err = stream.UnlessNotFound(t.log.At(ctx, span.GetEnd())); err != nil {
			return past, err
		}
	}
	if first.Owns(ending.Event) && !events.Suspends(ending.Event) {
		past.Ended = ending.Event.GetEnded()
	}
	if past.Ended.GetInterrupted() {
		past.Streamed = streamed.String()
	}
	if past.Partial = !whole; past.Partial {
		// An erasure that overtook this reader began with the first command.
		if _, err := t.log.At(ctx, first.Start); errors.Is(err, stream.ErrNotFound) {
			return runtimes.Past{}, nil
		} else if err != nil {
			return past, err
		}
	}
	return past, nil
}
