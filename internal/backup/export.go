package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/houston/houston/internal/store/stream"
)

// A page of an export is small, since the server holds back writes while it reads one.
const (
	exportMessages = 512
	exportBytes    = 2 << 20
)

// stored is all that a stream keeps of a message.
type stored struct {
	Subject  string
	Position uint64
	Time     time.Time
	// Header is as on the wire, and may be empty.
	Header, Data []byte
}

// export reads all of a stream after one position and up to another, which is stored. It leaves
// out only what has been deleted, and keeps nothing on the server, so it outlasts an election.
func export(ctx context.Context, s *stream.Stream, after, upTo uint64) iter.Seq2[stored, error] {
	return func(yield func(stored, error) bool) {
		for after < upTo {
			page, err := stream.Retried(ctx, "read "+s.Name, func(ctx context.Context) ([]stored, error) { return readPage(ctx, s, after, upTo) })
			if err != nil {
				yield(stored{}, err)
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

// readPage gives the next messages, from any replica. It is empty only if the leader has none up to upTo.
func readPage(ctx context.Context, s *stream.Stream, after, upTo uint64) (page []stored, err error) {
	batch, err := jetstreamext.GetBatch(ctx, s.JS, s.Name, int(min(exportMessages, upTo-after)),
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
		page = append(page, stored{
			Subject: message.Subject, Position: message.Sequence, Time: message.Time, Header: storedHeader(message.Header), Data: message.Data,
		})
	}
	if len(page) > 0 {
		return page, nil
	}
	switch next, err := s.NextStored(ctx, ">", after, upTo); {
	case errors.Is(err, stream.ErrNotFound), next.Position > upTo:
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
		"Nats-Num-Pending", "Nats-Batch-Id", "Nats-Batch-Sequence", "Nats-Batch-Commit",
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

// writeEntry encodes a message as JetStream's snapshots do. It makes many small writes, so w should have a buffer.
func writeEntry(w *archive.Writer, message stored) error {
	err := w.WriteHeader(&archive.Header{
		Name: message.Subject, Sequence: message.Position, Timestamp: message.Time.UnixNano(),
		HeaderSize: int64(len(message.Header)), PayloadSize: int64(len(message.Data)),
	})
	if err == nil {
		_, err = w.Write(message.Header)
	}
	if err == nil {
		_, err = w.Write(message.Data)
	}
	return err
}

// readArchive decodes what [writeEntry] wrote.
func readArchive(r io.Reader) iter.Seq2[stored, error] {
	// maxMessage is the most that NATS lets max_payload be.
	const maxMessage = 64 << 20
	return func(yield func(stored, error) bool) {
		for entries := archive.NewReader(r); ; {
			entry, err := entries.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			if err == nil && entry.HeaderSize+entry.PayloadSize > maxMessage {
				err = archive.ErrInvalidArchive
			}
			if err != nil {
				yield(stored{}, err)
				return
			}
			both := make([]byte, entry.HeaderSize+entry.PayloadSize)
			_, err = io.ReadFull(entries, both)
			message := stored{
				Subject: entry.Name, Position: entry.Sequence, Time: time.Unix(0, entry.Timestamp),
				Header: both[:entry.HeaderSize], Data: both[entry.HeaderSize:],
			}
			if !yield(message, err) || err != nil {
				return
			}
		}
	}
}
