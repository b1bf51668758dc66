package budget

import (
	"context"
	"slices"
	"sync"

	"github.com/houston/houston/internal/ops/heap"
	"github.com/houston/houston/internal/ops/metrics"
)

// lane lends bytes to organizations in turn, and to one organization's requests in order.
type lane struct {
	// share is what one organization may hold. A single loan may be larger, if it has no other.
	total, share int64

	mu   sync.Mutex
	lent int64
	orgs map[string]*borrower
	// turns has the organizations with waiting loans, the next to be served first.
	turns []*borrower
	// full says that a loan waits for the lane's room, and not only for its organization's.
	full bool
}

type borrower struct {
	org     string
	lent    int64
	waiting []*loan
}

type loan struct {
	lane    *lane
	to      *borrower
	bytes   int64
	granted chan struct{}
}

func newLane(total, share int64) *lane {
	return &lane{total: total, share: share, orgs: map[string]*borrower{}}
}

// borrow waits for a loan. If there is room at once, it gives one even though ctx has ended.
func (l *lane) borrow(ctx context.Context, org string, bytes int64) (*loan, error) {
	asked := l.ask(org, bytes)
	if asked.isGranted() {
		return asked, nil
	}
	metrics.MemoryWaiters.Inc()
	defer metrics.MemoryWaiters.Dec()
	heap.Tighten()
	defer heap.Loosen()
	select {
	case <-asked.granted:
		return asked, nil
	case <-ctx.Done():
		asked.end()
		return nil, ctx.Err()
	}
}

func (l *lane) ask(org string, bytes int64) *loan {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.orgs[org]
	if b == nil {
		b = &borrower{org: org}
		l.orgs[org] = b
	}
	asked := &loan{lane: l, to: b, bytes: min(bytes, l.total), granted: make(chan struct{})}
	if b.waiting = append(b.waiting, asked); len(b.waiting) == 1 {
		l.turns = append(l.turns, b)
	}
	l.grant()
	return asked
}

// grant stops at a loan that lacks only the lane's room, so that smaller ones cannot starve it.
func (l *lane) grant() {
	l.full = false
	for i := 0; i < len(l.turns); {
		b := l.turns[i]
		next := b.waiting[0]
		if b.lent > 0 && b.lent+next.bytes > l.share {
			i++
			continue
		}
		if l.full = l.lent+next.bytes > l.total; l.full {
			return
		}
		l.lent, b.lent = l.lent+next.bytes, b.lent+next.bytes
		if close(next.granted); next.bytes > medium {
			heap.Tighten()
		}
		l.turns = slices.Delete(l.turns, i, i+1)
		if b.waiting = b.waiting[1:]; len(b.waiting) > 0 {
			l.turns = append(l.turns, b)
		}
	}
}

func (n *loan) isGranted() bool {
	select {
	case <-n.granted:
		return true
	default:
		return false
	}
}

// end repays a loan, or withdraws one that still waits. A nil loan is none.
func (n *loan) end() {
	if n == nil {
		return
	}
	l, b := n.lane, n.to
	l.mu.Lock()
	defer l.mu.Unlock()
	if n.isGranted() {
		l.lent, b.lent = l.lent-n.bytes, b.lent-n.bytes
		if n.bytes > medium {
			defer heap.Loosen() // After the next loan's Tighten, since a change pauses the process.
		}
	} else if b.waiting = slices.DeleteFunc(b.waiting, func(other *loan) bool { return other == n }); len(b.waiting) == 0 {
		l.turns = slices.DeleteFunc(l.turns, func(other *borrower) bool { return other == b })
	}
	if b.lent == 0 && len(b.waiting) == 0 {
		delete(l.orgs, b.org)
	}
	l.grant()
}

// isWanted reports whether another loan waits for this one's bytes.
func (n *loan) isWanted() bool {
	if n == nil {
		return false
	}
	n.lane.mu.Lock()
	defer n.lane.mu.Unlock()
	return n.lane.full || len(n.to.waiting) > 0
}
