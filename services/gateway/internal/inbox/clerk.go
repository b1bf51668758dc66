package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// roundTimeout bounds a round's reads, and then its write.
	roundTimeout = 10 * time.Second
	// A round starts up to maxBatch entries and takes as many requests, well within NATS's 1,000
	// messages a batch. It takes no more once it has batchBytes.
	maxBatch   = 128
	batchBytes = 2 << 20
)

// clerk writes one agent's inbox, a round at a time.
type clerk struct {
	*Desk
	agent events.Agent

	// The desk's lock guards these. Woken asks for a round even with no errand, and swept for one
	// that also brings the stated backlog up to date.
	errands            []*errand
	busy, woken, swept bool

	// wrote is the position of the last event that this clerk stored.
	wrote uint64
	// unread says that the index may not have that yet.
	unread bool
	// lost is the anchor with which the last round lost, if it did or may have.
	lost       *uint64
	wasAlone   bool
	backlogged bool
	deferral   deferral
	attended   attended
}

func (c *clerk) work() {
	for {
		r := c.nextRound()
		if r == nil {
			return
		}
		r.run()
	}
}

// workOnce leaves any further round to a goroutine.
func (c *clerk) workOnce() {
	if r := c.nextRound(); r != nil {
		r.run()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.busy = false; len(c.errands) > 0 || c.woken {
			c.employ(c)
		}
	}
}

// round is one batch on its way into the log.
type round struct {
	*clerk
	errands []*errand
	// turns is nil if the round is to start no entry.
	turns        Turns
	swept, alone bool
	// anchor is the inbox's last event in the snapshot that the round is decided on.
	anchor uint64
}

// nextRound returns nil, and lets the clerk rest, if there is nothing to do.
func (c *clerk) nextRound() *round {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.errands = slices.DeleteFunc(c.errands, func(e *errand) bool { return e.abandoned })
	if c.life.Err() != nil {
		for _, e := range c.errands {
			e.answer(fmt.Errorf("%w: %w", stream.ErrUnavailable, c.life.Err()))
		}
		c.errands, c.woken = nil, false
	}
	if len(c.errands) == 0 && !c.woken {
		c.busy = false
		return nil
	}
	r := &round{clerk: c}
	// Those that need a round alone alternate with all the rest, so neither kind starves the other.
	if at := slices.IndexFunc(c.errands, func(e *errand) bool { return e.Alone }); at >= 0 && !c.wasAlone {
		r.errands, r.alone, c.wasAlone = []*errand{c.errands[at]}, true, true
		c.errands = slices.Delete(c.errands, at, at+1)
		return r
	}
	c.errands = slices.DeleteFunc(c.errands, func(e *errand) bool {
		taken := !e.Alone && len(r.errands) < maxBatch
		if taken {
			r.errands = append(r.errands, e)
		}
		return taken
	})
	r.turns, r.swept, c.woken, c.swept, c.wasAlone = c.turns, c.swept, false, false, false
	return r
}

func (r *round) run() {
	ctx, cancel := context.WithTimeout(r.life, roundTimeout)
	defer cancel()
	if r.unread {
		_ = r.index.Reach(ctx, r.agent.Partition, r.wrote) // If it lags, this round loses and the next syncs.
		r.unread = false
	}
	decided, head, err := r.plan(ctx)
	switch {
	case errors.Is(err, errOutdated):
		r.wake()
		r.settle(func(*errand) (bool, error) { return false, nil })
		return
	case err != nil:
		r.settle(func(*errand) (bool, error) { return true, err })
		return
	case decided == nil:
		return
	}
	var first uint64
	if len(decided.Events) > 0 {
		writing, cancel := context.WithTimeout(r.life, roundTimeout)
		defer cancel()
		first, err = r.log.Agent(r.agent).Append(writing, head, decided.Events, decided.besides()...)
	}
	decided.Tally.Close()
	conflict := errors.Is(err, stream.ErrConflict)
	r.settle(func(e *errand) (bool, error) { return decided.verdict(e, first, err) })
	switch repeated := r.lost != nil && *r.lost == r.anchor; {
	case conflict:
		r.lost = &r.anchor
		if r.wake(); repeated {
			pace.Pause(ctx, time.Millisecond)
		}
	case errors.Is(err, stream.ErrOutcomeUnknown):
		r.lost = &r.anchor // Its head may have been stale, so the next round syncs first.
	case first != 0:
		r.lost, r.wrote, r.unread = nil, first+uint64(len(decided.Events)-1), true
		r.note(decided.Inbox)
	default:
		r.lost = nil
	}
}

func (c *clerk) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.woken = true
}

