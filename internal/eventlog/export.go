package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// A page of an export is small, since the server holds back writes while it reads one.
const (
	exportMessages = 512
	exportBytes    = 2 << 20
)

// Stored is all that a stream keeps of a message.
type Stored struct {
	Subject  string
	Position uint64
	Time     time.Time
	// Header is as on the wire, and may be empty.
	Header, Data []byte
}

// Bookmark is a queue, and the position up to which all its jobs are done.
type Bookmark struct {
	Config jetstream.ConsumerConfig `json:"config"`
	Done   uint64                   `json:"done"`
}

// Export reads all of a stream after one position and up to another, which is stored. It leaves
// out only what has been deleted, and keeps nothing on the server, so it outlasts an election.
func (l *Log) Export(ctx context.Context, name string, after, upTo uint64) iter.Seq2[Stored, error] {
	stream := l.stream(name)
	return func(yield func(Stored, error) bool) {
		for after < upTo {
			page, err := retried(ctx, "read "+name, func(ctx context.Context) ([]Stored, error) { return stream.page(ctx, after, upTo) })
			if err != nil {
				yield(Stored{}, err)
			}
			for _, message := range page {
				if after = message.Position; after > upTo || !yield(message, nil) {
					return
				}
			}
			if len(page) == 0 {
				return
			}
		}
	}
}

var errReplicaBehind = errors.New("no replica that answers has the next message")

// page is the next messages, from any replica. It is empty only if the leader has none up to upTo.
func (s *Stream) page(ctx context.Context, after, upTo uint64) (page []Stored, err error) {
	batch, err := jetstreamext.GetBatch(ctx, s.js, s.name, int(min(exportMessages, upTo-after)),
		jetstreamext.GetBatchSeq(after+1), jetstreamext.GetBatchMaxBytes(exportBytes))
	if err != nil {
		return nil, err
	}
	var previous uint64
	for message, err := range batch {
		// Each answer names the one before it, which tells a lost message from a deleted one.
		if err != nil || message.Header.Get(jetstream.LastSequenceHeader) != strconv.FormatUint(previous, 10) {
			break
		}
		previous = message.Sequence
		page = append(page, Stored{
			Subject: message.Subject, Position: message.Sequence, Time: message.Time, Header: storedHeader(message.Header), Data: message.Data,
		})
	}
	if len(page) > 0 {
		return page, nil
	}
	switch next, err := s.askStored(ctx, getRequest{NextFor: ">", Seq: after + 1}, upTo); {
	case errors.Is(err, ErrNotFound), next.Position > upTo:
		return nil, nil
	case err != nil:
		return nil, err
	default:
		return nil, fmt.Errorf("%w, at position %d", errReplicaBehind, next.Position)
	}
}

// storedHeader leaves out what a direct get adds, and the marks of a batch: a copy may end inside one.
func storedHeader(header nats.Header) []byte {
	for _, name := range []string{
		jetstream.StreamHeader, jetstream.SubjectHeader, jetstream.SequenceHeader, jetstream.TimeStampHeaer, jetstream.LastSequenceHeader,
		"Nats-Num-Pending", headerBatchID, headerBatchSequence, headerBatchCommit,
	} {
		header.Del(name)
	}
	if len(header) == 0 {
		return nil
	}
	wire := bytes.NewBufferString("NATS/1.0\r\n")
	_ = http.Header(header).Write(wire) // A buffer takes everything.
	return append(wire.Bytes(), "\r\n"...)
}
