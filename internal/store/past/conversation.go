package past

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// TooLargeError says that a conversation is over a limit, in bytes.
type TooLargeError int

func (e TooLargeError) Error() string {
	return fmt.Sprintf("the conversation's earlier turns are over the limit of %d MiB: start a new mission", e>>20)
}

// Before gives the turns that a command's turn remembers, newest first: those of its conversation, and
// then any that this inherited as a fork. It waits out an outage, and fails after limit bytes.
func (r Reader) Before(ctx context.Context, command *eventsv1.Started, limit int) iter.Seq2[runtimes.Past, error] {
	return func(yield func(runtimes.Past, error) bool) { (&walk{Reader: r}).before(ctx, command, limit, yield) }
}

func (w *walk) before(ctx context.Context, command *eventsv1.Started, limit int, yield func(runtimes.Past, error) bool) {
	size := 0
	give := func(turn *recalled, err error) bool {
		if err == nil {
			if size += turn.size; size <= limit {
				return yield(turn.Past, nil)
			}
			err = TooLargeError(limit)
		}
		yield(runtimes.Past{}, err)
		return false
	}
	blob := command.GetInherited()
	for turn, err := range w.own(ctx, command) {
		if !give(turn, err) {
			return
		}
		blob = cmp.Or(turn.Command.GetInherited(), blob)
	}
	inherited, err := w.inherited(ctx, blob)
	if err != nil {
		give(nil, err)
	}
	for _, turn := range inherited {
		if !give(turn, nil) {
			return
		}
	}
}

// own walks back along the commands' pointers, and across the turns that were erased.
func (w *walk) own(ctx context.Context, command *eventsv1.Started) iter.Seq2[*recalled, error] {
	return func(yield func(*recalled, error) bool) {
		gaps, conversation := command.GetGaps(), command.GetMission().GetConversationId()
		for span := acrossGap(gaps, command.GetPrevious()); span != nil; span = acrossGap(gaps, span) {
			turn, err := stream.DespiteOutage(ctx, func() (*recalled, error) { return w.turn(ctx, span) })
			if errors.Is(err, ErrGone) {
				if span, err = stream.DespiteOutage(ctx, func() (*eventsv1.Span, error) { return w.turnBefore(ctx, conversation, span.GetStart()) }); err == nil {
					continue
				}
			}
			if !yield(turn, err) || err != nil {
				return
			}
			span = turn.Command.GetPrevious()
		}
	}
}

// OldestFirst gathers what [Reader.Before] gives.
func OldestFirst(newestFirst iter.Seq2[runtimes.Past, error]) (turns []runtimes.Past, _ error) {
	for turn, err := range newestFirst {
		if err != nil {
			return nil, err
		}
		turns = append(turns, turn)
	}
	slices.Reverse(turns)
	return turns, nil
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
func (r Reader) turnBefore(ctx context.Context, conversation string, position uint64) (*eventsv1.Span, error) {
	for width, before := uint64(1024), position; before > 1; width *= 4 {
		after := before - min(width, before)
		var legs []Leg
		for message, err := range r.log.RangeOf(ctx, events.ClassCommand, after, before-1) {
			if err != nil {
				return nil, err
			}
			command := agentlog.Outline(message)
			if started := command.Event.GetStarted(); started != nil && started.GetMission().GetConversationId() == conversation {
				legs = append(legs, legOf(command, 0))
			}
		}
		for _, l := range slices.Backward(legs) {
			if end, err := r.endOfTurn(ctx, l, position-1); err != nil {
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
func (r Reader) endOfTurn(ctx context.Context, last Leg, upTo uint64) (uint64, error) {
	message, err := stream.UnlessNotFound(r.log.Stream.Next(ctx, r.log.In(last.lane).Subject(events.ClassEnded), last.turn.Start))
	if err != nil || message.Position == 0 {
		return 0, err
	}
	ending := agentlog.Outline(message).Event
	if ending.GetEnded().GetStart() != last.turn.Start {
		return 0, nil
	} else if !events.Suspends(ending) {
		return message.Position, nil
	}
	for message, err := range r.log.RangeOf(ctx, events.ClassEnded, message.Position, upTo) {
		if err != nil {
			return 0, err
		} else if final := agentlog.Outline(message).Event; last.turn.Owns(final) && final.GetSeq() == ending.GetSeq()+1 {
			return message.Position, nil
		}
	}
	return 0, nil
}
