// Package throttle bounds what one user or one scope asks of one gateway: requests a second, and
// open streams.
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
	// fewHolders are not worth a sweep before it is due.
	fewHolders = 1024
)

// Throttle remembers only authenticated callers, and only while they are active.
type Throttle struct {
	// A user's scopes together have an allowance beside the user's own, since anyone can mint more scopes.
	user, scope, allScopes *allowance

	mu     sync.Mutex
	usages map[holder]*usage
	swept  time.Time
	// kept is how many the last sweep left.
	kept int
}

// Scope is whose allowance a scoped token draws on, however many tokens there are for it.
type Scope struct{ UserID, OrgID, AgentID, Name string }

type allowance struct {
	perSecond, streams  int
	errRate, errTooMany error
}

type holder struct {
	*allowance
	Scope
}

type usage struct {
	allowed           *allowance
	bucket            *rate.Limiter
	requests, streams int
}

// New makes a throttle. A caller may send one second's requests at once.
func New(limits config.Limits) *Throttle {
	allow := func(who string, perSecond, streams int) *allowance {
		return &allowance{
			perSecond: perSecond, streams: streams,
			errRate:    refusal.RateLimited(fmt.Sprintf("too many requests: %s may send %d a second", who, perSecond), retryAfter),
			errTooMany: refusal.RateLimited(fmt.Sprintf("too many open streams: %s may hold %d, so close one first", who, streams), retryAfter),
		}
	}
	return &Throttle{
		user:      allow("a user", limits.RequestsPerSecond, limits.OpenStreams),
		scope:     allow("the tokens of one scope", limits.ScopeRequestsPerSecond, limits.ScopeOpenStreams),
		allScopes: allow("all of a user's scoped tokens", limits.RequestsPerSecond, limits.OpenStreams),
		usages:    map[holder]*usage{},
	}
}

// pass is one admitted request.
type pass struct {
	throttle *Throttle
	usages   []*usage
	streams  bool
}

type passKey struct{}

// Serve counts a user's request, and calls serve unless it is one too many.
func (t *Throttle) Serve(ctx context.Context, userID string, serve func(context.Context) error) error {
	return t.serve(ctx, serve, holder{t.user, Scope{UserID: userID}})
}

// ServeScope is [Throttle.Serve] for a scoped token. It takes nothing from the user's own allowance.
func (t *Throttle) ServeScope(ctx context.Context, scope Scope, serve func(context.Context) error) error {
	return t.serve(ctx, serve, holder{t.scope, scope}, holder{t.allScopes, Scope{UserID: scope.UserID}})
}

func (t *Throttle) serve(ctx context.Context, serve func(context.Context) error, holders ...holder) error {
	p, err := t.enter(holders)
	if err != nil {
		return err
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
	p.throttle.mu.Lock()
	defer p.throttle.mu.Unlock()
	if p.streams {
		return nil
	}
	for _, u := range p.usages {
		if u.streams >= u.allowed.streams {
			return u.allowed.errTooMany
		}
	}
	for _, u := range p.usages {
		u.streams++
	}
	p.streams = true
	return nil
}

// enter charges all the holders or none, so that a scope's refused requests cost the others nothing.
func (t *Throttle) enter(holders []holder) (*pass, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if now.Sub(t.swept) >= sweepEvery || len(t.usages) >= max(2*t.kept, fewHolders) {
		t.sweep(now)
	}
	p := &pass{throttle: t}
	for _, h := range holders {
		u := t.usages[h]
		if u == nil {
			u = &usage{allowed: h.allowance, bucket: rate.NewLimiter(rate.Limit(h.perSecond), h.perSecond)}
			t.usages[h] = u
		}
		if u.bucket.TokensAt(now) < 1 {
			return nil, h.errRate
		}
		p.usages = append(p.usages, u)
	}
	for _, u := range p.usages {
		u.bucket.ReserveN(now, 1)
		u.requests++
	}
	return p, nil
}

func (t *Throttle) leave(p *pass) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, u := range p.usages {
		if u.requests--; p.streams {
			u.streams--
		}
	}
	p.streams = true // A goroutine that outlives its request can then take nothing.
}

// sweep forgets the holders who cannot be told from new ones.
func (t *Throttle) sweep(now time.Time) {
	for h, u := range t.usages {
		if u.requests == 0 && u.bucket.TokensAt(now) >= float64(u.bucket.Burst()) {
			delete(t.usages, h)
		}
	}
	t.swept, t.kept = now, len(t.usages)
}
