package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// Connect dials NATS as the log needs it. It returns at once, and reconnects for ever.
func Connect(urls, name string, options ...nats.Option) (*nats.Conn, error) {
	conn, err := nats.Connect(urls, append([]nats.Option{
		nats.Name(name),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		// The first tries come soon, since a runner whose connection stays closed is taken for dead.
		nats.CustomReconnectDelay(func(tries int) time.Duration {
			wait := time.Duration(min(tries, 15)) * 20 * time.Millisecond
			return wait - rand.N(wait/3+1)
		}),
		nats.Timeout(time.Second),
		// With no buffer, a write made while disconnected fails at once and is known not to be stored.
		nats.ReconnectBufSize(-1),
		// A frozen server must be noticed before a runner's lease runs out.
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(2),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				slog.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			slog.Info("connected to NATS", "server", conn.ConnectedUrlRedacted())
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// Live readers fill what they drop from the log.
			if !errors.Is(err, nats.ErrSlowConsumer) {
				slog.Warn("NATS reported an error", "error", err)
			}
		}),
	}, options...)...)
	if err == nil {
		go leaveIsolated(conn)
	}
	return conn, err
}

// OnDisturbance calls notice after each reconnect and each election of a leader, until ctx ends.
// At such times messages are lost, and live processes look dead.
func (l *Link) OnDisturbance(ctx context.Context, notice func()) error {
	elections, err := l.Conn.Subscribe("$JS.EVENT.ADVISORY.*.LEADER_ELECTED.>", func(msg *nats.Msg) {
		// A new feed has an "election" too, which disturbs nobody.
		if !strings.Contains(msg.Subject, "."+FeedPrefix) {
			notice()
		}
	})
	if err != nil {
		return fmt.Errorf("watch for elections: %w", err)
	}
	reconnects := l.Conn.StatusChanged(nats.CONNECTED)
	go func() {
		defer l.Conn.RemoveStatusListener(reconnects)
		for {
			select {
			case _, open := <-reconnects:
				if !open {
					return
				}
				notice()
			case <-ctx.Done():
				_ = elections.Unsubscribe()
				return
			}
		}
	}()
	return nil
}
