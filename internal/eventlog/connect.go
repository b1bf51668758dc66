package eventlog

import (
	"errors"
	"log/slog"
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
		nats.ReconnectWait(200 * time.Millisecond),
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
