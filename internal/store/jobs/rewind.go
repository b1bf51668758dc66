package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/stream"
)

// A queue that has dropped jobs is wound back to the first of them. The jobs between come again,
// as after a restore, and find in the log that they were done.

// RequeueTurns gives a job back to each of a partition's open turns that has lost its own.
// Open lists the positions of their commands: if fresh, as of a moment after it is called.
func RequeueTurns(ctx context.Context, s *stream.Stream, open func(fresh bool) ([]uint64, error)) error {
	queue, err := Info(ctx, s, Runners)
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
	slog.Warn("a turn has not ended and has no job; offering it to the runners again", "stream", s.Name, "fromPosition", from)
	return rewindTo(ctx, s, queue.Name, from)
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

// Rewind mends each queue that is past the end of its stream, and would skip the next jobs.
func Rewind(ctx context.Context, s *stream.Stream) error {
	// unnoticed is far longer than a queue can be ahead before a gateway sees it.
	const unnoticed = time.Minute
	for _, name := range Of(s.Name) {
		queue, err := Info(ctx, s, name)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			continue
		} else if err != nil {
			return err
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
		slog.Warn("a queue is past the end of its stream; winding it back", "queue", name, "stream", s.Name, "fromPosition", from)
		if err := rewindTo(ctx, s, name, from); err != nil {
			return err
		}
	}
	return nil
}

func rewindTo(ctx context.Context, s *stream.Stream, queue string, from uint64) error {
	ctx, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	if _, err := s.JS.ResetConsumerToSequence(ctx, s.Name, queue, from); err != nil {
		return fmt.Errorf("%w: wind back queue %s of %s: %w", stream.ErrUnavailable, queue, s.Name, err)
	}
	return nil
}
