package stream

import (
	"context"

	"github.com/nats-io/nats.go"
)

// Within is a server in this process that stores many guarded messages with one sync, as the one in `houston serve` does.
type Within interface {
	// StoreEach gives the position 0 for a message that it did not store.
	StoreEach(stream string, messages []*nats.Msg) (positions []uint64, err error)
	// Queue is the same for all who write to a stream, so that the services share their syncs.
	Queue(stream string) *Queue
}

// storeWithin gives neither a position nor an error if the writes are still to be published.
func (s *Stream) storeWithin(ctx context.Context, writes []Write) (uint64, error) {
	server, near := s.Conn.Opts.InProcessServer.(Within)
	if !near || len(writes) > 1 || ctx.Err() != nil || s.Outdated.Err() != nil || !s.Conn.IsConnected() {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(ctx, TryTimeout)
	defer cancel()
	position, err := server.Queue(s.Name).join(ctx, writes, func(batch []*member) {
		messages := make([]*nats.Msg, len(batch))
		for i, m := range batch {
			messages[i] = s.message(m.writes[0])
		}
		positions, err := server.StoreEach(s.Name, messages)
		for i, m := range batch {
			if m.err = err; err == nil {
				m.position = positions[i]
			}
			close(m.done)
		}
	})
	if position != 0 {
		s.Acknowledged(s.Name, Stamp{Position: position, OperationID: writes[0].OperationID})
	}
	return position, err
}
