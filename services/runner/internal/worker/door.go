package worker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

// doorstep is how many requests may wait for the one before them. Another is sent again.
const doorstep = 64

// door hears a turn's worker. It answers heartbeats itself, so that no slow write holds one up.
type door struct {
	conn     *nats.Conn
	turn     Turn
	requests chan *request
	// last is the request that ended the attempt, if one did.
	last *request

	mu      sync.Mutex
	session string
	// worker has the session, if a heartbeat has said so.
	worker string
	heard  time.Time
	// entered says that the session has been heard at all.
	entered bool
	// verdict is the answer to all, once the attempt is over.
	verdict workerv1.Status
}

// request is a worker's write, read or heartbeat.
type request struct {
	*workerv1.Relayed
	// reply answers a write or a heartbeat, and replyToRead a read.
	reply       func(*workerv1.Receipt)
	replyToRead func(*workerv1.ReadResponse) (kept func() bool)
}

func (r *request) settle(status workerv1.Status) {
	if r.GetRead() != nil {
		r.replyToRead(&workerv1.ReadResponse{Status: status})
	} else {
		r.reply(&workerv1.Receipt{Status: status})
	}
}

func (s *standIn) openDoor(ctx context.Context) error {
	d := &door{conn: s.Conn, turn: s.turn, requests: make(chan *request, doorstep)}
	// The worker of an earlier attempt may have been silent for long, and needs only its chance to be heard.
	d.admit(s.journal.session.ID, lease-steady)
	subject := s.pool.Holder(s.turn.Leg())
	subscription, err := s.Conn.Subscribe(subject, func(msg *nats.Msg) {
		if pools.Size(msg) > len(msg.Data) {
			go d.open(ctx, msg) // It must be fetched.
		} else {
			d.open(ctx, msg)
		}
	})
	if err != nil {
		return err
	}
	s.door = d
	shut := pools.OpenDoor(s.Conn, subject, func(relayed *workerv1.Relayed, reply func(*workerv1.Receipt)) bool {
		if ctx.Err() != nil {
			return false // A successor elsewhere must hear it.
		}
		d.hear(&request{Relayed: relayed, reply: reply})
		return true
	})
	s.turn.Afterwards(func(ended bool) {
		shut()
		_ = subscription.Unsubscribe()
		d.close(ended)
	})
	return nil
}

func (d *door) close(ended bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.verdict = workerv1.Status_STATUS_RETRY; ended {
		d.verdict = workerv1.Status_STATUS_GONE
	}
	if d.last != nil {
		d.last.settle(d.verdict)
	}
	for len(d.requests) > 0 {
		(<-d.requests).settle(d.verdict)
	}
}

// admit lets in one session, which counts as silent for so long already.
func (d *door) admit(session string, silent time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.session, d.worker, d.heard, d.entered = session, "", time.Now().Add(-silent), false
}

// renew admits a new session in place of one that was only offered. One that has been heard stays.
func (d *door) renew() (session string, entered bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.entered {
		d.session, d.heard = ids.New(ids.Short), time.Now()
	}
	return d.session, d.entered
}

func (d *door) silence() (_ time.Duration, worker string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return time.Since(d.heard), d.worker
}

func (d *door) open(ctx context.Context, msg *nats.Msg) {
	asked := &request{
		Relayed:     &workerv1.Relayed{},
		reply:       func(receipt *workerv1.Receipt) { pools.Answer(d.conn, msg, receipt) },
		replyToRead: func(response *workerv1.ReadResponse) func() bool { return pools.Answer(d.conn, msg, response) },
	}
	if pools.Open(ctx, d.conn, msg, asked.Relayed) == nil {
		d.hear(asked)
	}
}

func (d *door) hear(asked *request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.verdict != workerv1.Status_STATUS_UNSPECIFIED:
		asked.settle(d.verdict)
	case asked.GetSession() != d.session:
		go func() {
			// A runner that was replaced, and does not know it yet, must not turn its successor's worker away.
			if d.turn.Holds() {
				asked.settle(workerv1.Status_STATUS_GONE)
			}
		}()
	case asked.GetBody() == nil:
		d.worker, d.heard, d.entered = asked.GetWorkerId(), time.Now(), true
		asked.settle(workerv1.Status_STATUS_OK)
	default:
		d.heard, d.entered = time.Now(), true
		select {
		case d.requests <- asked:
		default:
			asked.settle(workerv1.Status_STATUS_RETRY)
		}
	}
}
