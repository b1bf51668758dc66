// Package budget bounds the memory that a gateway's clients can make it hold.
//
// A request borrows bytes before it loads something large, and repays them once that is sent.
// It has at most one loan for what it reads from its client and one for what it sends, takes them
// in that order, and repays a loan before it asks for another. So no two wait for each other.
// Bytes are counted as stored. Decoding and encoding them takes a few times as many.
package budget

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
)

const (
	// Free is what a request may hold without a loan, so that small requests never wait.
	Free = 256 << 10
	// PerListed is about what an agent or a file takes in a list.
	PerListed = 256
	// medium is the largest loan that has lanes of its own, where it waits behind no larger one.
	medium = 4 << 20
)

// Budget is one gateway's.
type Budget struct {
	// Patience is how long a client may stall while another request waits for its loan.
	Patience time.Duration

	// Each has a lane for medium loans, and one for large.
	bodies, replies [2]*lane
	views           *lane
}

// New makes a budget. An organization's share of large replies is two of the largest results, and of
// large bodies one of the largest files. Each lane then has room for another organization's.
func New() *Budget {
	const MiB = 1 << 20
	return &Budget{
		Patience: 3 * time.Second,
		bodies:   [2]*lane{newLane(16*MiB, 8*MiB), newLane(64*MiB, 32*MiB)},
		replies:  [2]*lane{newLane(32*MiB, 16*MiB), newLane(51*MiB, 34*MiB)},
		views:    newLane(32*MiB, 16*MiB),
	}
}

// Account has one request's loans.
type Account struct {
	budget *Budget
	org    string

	mu                sync.Mutex
	body, reply, view *loan
	closed            bool
}

type (
	accountKey struct{}
	weightKey  struct{}
)

// Open returns the context of a request that borrows for an organization. Close the account after it.
func (b *Budget) Open(ctx context.Context, org string) (context.Context, *Account) {
	account := &Account{budget: b, org: org}
	return context.WithValue(ctx, accountKey{}, account), account
}

// Close repays every loan, now and later.
func (a *Account) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.closed = true
	for _, held := range []**loan{&a.body, &a.reply, &a.view} {
		(*held).end()
		*held = nil
	}
}

// InDebt reports whether the request has a loan for which others could wait.
func (a *Account) InDebt() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.body != nil || a.reply != nil
}

// KeepsOthersWaiting reports whether they do.
func (a *Account) KeepsOthersWaiting() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.body.isWanted() || a.reply.isWanted()
}

// Weighted makes each byte of a reply count several times, for a surface that copies it more often.
func Weighted(ctx context.Context, times int64) context.Context {
	return context.WithValue(ctx, weightKey{}, times)
}

// Prepaid is for loading what the request's loan already covers, and so must not replace that loan.
func Prepaid(ctx context.Context) context.Context { return context.WithValue(ctx, accountKey{}, nil) }

// Hold waits until the request of ctx may hold so many bytes of its reply, in place of what it held.
// Outside a request it does nothing, as do the functions below.
func Hold(ctx context.Context, bytes int64) error {
	a, open := ctx.Value(accountKey{}).(*Account)
	if !open {
		return nil
	}
	if times, weighted := ctx.Value(weightKey{}).(int64); weighted && bytes > Free {
		bytes *= times
	}
	return a.replace(ctx, &a.reply, laneFor(a.budget.replies, bytes), bytes)
}

// HoldBody is [Hold] for the request's body.
func HoldBody(ctx context.Context, bytes int64) error {
	a, open := ctx.Value(accountKey{}).(*Account)
	if !open {
		return nil
	}
	return a.replace(ctx, &a.body, laneFor(a.budget.bodies, bytes), bytes)
}

// Release says that the request has let go of its body, and of what it has sent.
func Release(ctx context.Context) { _, _ = HoldBody(ctx, 0), Hold(ctx, 0) } // Holding nothing cannot fail.

var errViews = refusal.RateLimited("too many very long missions are open in the console: close one first", 5*time.Second)

// Keep is [Hold] for what a page's stream keeps while it is open. That may be for hours,
// so it refuses where Hold would wait.
func Keep(ctx context.Context, bytes int64) error {
	a, open := ctx.Value(accountKey{}).(*Account)
	if !open {
		return nil
	}
	now, cancel := context.WithCancel(ctx)
	cancel()
	if a.replace(now, &a.view, a.budget.views, min(bytes, a.budget.views.share)) != nil {
		return errViews
	}
	return nil
}

func laneFor(lanes [2]*lane, bytes int64) *lane {
	if bytes > medium {
		return lanes[1]
	}
	return lanes[0]
}

func (a *Account) replace(ctx context.Context, held **loan, from *lane, bytes int64) error {
	if !a.swap(held, nil, bytes) || bytes <= Free {
		return nil
	}
	granted, err := from.borrow(ctx, a.org, bytes)
	if err != nil {
		return fmt.Errorf("%w: waiting for the memory that other large requests hold: %w", stream.ErrUnavailable, err)
	}
	a.swap(held, granted, 0)
	return nil
}

// swap repays a loan and keeps another, unless the first is for just the bytes that are wanted.
func (a *Account) swap(held **loan, next *loan, wanted int64) (swapped bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if *held != nil && (*held).bytes == wanted {
		return false
	}
	(*held).end()
	if *held = next; a.closed {
		next.end()
		*held = nil
	}
	return true
}
