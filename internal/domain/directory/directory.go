// Package directory holds users, organizations, credentials, agents and schedules, and is the one place that
// decides who may do what with them.
//
// The truth is the control stream, and each process keeps a copy in memory. A yes comes from the
// copy, if a leader with a quorum has confirmed it lately. A no, a listing and every change first
// catch up with the leader. Errors are values of package refusal, or those of package stream.
package directory

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// pollEvery keeps a revocation well under a second, even when the feed has stalled.
const pollEvery = 250 * time.Millisecond

// Directory is one process's copy of the control stream.
type Directory struct {
	log        *store.Log
	signingKey []byte
	archive    archive

	// Only the goroutine in keep writes what mu guards.
	mu        sync.RWMutex
	local     *replica
	confirmed time.Time

	next      atomic.Pointer[round]
	wake      chan struct{}
	rewritten atomic.Bool
	// writing lets one change at a time race the other processes, and none its neighbours.
	writing chan struct{}

	watchMu sync.Mutex
	watches map[*watch]struct{}
	changed chan struct{}
}

// round is one question to the leader, shared by all who arrived before it was sent.
type round struct {
	done chan struct{}
	err  error
}

// Open returns once it has caught up, and follows the stream until ctx ends.
func Open(ctx context.Context, log *store.Log) (*Directory, error) {
	d := &Directory{
		log:     log,
		local:   newReplica(),
		wake:    make(chan struct{}, 1),
		writing: make(chan struct{}, 1),
		watches: map[*watch]struct{}{},
		changed: make(chan struct{}),
	}
	d.next.Store(&round{done: make(chan struct{})})
	for err := d.refresh(ctx); err != nil || d.Ready() != nil; err = d.refresh(ctx) {
		if !pace.Pause(ctx, pollEvery) {
			return nil, errors.Join(ctx.Err(), err)
		}
	}
	go d.keep(ctx)
	go d.listen(ctx)
	go d.watchQuorum(ctx)
	go d.watchTrust(ctx)
	return d, nil
}

// Confirm returns once the copy has all that was acknowledged before the call.
func (d *Directory) Confirm(ctx context.Context) error {
	return d.readFresh(ctx, func(*state) error { return nil })
}

// read shows the copy, if it is trusted.
func (d *Directory) read(look func(*state) error) error {
	d.mu.RLock()
	defer d.mu.RUnlock()
	if !d.trusted() {
		return errUnconfirmed
	}
	return look(d.local.state)
}

// check takes a yes from a fresh copy, and a no only once it has caught up.
func (d *Directory) check(ctx context.Context, look func(*state) error) error {
	if d.freshLeft() > 0 && d.read(look) == nil {
		return nil
	}
	return d.readFresh(ctx, look)
}

// readFresh shows a copy that has all that was acknowledged before the call.
func (d *Directory) readFresh(ctx context.Context, look func(*state) error) error {
	for shared := d.next.Load(); ; {
		changed := d.Changed() // Also when trust lapses.
		if err := d.Ready(); err != nil {
			return err
		} else if shared == d.next.Load() {
			d.ring()
		}
		select {
		case <-shared.done:
			if shared.err != nil {
				return shared.err
			}
			return d.read(look)
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", stream.ErrUnavailable, ctx.Err())
		}
	}
}

func (d *Directory) ring() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

// keep refreshes the copy on a timer and on demand.
func (d *Directory) keep(ctx context.Context) {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-poll.C:
		case <-d.wake:
		case <-ctx.Done():
			d.distrust()
			return
		}
		shared := d.next.Swap(&round{done: make(chan struct{})})
		shared.err = d.refresh(ctx)
		close(shared.done)
	}
}

// listen rings as soon as there is news, and notices a stream that was restored to an earlier point.
func (d *Directory) listen(ctx context.Context) {
	for ; ctx.Err() == nil; pace.Pause(ctx, pollEvery) {
		d.mu.RLock()
		from := d.local.stamp
		d.mu.RUnlock()
		err := d.log.Control.Follow(ctx, from, []string{layout.ControlSubjects}, nil, func([]stream.Message, uint64) error {
			d.ring()
			return nil
		})
		if errors.Is(err, stream.ErrRewritten) {
			d.rewritten.Store(true)
			d.ring()
		}
	}
}

// refresh brings the copy up to the leader's head. Trust counts from when a quorum was asked for, before that.
func (d *Directory) refresh(ctx context.Context) error {
	asked, err := d.log.Control.Vouch(ctx)
	if err != nil {
		return err
	}
	before, err := d.local.stamp, stream.ErrRewritten
	if !d.rewritten.Swap(false) {
		err = d.local.catchUp(ctx, d.log.Control, &d.mu)
	}
	if errors.Is(err, stream.ErrRewritten) {
		err = d.rebuild(ctx)
	}
	if err == nil {
		d.confirmAsOf(asked)
	}
	if d.local.stamp != before {
		d.reviewWatches()
	}
	return err
}

func (d *Directory) rebuild(ctx context.Context) error {
	slog.Warn("the control stream was restored or replaced: reading it again")
	d.distrust()
	fresh := newReplica()
	if err := fresh.catchUp(ctx, d.log.Control, new(sync.Mutex)); err != nil {
		d.rewritten.Store(true)
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.local = fresh
	return nil
}
