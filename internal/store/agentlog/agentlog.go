// Package agentlog is one agent's log of events. Every append is guarded on the log's head, and the
// rule for all writers is: append, then act, then answer the job.
package agentlog

import (
	"context"
	"iter"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Log is one agent's log. It is a handle, and costs nothing to make.
type Log struct {
	events.Agent
	// Stream is the agent's partition, which it shares with others.
	Stream *stream.Stream
	Blobs  blob.Store
	Room   *room.Keeper
}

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

// Message reads a position of the log that the caller knows to have been stored.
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

// Files is where the agent's workspace keeps its blobs.
func (l Log) Files() blob.Workspace { return blob.Workspace{Store: l.Blobs, Agent: l.Agent} }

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
