package past

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// ErrLegGone says that the command of one of a turn's legs is missing or unreadable.
var ErrLegGone = errors.New("a part of the turn is missing or unreadable")

// Leg is the stretch of a turn from one command to the next ending of its lane.
type Leg struct {
	turn events.Turn
	lane uint32
	// UpTo is the position of that ending, or a later one.
	UpTo uint64
	// Used is what the mission had used as the leg began.
	Used *eventsv1.Usage
}

func legOf(command events.Record, upTo uint64) Leg {
	began := events.Begin(command)
	used := began.Turn.Mission.GetUsage()
	began.Turn.Mission = nil // It can be large, and a turn can have many legs.
	return Leg{turn: began.Turn, lane: began.Lane, UpTo: upTo, Used: used}
}

// Chain is some of a turn's legs, oldest first, with the commands of the first and the last of those.
type Chain struct {
	Legs        []Leg
	First, Last *eventsv1.Started
}

// Legs follows a leg's command back to its turn's first, or to the one after a leg that is known.
func (r Reader) Legs(ctx context.Context, span, known *eventsv1.Span) (chain Chain, _ error) {
	for known == nil || !proto.Equal(span, known) {
		command, err := stream.UnlessNotFound(r.log.At(ctx, span.GetStart()))
		started := command.Event.GetStarted()
		if err != nil {
			return Chain{}, err
		} else if started == nil || command.Unreadable || started.GetWoken().GetLeg().GetStart() >= command.Position {
			return Chain{}, ErrLegGone
		}
		chain = Chain{Legs: append(chain.Legs, legOf(command, span.GetEnd())), First: started, Last: cmp.Or(chain.Last, started)}
		if started.GetWoken() == nil {
			break
		}
		span = started.GetWoken().GetLeg()
	}
	slices.Reverse(chain.Legs)
	return chain, nil
}

// Joined is a later leg's command, with what was asked of the turn in its first.
func Joined(first, later *eventsv1.Started) *eventsv1.Started {
	if later.GetWoken() == nil {
		return first
	}
	whole := proto.CloneOf(later)
	whole.Input, whole.Mode, whole.Approvals, whole.Previous = first.GetInput(), first.GetMode(), first.GetApprovals(), first.GetPrevious()
	whole.Attachments, whole.Retries, whole.Inherited = first.GetAttachments(), first.GetRetries(), first.GetInherited()
	if whole.GetSettings().GetWorker() != "" { // A replay may pass them to a step, whose arguments must not change.
		whole.Settings.Instructions = first.GetSettings().GetInstructions()
	}
	// The turn before was erased meanwhile. The pointer to it stays, to show what the replies so far were made after.
	if !proto.Equal(first.GetPrevious(), later.GetPrevious()) {
		whole.Gaps = append(whole.Gaps, &eventsv1.Gap{After: later.GetPrevious(), Before: later.GetWoken().GetFirst()})
	}
	return whole
}

// ReadLeg shows see what a leg stored before its ending, and returns that ending if it is there.
// The leg is intact if none of its events is missing or unreadable.
func (r Reader) ReadLeg(ctx context.Context, l Leg, see func(*eventsv1.Event)) (ending events.Record, intact bool, _ error) {
	seq, intact := l.turn.Seq, true
	for record, err := range r.log.In(l.lane).Read(ctx, l.turn.Start, l.UpTo) {
		event := record.Event
		if err != nil {
			return events.Record{}, false, err
		} else if !l.turn.Owns(event) {
			continue
		}
		parts := events.Parts(event)
		intact, seq = intact && !record.Unreadable && parts[0].GetSeq() == seq+1, event.GetSeq()
		for _, part := range parts {
			if part.GetEnded() != nil {
				return record, intact, nil
			}
			see(part)
		}
	}
	return events.Record{}, false, nil
}
