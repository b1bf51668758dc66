package stream

import (
	"context"
	"errors"
	"iter"

	"github.com/houston/houston/internal/ops/pace"
)

// A range is read by single gets, whose cost does not depend on the size of the stream. A batch
// get first counts all later matches, which reads half the stream for a mission in its middle.
// Past its first page, a range is walked in several lanes at once, to hide the round trips.
const (
	lanes        = 8
	laneMessages = 32
	laneBytes    = 256 << 10
)

// Range reads a subject's messages after one position and up to another, which the caller knows
// to be stored. It holds one page in memory, and nothing on the server.
func (s *Stream) Range(ctx context.Context, subject string, after, upTo uint64) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		page := []lane{{after: after, upTo: upTo}}
		for after < upTo {
			_ = pace.Each(ctx, len(page), lanes, func(i int) error {
				page[i].walk(ctx, s, subject)
				return nil // It counts only once the lanes before have been read.
			})

			from, count, bytes := after, 0, 0
			for _, l := range page {
				for _, message := range l.messages {
					if count, bytes = count+1, bytes+len(message.Data); !yield(message, nil) {
						return
					}
				}
				if l.err != nil {
					yield(Message{}, l.err)
					return
				}
				if after = l.after; after < l.upTo {
					break // The lane filled up, so those after it would leave a gap.
				}
			}
			// At this page's density, each lane of the next will be half full.
			filled := max(float64(count)/laneMessages, float64(bytes)/laneBytes, 1.0/laneMessages)
			width := max(uint64(float64(after-from)/filled/2), 1)
			page = page[:0]
			for start := after; start < upTo && len(page) < lanes; start += width {
				page = append(page, lane{after: start, upTo: min(start+width, upTo)})
			}
		}
	}
}

// lane is a stretch of positions, and its messages up to after.
type lane struct {
	after, upTo uint64
	messages    []Message
	err         error
}

func (l *lane) walk(ctx context.Context, s *Stream, subject string) {
	for bytes := 0; l.after < l.upTo && len(l.messages) < laneMessages && bytes < laneBytes; {
		next, err := s.askReplica(ctx, getRequest{NextFor: subject, Seq: l.after + 1}, l.upTo)
		if errors.Is(err, ErrNotFound) || next.Position > l.upTo {
			l.after = l.upTo
			return
		}
		if l.err = err; err != nil {
			return
		}
		l.messages, l.after, bytes = append(l.messages, next), next.Position, bytes+len(next.Data)
	}
}
