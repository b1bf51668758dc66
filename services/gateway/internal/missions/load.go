package missions

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

// This file is how the log is read for a client: within the gateway's budget.

const (
	parallelReads = 16
	// A range holds a page of up to pageMessages, and of about pageBytes at most.
	pageMessages, pageBytes = 256, 2 << 20
)

// sideReads bounds the parallel reads of all requests together. None of them waits for a client.
var sideReads = semaphore.NewWeighted(4 * parallelReads)

// wholeSize is the stored size of a message's event, with what was spilled.
func wholeSize(message eventlog.Message) int64 {
	if !bytes.Contains(message.Data, []byte(`"spilled"`)) {
		return int64(len(message.Data))
	}
	return int64(len(message.Data)) + int64(eventlog.Outline(message).Event.GetSpilled().GetSize())
}

func isLarge(message eventlog.Message) bool { return wholeSize(message) > budget.Free }

// decode gives a message's whole event, which takes the place of what the request held before.
func (s *Service) decode(ctx context.Context, message eventlog.Message) (events.Record, error) {
	if err := budget.Hold(ctx, wholeSize(message)); err != nil {
		return events.Record{}, err
	}
	return s.log.Decode(ctx, message)
}

// scan is a range of an agent's log. It borrows for its pages once they prove heavy, and
// has none in hand when it gives a large message, whose reader may have to wait.
func (s *Service) scan(ctx context.Context, agent events.Agent, after, upTo uint64) iter.Seq2[eventlog.Message, error] {
	return func(yield func(eventlog.Message, error) bool) {
		for after < upTo {
			var large eventlog.Message
			var seen, page int64
			for message, err := range s.log.Partition(agent.Partition).Range(ctx, agent.Guard(), after, upTo) {
				if err == nil && isLarge(message) {
					large = message
					break
				}
				size := int64(len(message.Data))
				if seen += size; err == nil && seen > budget.Free/2 && min(size*pageMessages, pageBytes) > page {
					page = min(2*size*pageMessages, pageBytes)
					err = budget.Hold(ctx, page)
				}
				if !yield(message, err) || err != nil {
					return
				}
			}
			_ = budget.Hold(ctx, 0) // Holding nothing cannot fail.
			if large.Position == 0 || !yield(large, nil) {
				return
			}
			after = large.Position
			_ = budget.Hold(ctx, 0)
		}
	}
}

// latestMessages gives the latest message of each mission that is still stored, in order.
// It reads ahead only as much as a request may hold for free.
func (s *Service) latestMessages(ctx context.Context, agent events.Agent, rows []index.Mission) (iter.Seq2[eventlog.Message, error], error) {
	ahead, err := s.readAhead(ctx, agent, rows, parallelReads)
	return func(yield func(eventlog.Message, error) bool) {
		for len(ahead) > 0 {
			for _, message := range ahead {
				if message.Position != 0 && !yield(message, nil) {
					return
				}
			}
			rows = rows[len(ahead):]
			var err error
			if ahead, err = s.readAhead(ctx, agent, rows, min(len(ahead), parallelReads)); err != nil {
				yield(eventlog.Message{}, err)
			}
		}
	}, err
}

// readAhead returns the latest messages of the first few rows. An erased mission has an empty one.
func (s *Service) readAhead(ctx context.Context, agent events.Agent, rows []index.Mission, width int) (ahead []eventlog.Message, err error) {
	for size := 0; len(ahead) < len(rows); width = min(2*width, parallelReads) {
		next := make([]eventlog.Message, min(width, len(rows)-len(ahead)))
		err := inParallel(ctx, len(next), func(ctx context.Context, i int) (err error) {
			if next[i], err = s.log.Partition(agent.Partition).At(ctx, rows[len(ahead)+i].Latest()); errors.Is(err, eventlog.ErrNotFound) {
				return nil
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, message := range next {
			if size += len(message.Data); size > budget.Free && len(ahead) > 0 {
				return ahead, nil
			}
			ahead = append(ahead, message)
		}
	}
	return ahead, nil
}

func inParallel(ctx context.Context, count int, read func(ctx context.Context, i int) error) error {
	width := min(count, parallelReads)
	if err := sideReads.Acquire(ctx, int64(width)); err != nil {
		return err
	}
	defer sideReads.Release(int64(width))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(max(width, 1))
	for i := range count {
		reads.Go(func() error { return read(ctx, i) })
	}
	return reads.Wait()
}
