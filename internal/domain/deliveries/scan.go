package deliveries

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
)

const (
	// scanLimit bounds the records that one call reads, whether or not they are wanted.
	scanLimit = 10_000
	// clockSlack covers the difference between the clocks of a record's writer and of NATS.
	clockSlack = 5 * time.Minute
)

// Span is the part of the log that a scan has yet to read. The zero value begins a scan, and is
// what a finished one returns. Its end is fixed, so a scan never chases its own resends.
type Span struct{ After, UpTo uint64 }

// Scan shows visit the records that match a key and were written since a time, oldest first,
// until it returns false or an error. It may also stop early by itself, and returns what is left.
func Scan(ctx context.Context, log *store.Log, key Key, since time.Time, span Span, visit func(Entry) (more bool, err error)) (Span, error) {
	if span == (Span{}) {
		head, err := Head(ctx, log, key)
		if errors.Is(err, stream.ErrNotFound) {
			return Span{}, nil
		} else if err != nil {
			return Span{}, err
		}
		span.UpTo = head.Position
		if from := since.Add(-clockSlack); head.GetTime() != nil && head.GetTime().AsTime().Before(from) {
			return Span{}, nil
		} else if from.Unix() > 0 {
			span.After = log.Deliveries.Before(ctx, from)
		}
	}
	read := 0
	for message, err := range log.Deliveries.Range(ctx, key.Subject(), span.After, span.UpTo) {
		if err != nil {
			return Span{}, err
		}
		more := true
		if entry := Decode(message); entry.Readable() && !entry.GetTime().AsTime().Before(since) {
			if more, err = visit(entry); err != nil {
				return Span{}, err
			}
		}
		if read++; (!more || read == scanLimit) && message.Position < span.UpTo {
			return Span{After: message.Position, UpTo: span.UpTo}, nil
		}
	}
	return Span{}, nil
}

// OfTurn lists the deliveries of one of a mission's turns, its webhook first. With a zero turn, that is the
// latest to have any.
func OfTurn(ctx context.Context, log *store.Log, key Key) ([]Key, error) {
	wanted, byTurn := key.Turn, map[uint32][]Key{}
	var latest uint32
	note := func(entry Entry) (bool, error) {
		if found := KeyOf(entry.GetDelivery()); found.Turn != 0 && !slices.Contains(byTurn[found.Turn], found) {
			byTurn[found.Turn], latest = append(byTurn[found.Turn], found), max(latest, found.Turn)
		}
		return true, nil
	}
	key.Turn = 0
	span, err := Scan(ctx, log, key, time.Time{}, Span{}, note)
	for span != (Span{}) {
		span, err = Scan(ctx, log, key, time.Time{}, span, note)
	}
	keys := byTurn[cmp.Or(wanted, latest)]
	slices.SortFunc(keys, func(a, b Key) int { return cmp.Compare(a.PushConfig, b.PushConfig) })
	return keys, err
}
