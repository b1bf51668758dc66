package stream

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Within is a server in this process that stores many guarded messages with one sync, as the one in `houston serve` does.
type Within interface {
	// StoreEach gives the position 0 for a message that it did not store.
	StoreEach(stream string, messages []Guarded) (positions []uint64, err error)
	// Last is not answered for a stream that is not there, and has the position 0 for a subject with no message.
	Last(stream, subject string) (_ Message, answered bool)
	// Queue is the same for all who write to a stream, so that the services share their syncs.
	Queue(stream string) *Queue
}

// Guarded is a [Write] as it would be published. Its Header is encoded, and lacks the guard, which no reader of the stream needs.
type Guarded struct {
	Subject, Guard string
	Head           uint64
	Header, Data   []byte
}

// storeWithin gives neither a position nor an error if the writes are still to be published.
func (s *Stream) storeWithin(ctx context.Context, writes []Write) (uint64, error) {
	server, near := s.Conn.Opts.InProcessServer.(Within)
	if !near || len(writes) > 1 || ctx.Err() != nil || s.Outdated.Err() != nil || !s.Conn.IsConnected() {
		return 0, nil //nolint:nilerr // Publishing says why a write is not sent.
	}
	m := &member{writes: writes, from: s.Link, guarded: s.Guarded(writes[0])}
	return server.Queue(s.Name).join(ctx, m, time.After(TryTimeout), func(batch []*member) {
		messages := make([]Guarded, len(batch))
		for i, m := range batch {
			messages[i] = m.guarded
		}
		positions, err := server.StoreEach(s.Name, messages)
		var told []*Link // Each needs to hear only of its last.
		for i, m := range slices.Backward(batch) {
			if m.err = err; err == nil {
				m.position = positions[i]
			}
			if m.position != 0 && !slices.Contains(told, m.from) {
				m.from.Acknowledged(s.Name, Stamp{Position: m.position, OperationID: m.writes[0].OperationID})
				told = append(told, m.from)
			}
		}
		for _, m := range batch {
			close(m.done)
		}
	})
}

// lastWithin waits on another goroutine, since a disk that hangs holds the stream's lock.
func (s *Stream) lastWithin(ctx context.Context, subject string) (_ Message, answered bool) {
	server, near := s.Conn.Opts.InProcessServer.(Within)
	if !near || !s.Conn.IsConnected() {
		return Message{}, false
	}
	answer := make(chan Message, 1)
	go func() {
		defer close(answer)
		if last, answered := server.Last(s.Name, subject); answered {
			answer <- last
		}
	}()
	select {
	case last, answered := <-answer:
		return last, answered
	case <-ctx.Done():
	case <-time.After(TryTimeout):
	}
	return Message{}, false
}

// Guarded encodes a write. One whose headers would need escaping gives a blank, which no server stores.
func (s *Stream) Guarded(w Write) Guarded {
	header := append(make([]byte, 0, 192), "NATS/1.0\r\n"...)
	for name, value := range w.Headers {
		if strings.ContainsRune(value, '\n') || strings.ContainsRune(value, '\r') {
			return Guarded{}
		}
		header = append(append(append(append(header, name...), ": "...), value...), "\r\n"...)
	}
	return Guarded{Subject: s.WriteSubject(w.Subject), Guard: w.Guard, Head: w.Head, Header: append(header, "\r\n"...), Data: w.Data}
}
