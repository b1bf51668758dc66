package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

const (
	// One message offers at most offerSize turns, and more than one only within a page.
	offerSize = 32
	// offerWait is how long a gateway has to take them.
	offerWait = time.Second
)

// offer is a turn that waits for a poll.
type offer struct {
	assignment *workerv1.Assignment
	size       int
	// renew gives each try a session of its own, unless a poll is found to have taken the last, too late to say so.
	renew func() (_ pools.Lease, taken bool)
	// taken gets the session that a poll took.
	taken chan string
}

// offers has a queue for each pool that has turns waiting on this runner.
type offers struct {
	mu     sync.Mutex
	queues map[pools.Pool]*queue
}

type queue struct {
	offers []*offer
	// moved is when it began, or an offer last left it.
	moved time.Time
}

func (o *offers) add(conn *nats.Conn, pool pools.Pool, offered *offer) (withdraw func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.queues == nil {
		o.queues = map[pools.Pool]*queue{}
	}
	if o.queues[pool] == nil {
		o.queues[pool] = &queue{moved: time.Now()}
		go o.serve(conn, pool)
	}
	o.queues[pool].offers = append(o.queues[pool].offers, offered)
	return func() { o.remove(pool, offered) }
}

func (o *offers) remove(pool pools.Pool, gone ...*offer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if q := o.queues[pool]; q != nil && len(gone) > 0 {
		q.offers, q.moved = slices.DeleteFunc(q.offers, func(other *offer) bool { return slices.Contains(gone, other) }), time.Now()
	}
}

// isLastOfStalled reports whether an offer is the newest of a queue that has not moved for a lease.
func (o *offers) isLastOfStalled(pool pools.Pool, offered *offer) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	q := o.queues[pool]
	return q != nil && len(q.offers) > 0 && q.offers[len(q.offers)-1] == offered && time.Since(q.moved) > lease
}

// next gives the oldest offers. With none, the queue is dropped.
func (o *offers) next(pool pools.Pool) (batch []*offer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	size := 0
	for _, offered := range o.queues[pool].offers {
		if size += offered.size; len(batch) == offerSize || (len(batch) > 0 && size > pageSize) {
			break
		}
		batch = append(batch, offered)
	}
	if len(batch) == 0 {
		delete(o.queues, pool)
	}
	return batch
}

// serve offers a queue's turns until it is empty. While no poll waits, it listens for the next.
func (o *offers) serve(conn *nats.Conn, pool pools.Pool) {
	polled := make(chan struct{}, 1)
	var listening *nats.Subscription
	defer func() { _ = listening.Unsubscribe() }()
	for batch := o.next(pool); batch != nil; batch = o.next(pool) {
		if o.send(conn, pool, batch) {
			continue
		}
		if listening == nil {
			var err error
			if listening, err = conn.Subscribe(pool.Polls(), func(*nats.Msg) {
				select {
				case polled <- struct{}{}:
				default:
				}
			}); err == nil {
				continue // A poll may have come meanwhile.
			}
		}
		select {
		case <-polled:
		case <-time.After(look):
		}
	}
}

// send reports whether the next batch may follow at once.
func (o *offers) send(conn *nats.Conn, pool pools.Pool, batch []*offer) bool {
	offered, sessions := &workerv1.PollResponse{}, make([]string, len(batch))
	for i, one := range batch {
		lease, taken := one.renew()
		if taken {
			o.remove(pool, one)
			one.taken <- lease.Session
			return true
		}
		one.assignment.Lease, sessions[i] = lease.String(), lease.Session
		offered.Assignments = append(offered.Assignments, one.assignment)
	}
	ctx, taken := context.Background(), &workerv1.Taken{}
	answer, err := pools.Ask(ctx, conn, pool.Offers(), offered, offerWait)
	if err != nil || pools.Open(ctx, conn, answer, taken) != nil {
		return false
	}
	batch = batch[:min(int(taken.GetCount()), len(batch))]
	o.remove(pool, batch...)
	for i, one := range batch {
		one.taken <- sessions[i]
	}
	return true
}
