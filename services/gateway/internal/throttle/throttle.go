// Package throttle bounds what one user asks of one gateway: requests a second, and open streams.
package throttle

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/refusal"
)

const (
	// retryAfter refills a whole burst, and is the least that the header can say.
	retryAfter = time.Second
	sweepEvery = time.Minute
)

// Throttle remembers only authenticated users, and only while they are active.
type Throttle struct {
	limits              config.Limits
	errRate, errTooMany error

	mu    sync.Mutex
	users map[string]*usage
	swept time.Time
}

type usage struct {
	bucket            *rate.Limiter
	requests, streams int
}

// New makes a throttle. A user may send one second's requests at once.
func New(limits config.Limits) *Throttle {
	refuse := func(format string, limit int) error {
		return refusal.RateLimited(fmt.Sprintf(format, limit), retryAfter)
	}
	return &Throttle{
		limits:     limits,
		errRate:    refuse("too many requests: a user may send %d a second", limits.RequestsPerSecond),
		errTooMany: refuse("too many open streams: a user may hold %d, so close one first", limits.OpenStreams),
		users:      map[string]*usage{},
	}
}

// pass is one admitted request.
type pass struct {
	throttle *Throttle
	usage    *usage
	streams  bool
}

type passKey struct{}

// Serve counts a request, and calls serve unless it is one too many.
func (t *Throttle) Serve(ctx context.Context, userID string, serve func(context.Context) error) error {
	p := t.enter(userID)
	if p == nil {
		return t.errRate
	}
	defer t.leave(p)
	return serve(context.WithValue(ctx, passKey{}, p))
}

// HoldStream counts the request of ctx as an open stream until it ends, or refuses it. Call it
// before the reply begins. A second call changes nothing, nor does one outside [Throttle.Serve].
func HoldStream(ctx context.Context) error {
	p, admitted := ctx.Value(passKey{}).(*pass)
	if !admitted {
		return nil
	}
	t := p.throttle
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case p.streams:
	case p.usage.streams >= t.limits.OpenStreams:
		return t.errTooMany
	default:
		p.streams = true
		p.usage.streams++
	}
	return nil
}

func (t *Throttle) enter(userID string) *pass {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Sub(t.swept) >= sweepEvery {
		t.sweep(now)
	}
	u := t.users[userID]
	if u == nil {
		u = &usage{bucket: rate.NewLimiter(rate.Limit(t.limits.RequestsPerSecond), t.limits.RequestsPerSecond)}
		t.users[userID] = u
	}
	if !u.bucket.AllowN(now, 1) {
		return nil
	}
	u.requests++
	return &pass{throttle: t, usage: u}
}

func (t *Throttle) leave(p *pass) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p.usage.requests--
	if p.streams {
		p.usage.streams--
	}
	p.streams = true // A goroutine that outlives its request can then take nothing.
}

// sweep forgets the users who cannot be told from new ones.
func (t *Throttle) sweep(now time.Time) {
	t.swept = now
	for id, u := range t.users {
		if u.requests == 0 && u.bucket.TokensAt(now) >= float64(u.bucket.Burst()) {
			delete(t.users, id)
		}
	}
}
