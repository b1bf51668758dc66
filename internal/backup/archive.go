package backup

import (
	"errors"
	"io"
	"iter"
	"time"

	"github.com/nats-io/nats-server/v2/server/archive"
)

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
