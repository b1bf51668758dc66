package mcptools

import (
	"context"
	"fmt"
	"time"
)

// A clock times one call. Many servers work on one call at a time, and some answer none until all
// are done. So that waiting its turn costs a call nothing, it also gets the time of each call beside
// it: that one's timeout while it runs, and then no more than it took.
type clock struct {
	timer    *time.Timer
	deadline time.Time
	// shared says that another call ran at the same time.
	shared bool
}

func (c *clock) extend(by time.Duration) {
	c.deadline, c.shared = c.deadline.Add(by), true
	c.timer.Reset(time.Until(c.deadline))
}

// begin bounds ctx by the turn and a timeout.
func (s *server) begin(ctx context.Context, timeout time.Duration) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.turn, func() { cancel(nil) })
	s.mu.Lock()
	defer s.mu.Unlock()
	began := time.Now()
	own := &clock{deadline: began.Add(timeout)}
	own.timer = time.AfterFunc(timeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if own.shared {
			cancel(fmt.Errorf("no answer within %v; another call may have kept it busy, so try this one alone", timeout))
		} else {
			cancel(fmt.Errorf("no answer within %v", timeout))
		}
	})
	for other := range s.clocks {
		own.extend(timeout)
		other.extend(timeout)
	}
	s.clocks[own] = true
	return ctx, func() {
		stop()
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		own.timer.Stop()
		delete(s.clocks, own)
		for other := range s.clocks {
			other.extend(min(time.Since(began)-timeout, 0))
		}
	}
}