// settle answers the errands that have their verdict, and puts the others first in line.
func (r *round) settle(verdict func(*errand) (final bool, err error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var again []*errand
	for _, e := range r.errands {
		switch final, err := verdict(e); {
		case final:
			e.answer(err)
		case e.abandoned:
			e.answer(fmt.Errorf("%w: the inbox is too busy", stream.ErrUnavailable))
		default:
			e.taken, again = false, append(again, e)
		}
	}
	r.clerk.errands = append(again, r.clerk.errands...)
}

// decided is a round's plan, and what came of each errand in it.
type decided struct {
	*Round
	// last is the index of an errand's last event, and refusals its decision's error.
	last     map[*errand]int
	refusals map[*errand]error
}

// verdict is given the first event's position and the error with which the batch was stored.
func (d *decided) verdict(e *errand, first uint64, stored error) (final bool, err error) {
	last, added := d.last[e]
	refusal, heard := d.refusals[e]
	switch {
	case errors.Is(stored, stream.ErrConflict):
		e.sync = true
		return false, nil
	case added:
		e.record = events.Record{Position: first + uint64(last), Event: d.Events[last]}
		return true, stored
	case errors.Is(refusal, ErrChanged):
		return true, refusal
	case !heard || errors.Is(refusal, events.ErrNextPlan):
		return false, nil
	case stored != nil:
		// It may have been refused for an event that was not stored.
		return true, fmt.Errorf("%w: %s", stream.ErrUnavailable, stored.Error())
	case !d.Synced:
		e.sync = true
		return false, nil
	}
	return true, refusal
}

// plan returns the batch and the head that guards it, or nil if there is nothing to decide.
func (r *round) plan(ctx context.Context) (_ *decided, head uint64, err error) {
	d := &decided{Round: &Round{clerk: r.clerk, reserved: map[string]bool{}}, last: map[*errand]int{}, refusals: map[*errand]error{}}
	seen, err := r.look()
	if d.Synced = err != nil || r.lost != nil || slices.ContainsFunc(r.errands, func(e *errand) bool { return e.sync }); d.Synced {
		if err = r.index.Sync(ctx, r.agent); err == nil {
			seen, err = r.look()
		}
	}
	if err != nil {
		return nil, 0, err
	}
	if r.attend(seen.fronts); len(r.errands) == 0 && !r.hasOwnWork(seen) {
		r.lost = nil
		return nil, 0, nil
	}
	// Another gateway may have just lowered the concurrency, or taken a user's access away.
	confirmed := r.needsSettings(seen.Inbox) || len(seen.due) > 0
	if confirmed {
		if err := r.directory.Confirm(ctx); err != nil {
			return nil, 0, err
		}
	}
	if r.alone && r.errands[0].Erases {
		d.countsHead, err = r.log.Partition(r.agent.Partition).Head(ctx, books.Counts(r.agent))
	} else if !r.alone {
		err = r.syncBudgets(ctx, d.Synced)
	}
	if err != nil {
		return nil, 0, err
	}
	prepared, past := r.prepare(ctx, seen.due), r.log.Agent(r.agent).From(seen.State)
	if seen.Busy() || (r.lost != nil && *r.lost == seen.Anchor) {
		// The head may be a message that no index reads. If it is not, the write loses again.
		if err := past.SkipProgress(ctx); err != nil && !errors.Is(err, stream.ErrConflict) {
			return nil, 0, err
		}
	}
	if limit, limited := r.directory.Limit(r.agent.Org); limited && slices.ContainsFunc(r.errands, func(e *errand) bool { return e.Counted }) {
		if d.Tally, err = r.Quota.Open(ctx, r.agent, limit); err != nil {
			return nil, 0, err
		}
	}
	outdated := false
	err = r.index.View(r.agent, func(x index.Snapshot) {
		inbox := x.Inbox()
		if outdated = r.needsSettings(inbox) && (!confirmed || x.FencedAt() != seen.fencedAt); outdated {
			return
		}
		if r.anchor = inbox.Anchor; inbox.Head == seen.Head {
			inbox.Head, inbox.Number = past.Head, past.Number
		}
		d.Index, head = x, inbox.Head
		d.Plan, d.Settings = r.newPlan(inbox, x)
		r.startDue(d.Round, prepared)
		r.decide(d)
		if len(d.Events) == 0 && r.swept && x.Misstated() {
			_ = d.SetQueue(events.SetQueue{Paused: inbox.Paused}) // A removed agent's stays as it is.
		}
	})
	if outdated {
		err = errOutdated
	}
	if err != nil {
		d.Tally.Close()
		return nil, 0, err
	}
	return d, head, nil
}

func (r *round) decide(d *decided) {
	size := 0
	for _, e := range r.errands {
		r.mu.Lock()
		e.taken = !e.abandoned
		taken := e.taken
		r.mu.Unlock()
		if !taken {
			continue
		}
		before := len(d.Events)
		if err := e.Decide(d.Round); err != nil || len(d.Events) == before {
			d.refusals[e], d.Events = err, d.Events[:before]
			continue
		}
		d.last[e] = len(d.Events) - 1
		if size += proto.Size(d.Events[before]); size > batchBytes {
			return
		}
	}
}
