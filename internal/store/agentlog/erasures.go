package agentlog

import (
	"context"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// AnyErasure reports whether an erasure that follows a position matches.
func (l Log) AnyErasure(ctx context.Context, after uint64, matches func(*eventsv1.Erased) bool) (bool, error) {
	last, err := l.Last(ctx, events.ClassErased)
	if err != nil {
		return false, err
	}
	for message, err := range l.RangeOf(ctx, events.ClassErased, after, last.Position) {
		if err != nil || matches(Outline(message).Event.GetErased()) {
			return err == nil, err
		}
	}
	return false, nil
}

// EraseBelow is [stream.Stream.EraseAll] for the whole log.
func (l Log) EraseBelow(ctx context.Context, position uint64) error {
	return l.Stream.EraseAll(ctx, l.Guard(), position)
}

// ClearBelow is [stream.Stream.Clear] for the whole log.
func (l Log) ClearBelow(ctx context.Context, position uint64) error {
	return l.Stream.Clear(ctx, l.Guard(), position)
}
