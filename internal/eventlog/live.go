package eventlog

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/pkg/events"
)

const (
	livePrefix = "houston.live."
	// liveBacklog is how many events may wait for a listener. More are dropped, and read later.
	liveBacklog = 128
)

// Live carries an agent's events as they are stored. It costs the server no consumer, and may
// lose or reorder events: check [Message.Follows], and fill gaps from the log.
type Live struct {
	// C yields messages for [Live.Stored].
	C <-chan *nats.Msg

	stream       *Stream
	subscription *nats.Subscription
}

// Listen subscribes to an agent's events.
func (l *Log) Listen(agent events.Agent) (*Live, error) {
	messages := make(chan *nats.Msg, liveBacklog)
	subscription, err := l.conn.ChanSubscribe(livePrefix+strings.TrimPrefix(agent.Guard(), logPrefix), messages)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return &Live{C: messages, stream: l.Partition(agent.Partition), subscription: subscription}, nil
}

// Stored returns the log's message for one from C, once it is known to be on disk.
func (live *Live) Stored(ctx context.Context, msg *nats.Msg) (Message, error) {
	message, ok := relayed(msg)
	if !ok {
		return Message{}, fmt.Errorf("a message on %s did not come from the log", msg.Subject)
	}
	return message, live.stream.confirm(ctx, message)
}

// Close ends the subscription.
func (live *Live) Close() { _ = live.subscription.Unsubscribe() }
