package stream

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Group commit. A single server syncs each message before it reads the next, so under load the
// writes of different agents are sent as one atomic batch, which it syncs once. Each write keeps
// its own guard, and is acknowledged only when the batch is on disk. A cluster needs none of
// this, since Raft groups its writes. A server in this process needs no batch: see [Within].
const (
	// groupFrom is how many writes must be under way for a batch to beat single writes: the
	// server stages each batch in a file of its own.
	groupFrom = 12
	// A stock server takes batches of up to 1,000 messages.
	groupWrites = 500
	groupBytes  = 4 << 20
	// maxLinger bounds the wait between two batches, which is a quarter of what the first took.
	maxLinger = 5 * time.Millisecond
)

// groupCommit, set to "always" by the linker's -X, makes tests take this path for every write.
var groupCommit string

// Queue has the writes that wait for a batch.
type Queue struct {
	mu       sync.Mutex
	waiting  []*member
	flushing bool
}

// member is one call's writes, which stay together.
type member struct {
	writes []Write
	// These two are for a server [Within].
	from    *Link
	guarded Guarded
	// taken is set by whoever comes first: the sender, or the caller giving up.
	taken    atomic.Bool
	done     chan struct{}
	position uint64
	err      error
}

// publish sends the writes once: by themselves, or in a batch with others'.
func (s *Stream) publish(ctx context.Context, writes []Write) (uint64, error) {
	if s.StandIn != nil {
		return s.StandIn.Store(ctx, s.Name, writes)
	} else if s.SyncSubject == "" {
		return s.send(ctx, writes)
	}
	if position, err := s.storeWithin(ctx, writes); position != 0 || err != nil {
		return position, err
	}
	defer s.underWay.Add(-1)
	if crowd := s.underWay.Add(1); groupCommit != "always" && (crowd < groupFrom || s.Conn.ConnectedClusterName() != "") {
		return s.send(ctx, writes)
	}
	return s.queue.join(ctx, &member{writes: writes}, nil, s.commitAndLinger)
}

// join waits, unless that gets late, for the member's turn in a batch, which it has commit store.
func (q *Queue) join(ctx context.Context, m *member, late <-chan time.Time, commit func([]*member)) (uint64, error) {
	m.done = make(chan struct{})
	q.mu.Lock()
	if q.waiting = append(q.waiting, m); !q.flushing {
		q.flushing = true
		go q.flush(commit)
	}
	q.mu.Unlock()
	select {
	case <-m.done:
		return m.position, m.err
	case <-ctx.Done():
	case <-late:
	}
	err := cmp.Or(ctx.Err(), context.DeadlineExceeded)
	if m.taken.CompareAndSwap(false, true) {
		return 0, fmt.Errorf("%w: %w", errNotSent, err)
	}
	return 0, err
}

// flush stores one batch at a time, while the next gathers.
func (q *Queue) flush(commit func([]*member)) {
	for batch := q.take(); batch != nil; batch = q.take() {
		commit(batch)
	}
}

// commitAndLinger waits for the batch's writers unless the next batch is full: much of a batch's cost
// is fixed, and most of them have a next write.
func (s *Stream) commitAndLinger(batch []*member) {
	began := time.Now()
	s.commit(batch)
	if len(batch) > 1 && s.underWay.Load() < groupWrites {
		time.Sleep(min(time.Since(began)/4, maxLinger))
	}
}

// take removes the next batch from the queue. A member whose guard is already in it waits for a
// later one: the server checks all of a batch's guards first, and so would store both.
func (q *Queue) take() (batch []*member) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var later []*member
	guards, bytes := make(map[string]bool, len(q.waiting)), 0
	for _, m := range q.waiting {
		fits := len(guards)+len(m.writes) <= groupWrites && bytes < groupBytes
		for _, write := range m.writes {
			fits = fits && !guards[write.Guard]
		}
		if !fits && batch != nil {
			later = append(later, m)
		} else if m.taken.CompareAndSwap(false, true) {
			batch = append(batch, m)
			for _, write := range m.writes {
				guards[write.Guard], bytes = true, bytes+len(write.Data)
			}
		}
	}
	q.waiting, q.flushing = later, batch != nil
	return batch
}

// commit sends a batch. One stale guard fails all of it, and the server does not say which, so a
// refused batch is halved until each member has an answer of its own.
func (s *Stream) commit(batch []*member) {
	var writes []Write
	for _, m := range batch {
		writes = append(writes, m.writes...)
	}
	position, err := s.send(context.Background(), writes)
	if len(batch) > 1 && (RefusedWith(err, codeWrongHead) || turnedAway(err)) {
		s.commit(batch[:len(batch)/2])
		s.commit(batch[len(batch)/2:])
		return
	}
	// A batch has consecutive positions, and its acknowledgement names the last.
	following := len(writes)
	for _, m := range batch {
		if following -= len(m.writes); err == nil {
			m.position = position - uint64(following)
		}
		m.err = err
		close(m.done)
	}
}
