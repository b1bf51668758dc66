package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A queue that has dropped jobs is wound back to the first of them. The jobs between come again,
// as after a restore, and find in the log that they were done.

// RequeueTurns gives a job back to each of a partition's open turns that has lost its own.
// Open lists the positions of their commands: if fresh, as of a moment after it is called.
func (l *Log) RequeueTurns(ctx context.Context, partition int, open func(fresh bool) ([]uint64, error)) error {
	stream := l.Partition(partition)
	queue, err := stream.queueInfo(ctx, "runners")
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil // The first runner will begin at the start.
	} else if err != nil {
		return err
	}
	var from uint64
	for _, fresh := range []bool{false, true} {
		starts, err := open(fresh)
		if from = firstDropped(queue, starts); from == 0 || err != nil {
			return err
		}
	}
	slog.Warn("a turn has not ended and has no job; offering it to the runners again", "partition", partition, "fromPosition", from)
	return stream.rewind(ctx, queue.Name, from)
}

// firstDropped gives 0 if each open turn may have its job. One is acknowledged only once its turn
// has ended, so a turn that was handed out and is still open was pending, whether it ran or waited.
// NATS tells how many jobs are pending and where they begin, but not which they are.
func firstDropped(queue *jetstream.ConsumerInfo, starts []uint64) uint64 {
	handedOut, from := 0, queue.AckFloor.Stream+1
	for _, start := range starts {
		if start <= queue.Delivered.Stream {
			handedOut, from = handedOut+1, min(from, start)
		}
	}
	if handedOut <= queue.NumAckPending && from > queue.AckFloor.Stream {
		return 0
	}
	return from
}

// RewindQueues mends each queue that is past the end of its stream, and would skip the next jobs.
func (l *Log) RewindQueues(ctx context.Context) (err error) {
	for _, stream := range l.streams() {
		err = errors.Join(err, stream.rewindQueues(ctx))
	}
	return err
}

func (s *Stream) queueNames() []string {
	switch s.name {
	case blobStream:
		return nil
	case controlStream:
		return []string{"erasers"}
	case deliveryStream:
		return []string{"webhookers"}
	}
	return []string{"runners", "webhookers", "erasers"}
}

func (s *Stream) rewindQueues(ctx context.Context) error {
	// unnoticed is far longer than a queue can be ahead before a gateway sees it.
	const unnoticed = time.Minute
	for _, name := range s.queueNames() {
		queue, err := s.queueInfo(ctx, name)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			continue
		} else if err != nil {
			return fmt.Errorf("%w: read queue %s of %s: %w", ErrUnavailable, name, s.name, err)
		}
		end, err := s.End(ctx)
		if err == nil && end < queue.Delivered.Stream {
			end, err = s.SettledEnd(ctx)
		}
		if err != nil {
			return err
		} else if end >= queue.Delivered.Stream {
			continue
		}
		// What was stored since it last handed out a job may already have been skipped.
		since := time.Now()
		if queue.Delivered.Last != nil {
			since = *queue.Delivered.Last
		}
		from := min(queue.AckFloor.Stream, end, s.Before(ctx, since.Add(-unnoticed))) + 1
		slog.Warn("a queue is past the end of its stream; winding it back", "queue", name, "stream", s.name, "fromPosition", from)
		if err := s.rewind(ctx, name, from); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stream) rewind(ctx context.Context, queue string, from uint64) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if _, err := s.js.ResetConsumerToSequence(ctx, s.name, queue, from); err != nil {
		return fmt.Errorf("%w: wind back queue %s of %s: %w", ErrUnavailable, queue, s.name, err)
	}
	return nil
}
