package worker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

// knock bounds how long a request waits for the one before it. Its gateway has given up by then.
const knock = 3 * time.Second

// door hears a turn's worker. It answers heartbeats itself, so that no slow write holds one up.
type door struct {
	conn     *nats.Conn
	turn     Turn
	requests chan *request
	// last is the request that ended the attempt, if one did.
	last *request
	// closed is closed when the attempt is over, and verdict is then the answer to all.
	closed  chan struct{}
	verdict workerv1.Status

	mu      sync.Mutex
	session string
	heard   time.Time
}

// request is a worker's write, read or heartbeat.
type request struct {
	*workerv1.Relayed
	conn *nats.Conn
	msg  *nats.Msg
}

func (r *request) reply(answer proto.Message) { pools.Answer(r.conn, r.msg, answer) }

func (r *request) settle(status workerv1.Status) {
	if r.GetRead() != nil {
		r.reply(&workerv1.ReadResponse{Status: status})
	} else {
		r.reply(&workerv1.Receipt{Status: status})
	}
}

func (s *standIn) openDoor(ctx context.Context) error {
	d := &door{conn: s.Conn, turn: s.turn, requests: make(chan *request), closed: make(chan struct{})}
	// The worker of an earlier attempt may have been silent for long, and needs only its chance to be heard.
	d.admit(s.journal.session, lease-steady)
	subscription, err := s.Conn.Subscribe(s.pool.Holder(s.turn.Leg()), func(msg *nats.Msg) { go d.hear(ctx, msg) })
	if err != nil {
		return err
	}
	s.door = d
	s.turn.Afterwards(func(ended bool) {
		_ = subscription.Unsubscribe()
		if d.verdict = workerv1.Status_STATUS_RETRY; ended {
			d.verdict = workerv1.Status_STATUS_GONE
		}
		if close(d.closed); d.last != nil {
			d.last.settle(d.verdict)
		}
	})
	return nil
}

// admit lets in one session, which counts as silent for so long already.
func (d *door) admit(session string, silent time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session, d.heard = session, time.Now().Add(-silent)
}

func (d *door) silence() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Since(d.heard)
}

func (d *door) recognizes(session string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if session == d.session {
		d.heard = time.Now()
	}
	return session == d.session
}

func (d *door) hear(ctx context.Context, msg *nats.Msg) {
	asked := &request{Relayed: &workerv1.Relayed{}, conn: d.conn, msg: msg}
	switch {
	case pools.Open(ctx, d.conn, msg, asked.Relayed) != nil:
	case !d.recognizes(asked.GetSession()):
		// A runner that was replaced, and does not know it yet, must not turn its successor's worker away.
		if d.turn.Holds() {
			asked.settle(workerv1.Status_STATUS_GONE)
		}
	case asked.GetBody() == nil:
		asked.settle(workerv1.Status_STATUS_OK)
	default:
		select {
		case d.requests <- asked:
		case <-d.closed:
			asked.settle(d.verdict)
		case <-time.After(knock):
		}
	}
}
