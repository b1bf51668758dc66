package lookup

import (
	"context"
	"errors"
	"iter"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	parallelReads = 16
	// heldBytes of results end a page early, if it is held whole.
	heldBytes = 8 << 20
)

// sideReads bounds the parallel reads of all requests together. None of them waits for a client.
var sideReads = semaphore.NewWeighted(4 * parallelReads)

// Missions reads the missions of some rows, of any agents in a partition, each only as it is reached.
func (r *Reader) Missions(ctx context.Context, partition int, rows []index.Mission) (iter.Seq2[api.Mission, error], error) {
	messages, err := r.Messages(ctx, partition, latestOf(rows))
	return func(yield func(api.Mission, error) bool) {
		rows := rows
		for message, err := range messages {
			var record events.Record
			if err == nil {
				record, err = r.Decode(ctx, message)
			}
			agent, _, _ := events.ParseSubject(message.Subject)
			for err == nil && rows[0].Latest() != message.Position {
				rows = rows[1:]
			}
			if !yield(r.Show(agent, rows[0], record.Event), err) || err != nil {
				return
			}
		}
	}, err
}

// Reserve says how many of the rows make a page, and waits for the memory to hold them all.
func (r *Reader) Reserve(ctx context.Context, agent events.Agent, rows []index.Mission) (taken int, err error) {
	messages, err := r.Messages(ctx, agent.Partition, latestOf(rows))
	if err != nil {
		return 0, err
	}
	taken, size := len(rows), int64(0)
	for message, err := range messages {
		if err != nil {
			return 0, err
		}
		if size += WholeSize(message); size >= heldBytes {
			taken = 1 + slices.IndexFunc(rows, func(row index.Mission) bool { return row.Latest() == message.Position })
			break
		}
	}
	return taken, budget.Hold(ctx, size)
}

func latestOf(rows []index.Mission) []uint64 {
	positions := make([]uint64, len(rows))
	for i, row := range rows {
		positions[i] = row.Latest()
	}
	return positions
}

// Messages gives those at some positions that are still stored, in order.
// It reads ahead only as much as a request may hold for free.
func (r *Reader) Messages(ctx context.Context, partition int, positions []uint64) (iter.Seq2[stream.Message, error], error) {
	ahead, err := r.readAhead(ctx, partition, positions, parallelReads)
	return func(yield func(stream.Message, error) bool) {
		for len(ahead) > 0 {
			for _, message := range ahead {
				if message.Position != 0 && !yield(message, nil) {
					return
				}
			}
			positions = positions[len(ahead):]
			var err error
			if ahead, err = r.readAhead(ctx, partition, positions, min(len(ahead), parallelReads)); err != nil {
				yield(stream.Message{}, err)
			}
		}
	}, err
}

// readAhead returns the messages at the first few positions. One that was erased is empty.
func (r *Reader) readAhead(ctx context.Context, partition int, positions []uint64, width int) (ahead []stream.Message, err error) {
	for size := 0; len(ahead) < len(positions); width = min(2*width, parallelReads) {
		next := make([]stream.Message, min(width, len(positions)-len(ahead)))
		err := inParallel(ctx, len(next), func(ctx context.Context, i int) (err error) {
			if next[i], err = r.log.Partition(partition).At(ctx, positions[len(ahead)+i]); errors.Is(err, stream.ErrNotFound) {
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

// Filter keeps the rows whose latest event matches. That is its outline, unless whole is set.
func (r *Reader) Filter(ctx context.Context, agent events.Agent, rows []index.Mission, whole bool, matches func(index.Mission, *eventsv1.Event) bool) (_ []index.Mission, err error) {
	judge := func(i int, event *eventsv1.Event, err error) error {
		if err != nil && !errors.Is(err, refusal.ErrMissionNotFound) {
			return err
		}
		if event == nil || !matches(rows[i], event) {
			rows[i].ID = ""
		}
		return nil
	}
	large := make([]bool, len(rows)) // These are read whole, and so one at a time.
	for first := 0; first < len(rows) && err == nil; first += parallelReads {
		err = inParallel(ctx, min(parallelReads, len(rows)-first), func(ctx context.Context, i int) error {
			event, err := r.Outline(ctx, agent, rows[first+i].Latest())
			if large[first+i] = whole && event.GetSpilled() != nil; large[first+i] {
				return nil
			}
			return judge(first+i, event, err)
		})
	}
	for i, row := range rows {
		if large[i] && err == nil {
			record, failure := r.At(ctx, agent, row.Latest())
			err = judge(i, record.Event, failure)
		}
	}
	return slices.DeleteFunc(rows, func(row index.Mission) bool { return row.ID == "" }), err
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
