package lookup

import (
	"bytes"
	"context"
	"iter"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// A range holds a page of up to pageMessages, and of about pageBytes at most.
const pageMessages, pageBytes = 256, 2 << 20

// WholeSize is the stored size of a message's event, with what was spilled.
func WholeSize(message eventlog.Message) int64 {
	if !bytes.Contains(message.Data, []byte(`"spilled"`)) {
		return int64(len(message.Data))
	}
	return int64(len(message.Data)) + int64(eventlog.Outline(message).Event.GetSpilled().GetSize())
}

// IsLarge reports whether a request must borrow to hold a message's event.
func IsLarge(message eventlog.Message) bool { return WholeSize(message) > budget.Free }

// Decode gives a message's whole event, which takes the place of what the request held before.
func (r *Reader) Decode(ctx context.Context, message eventlog.Message) (events.Record, error) {
	if err := budget.Hold(ctx, WholeSize(message)); err != nil {
		return events.Record{}, err
	}
	return r.log.Decode(ctx, message)
}

// Scan is a range of an agent's log. It borrows for its pages once they prove heavy, and
// has none in hand when it gives a large message, whose reader may have to wait.
func (r *Reader) Scan(ctx context.Context, agent events.Agent, after, upTo uint64) iter.Seq2[eventlog.Message, error] {
	return func(yield func(eventlog.Message, error) bool) {
		for after < upTo {
			var large eventlog.Message
			var seen, page int64
			for message, err := range r.log.Partition(agent.Partition).Range(ctx, agent.Guard(), after, upTo) {
				if err == nil && IsLarge(message) {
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
