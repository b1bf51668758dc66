package stream

import (
	"context"

	"github.com/nats-io/nats.go"
)

// within is a server in this process that stores many guarded messages with one sync, as the one
// in `houston serve` does. A position of 0 says that a message was not stored.
type within interface {
	StoreEach(stream string, messages []*nats.Msg) (positions []uint64, err error)
}

// storeWithin gives neither a position nor an error if the writes are still to be published.
func (s *Stream) storeWithin(ctx context.Context, writes []Write) (uint64, error) {
	server, near := s.Conn.Opts.InProcessServer.(within)
	if !near || len(writes) > 1 || ctx.Err() != nil {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, TryTimeout)
	defer cancel()
	return s.near.join(ctx, writes, func(batch []*member) {
		positions, err := s.storeEach(server, batch)
		for i, m := range batch {
			if m.err = err; i < len(positions) && positions[i] != 0 {
				m.position = positions[i]
				s.Acknowledged(s.Name, Stamp{Position: m.position, OperationID: m.writes[0].OperationID})
			}
			close(m.done)
		}
	})
}

func (s *Stream) storeEach(server within, batch []*member) ([]uint64, error) {
	if s.Outdated.Err() != nil || !s.Conn.IsConnected() {
		return nil, nil
	}
	messages := make([]*nats.Msg, len(batch))
	for i, m := range batch {
		messages[i] = s.message(m.writes[0])
	}
	return server.StoreEach(s.Name, messages)
}
