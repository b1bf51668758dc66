package agentlog

import (
	"context"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// liveBacklog is how many events may wait for a listener. More are dropped, and read later.
const liveBacklog = 128

// Live carries an agent's events as they are stored. It costs the server no consumer, and may
// lose or reorder events: check [stream.Message.Follows], and fill gaps from the log.
type Live struct {
	// C yields messages for [Live.Stored].
	C <-chan *nats.Msg

	stream       *stream.Stream
	subscription *nats.Subscription
}

// Listen subscribes to the agent's events.
func (l Log) Listen() (*Live, error) {
	messages := make(chan *nats.Msg, liveBacklog)
	subscription, err := l.Stream.Conn.ChanSubscribe(layout.LivePrefix+strings.TrimPrefix(l.Guard(), events.SubjectPrefix), messages)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
	}
	return &Live{C: messages, stream: l.Stream, subscription: subscription}, nil
}

// Stored returns the log's message for one from C, once it is known to be on disk.
func (live *Live) Stored(ctx context.Context, msg *nats.Msg) (stream.Message, error) {
	message, ok := stream.Relayed(msg)
	if !ok {
		return stream.Message{}, fmt.Errorf("a message on %s did not come from the log", msg.Subject)
	}
	return message, live.stream.Confirm(ctx, message)
}

// Close ends the subscription.
func (live *Live) Close() { _ = live.subscription.Unsubscribe() }
