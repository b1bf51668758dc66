package lookup

import (
	"bytes"
	"context"
	"iter"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
)

// A range holds a page of up to pageMessages, and of about pageBytes at most.
const pageMessages, pageBytes = 256, 2 << 20

// WholeSize is the stored size of a message's event, with what was spilled.
func WholeSize(message stream.Message) int64 {
	if !bytes.Contains(message.Data, []byte(`"spilled"`)) {
		return int64(len(message.Data))
	}
	return int64(len(message.Data)) + int64(agentlog.Outline(message).Event.GetSpilled().GetSize())
}

// IsLarge reports whether a request must borrow to hold a message's event.
func IsLarge(message stream.Message) bool { return WholeSize(message) > budget.Free }

// Decode gives a message's whole event, which takes the place of what the request held before.
func (r *Reader) Decode(ctx context.Context, message stream.Message) (events.Record, error) {
	if err := budget.Hold(ctx, WholeSize(message)); err != nil {
		return events.Record{}, err
	}
	return agentlog.Decode(ctx, r.log.Blobs, message)
}

// Scan is a range of a lane. It borrows for its pages once they prove heavy, and
// has none in hand when it gives a large message, whose reader may have to wait.
func (r *Reader) Scan(ctx context.Context, lane agentlog.Log, after, upTo uint64) iter.Seq2[stream.Message, error] {
	return func(yield func(stream.Message, error) bool) {
		for after < upTo {
			var large stream.Message
			var seen, page int64
			for message, err := range lane.Range(ctx, after, upTo) {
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
