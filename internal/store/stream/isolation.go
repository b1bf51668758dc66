package stream

import (
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	// rollCall is answered by every server of a cluster, for any account.
	rollCall         = "$SYS.REQ.ACCOUNT.PING.STATZ"
	rollCallInterval = 400 * time.Millisecond
	// lonelyCalls in a row take 2 s, which leaves a runner time to move before its lease runs out.
	lonelyCalls = 5
)

func callRoll(conn *nats.Conn, inbox string) error {
	return conn.PublishRequest(rollCall, inbox, []byte(`{"include_unused":true}`))
}

// leaveIsolated moves the connection whenever its server has lost all the others, until it is
// closed. Such a server answers pings, and may for a while believe that it leads, but can store nothing.
func leaveIsolated(conn *nats.Conn) {
	answers, inbox := make(chan *nats.Msg, 64), conn.NewInbox()
	if _, err := conn.ChanSubscribe(inbox, answers); err != nil {
		return // The connection is closed.
	}
	calls := time.NewTicker(rollCallInterval)
	defer calls.Stop()
	// Counting answers, not time, means that a pause of this process or a refusal proves nothing.
	for lonely := 0; !conn.IsClosed(); {
		select {
		case <-calls.C:
			if conn.ConnectedClusterName() != "" && len(conn.Servers()) > 1 {
				_ = callRoll(conn, inbox) // The next call will do.
			}
		case msg := <-answers:
			if server := whoAnswered(msg); server.ID == "" || server.ID != conn.ConnectedServerId() {
				lonely = 0
			} else if lonely++; lonely == lonelyCalls {
				lonely = 0
				slog.Warn("this NATS server cannot reach the others; trying another", "server", conn.ConnectedUrlRedacted())
				_ = conn.ForceReconnect() // It fails only once the connection is closed.
			}
		}
	}
}
