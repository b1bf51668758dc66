// Package agentlog is one agent's log of events: its inbox and its lanes. Every append is guarded on
// the head of one of those, and the rule for all writers is: append, then act, then answer the job.
package agentlog

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Log is one agent's inbox, or one of its lanes. It is a handle, and costs nothing to make.
type Log struct {
	events.Agent
	// Lane is 0 for the inbox.
	Lane uint32
	// Stream is the agent's partition, which it shares with others.
	Stream *stream.Stream
	Blobs  blob.Store
	Room   *room.Keeper
}

// In is another lane of the agent's.
func (l Log) In(lane uint32) Log {
	l.Lane = lane
	return l
}

// Subject is where the lane's events of one class are stored.
func (l Log) Subject(class events.Class) string { return l.LaneSubject(l.Lane, class) }

// Guard is the wildcard over the lane.
func (l Log) Guard() string { return l.LaneGuard(l.Lane) }

// Head asks the leader for the log's last message. Its position is 0 if there is none.
func (l Log) Head(ctx context.Context) (stream.Message, error) {
	return stream.UnlessNotFound(l.Stream.Last(ctx, l.Guard()))
}

// Last is [Log.Head] for one class of event.
func (l Log) Last(ctx context.Context, class events.Class) (stream.Message, error) {
	return stream.UnlessNotFound(l.Stream.Last(ctx, l.Subject(class)))
}

// Next asks the leader for the log's first message after a position.
func (l Log) Next(ctx context.Context, after uint64) (stream.Message, error) {
	return l.Stream.Next(ctx, l.Guard(), after)
}

// Message reads a position, in any of the agent's lanes, that the caller knows to have been stored.
func (l Log) Message(ctx context.Context, position uint64) (stream.Message, error) {
	message, err := l.Stream.At(ctx, position)
	if owner, _, _ := events.ParseSubject(message.Subject); err == nil && owner != l.Agent {
		return stream.Message{}, stream.ErrNotFound
	}
	return message, err
}

// Range gives the messages after one position and up to another, which is stored.
func (l Log) Range(ctx context.Context, after, upTo uint64) iter.Seq2[stream.Message, error] {
	return l.Stream.Range(ctx, l.Guard(), after, upTo)
}

// RangeOf is [Log.Range] for one class of event.
func (l Log) RangeOf(ctx context.Context, class events.Class, after, upTo uint64) iter.Seq2[stream.Message, error] {
	return l.Stream.Range(ctx, l.Subject(class), after, upTo)
}

// At is [Log.Message], decoded whole.
func (l Log) At(ctx context.Context, position uint64) (events.Record, error) {
	message, err := l.Message(ctx, position)
	if err != nil {
		return events.Record{}, err
	}
	return Decode(ctx, l.Blobs, message)
}

// Read is [Log.Range], decoded whole.
func (l Log) Read(ctx context.Context, after, upTo uint64) iter.Seq2[events.Record, error] {
	return func(yield func(events.Record, error) bool) {
		for message, err := range l.Range(ctx, after, upTo) {
			var record events.Record
			if err == nil {
				record, err = Decode(ctx, l.Blobs, message)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Files is where a scope keeps its blobs or, with no scope's key, the agent its own.
func (l Log) Files(scope string) blob.Workspace {
	return blob.Workspace{Store: l.Blobs, Agent: l.Agent, Scope: scope}
}

// AnyErasure reports whether an erasure that follows a position matches.
func (l Log) AnyErasure(ctx context.Context, after uint64, matches func(*eventsv1.Erased) bool) (bool, error) {
	l = l.In(0)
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

// Lanes lists those of the agent's lanes that hold events, but for the inbox.
func (l Log) Lanes(ctx context.Context) (lanes []uint32, err error) {
	subjects, err := l.Stream.Subjects(ctx, events.Agent{Partition: l.Partition, Org: "*", ID: l.ID}.Guard())
	for _, subject := range subjects {
		// Another organization may have an agent with the same id.
		if owner, lane, _, _ := events.ParseLaneSubject(subject); owner == l.Agent && lane != 0 {
			lanes = append(lanes, lane)
		}
	}
	slices.Sort(lanes)
	return slices.Compact(lanes), err
}

// Seal gets a lane ready for the freeing of events below a position, by which its turns there have
// ended. It returns the position below which they may be freed: a lane's head must always stay.
func (l Log) Seal(ctx context.Context, below uint64) (uint64, error) {
	for {
		head, err := l.Head(ctx)
		if err != nil || head.Position == 0 || head.Position >= below {
			return below, err
		}
		last := Outline(head).Event
		if last.GetSealed() != nil {
			return head.Position, nil
		}
		state := events.State{Lane: l.Lane, Head: head.Position, Number: last.GetNumber(), Anchor: head.Position}
		if _, err := l.From(state).Try(ctx, events.Seal{}); !errors.Is(err, stream.ErrConflict) {
			return below, err
		}
	}
}

// EraseBelow is [stream.Stream.EraseAll] for the whole lane.
func (l Log) EraseBelow(ctx context.Context, position uint64) error {
	return l.Stream.EraseAll(ctx, l.Guard(), position)
}

// ClearBelow is [stream.Stream.Clear] for the whole lane.
func (l Log) ClearBelow(ctx context.Context, position uint64) error {
	return l.Stream.Clear(ctx, l.Guard(), position)
}
