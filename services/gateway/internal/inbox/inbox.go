// Package inbox is a gateway's only writer of agents' inboxes.
//
// Requests for one agent that arrive together are decided one after the other, on one snapshot of
// the index, and stored as one batch under the inbox's guard. The same batches start the queued
// entries that are due. Any number of gateways may do this at once, since the guard picks one.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/quota"
)

// ErrChanged is for a decision to return when what was read for it is out of date. Its caller reads again.
var ErrChanged = errors.New("the log has changed since this was prepared")

// Desk has a clerk for each agent that was written to lately, or has entries in its queue.
type Desk struct {
	Quota *quota.Counter

	log       *store.Log
	index     *index.Index
	directory *directory.Directory
	life      context.Context
	working   sync.WaitGroup

	mu     sync.Mutex
	clerks map[events.Agent]*clerk
	closed bool
	// turns is set while [Desk.Dispatch] runs.
	turns Turns
}

// New makes a desk, which works while life lasts and the index runs.
func New(life context.Context, log *store.Log, x *index.Index, dir *directory.Directory) *Desk {
	return &Desk{Quota: quota.New(log), log: log, index: x, directory: dir, life: life, clerks: map[events.Agent]*clerk{}}
}

// Round is what a decision sees, and adds its events to.
type Round struct {
	*events.Plan
	// Index lacks what the plan has added so far.
	Index index.Snapshot
	// Settings are the agent's, or nil if it is gone.
	Settings *eventsv1.Settings
	// Tally is nil unless the organization has a limit, and a request of this round is [Request.Counted].
	Tally *quota.Tally
	// Synced says that the index has all that was acknowledged before the request arrived.
	Synced bool

	clerk    *clerk
	reserved map[string]bool
	// counts go to the books with the events, after the posting at countsHead.
	counts     []*eventsv1.Figures
	countsHead uint64
}

// Row is a mission's row, which is empty if there is none. It returns [events.ErrNextPlan] if the round
// has changed the mission already, since the row lacks that.
func (r *Round) Row(missionID string) (index.Mission, error) {
	if r.Changes(missionID) {
		return index.Mission{}, events.ErrNextPlan
	}
	if row, found := r.Index.Mission(missionID); found {
		return row, nil
	}
	return index.Mission{}, nil
}

// Reserve reports whether no other decision of this round has reserved a name.
func (r *Round) Reserve(name string) bool {
	taken := r.reserved[name]
	r.reserved[name] = true
	return !taken
}

// Decision adds a request's events to a round, or refuses it. It may be called again in a later round,
// must not block, and adds nothing if it fails. It is believed at once only if it succeeds, since a guarded
// write that succeeds proves that the index was current. A refusal counts once the round is synced.
type Decision func(*Round) error

// Request is a wish to write to an inbox.
type Request struct {
	Decide Decision
	// Alone gives it a round to itself, so that the index lacks nothing of the plan.
	Alone bool
	// Erases says that it may erase missions. It must be Alone too.
	Erases bool
	// Counted says that it may spend from [Round.Tally].
	Counted bool
	// Confirmed has it decided on a directory that has every change which was followed by [Desk.Fence].
	Confirmed bool
}

// errand is a request that a clerk has.
type errand struct {
	Request
	// sync says that its next round must be synced.
	sync bool
	// taken says that a round has decided it, and abandoned that no other may. The desk's lock guards both.
	taken, abandoned bool
	done             chan struct{}
	record           events.Record
	err              error
}

func (e *errand) answer(err error) {
	e.err = err
	close(e.done)
}

// Write returns the last event that the decision added, if any, once it is on disk.
func (d *Desk) Write(ctx context.Context, agent events.Agent, request Request) (events.Record, error) {
	if ctx.Err() != nil {
		return events.Record{}, fmt.Errorf("%w: %w", stream.ErrUnavailable, ctx.Err())
	}
	e := &errand{Request: request, done: make(chan struct{})}
	d.mu.Lock()
	c := d.clerk(agent)
	c.errands = append(c.errands, e)
	idle := !c.busy
	c.busy = true
	d.mu.Unlock()
	if idle {
		c.workOnce() // Most requests come alone, and are spared a goroutine.
	}
	if !pace.Await(ctx, e.done) {
		d.mu.Lock()
		taken := e.taken
		e.abandoned = true
		d.mu.Unlock()
		if !taken {
			return events.Record{}, fmt.Errorf("%w: %w", stream.ErrUnavailable, ctx.Err())
		}
		pace.Await(context.WithoutCancel(ctx), e.done) // The round has a time limit, and only it can tell what was stored.
	}
	return e.record, e.err
}

// LiveTicks are the last ticks of an agent's schedules, but for those of schedules that were deleted.
func (d *Desk) LiveTicks(agent events.Agent, x index.Snapshot) []*eventsv1.Tick {
	const unheardOfFor = time.Hour // Far longer than a gateway can write without having heard of a new schedule.
	return slices.DeleteFunc(x.Ticks(), func(tick *eventsv1.Tick) bool {
		return time.Since(tick.GetTime().AsTime()) > unheardOfFor && !d.directory.HasSchedule(agent, tick.GetScheduleId())
	})
}

// Wait returns once life has ended and no clerk works any more.
func (d *Desk) Wait() {
	<-d.life.Done()
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.working.Wait()
}

// clerk, employ and spawn need the lock.
func (d *Desk) clerk(agent events.Agent) *clerk {
	if d.clerks[agent] == nil {
		d.clerks[agent] = &clerk{Desk: d, agent: agent}
	}
	return d.clerks[agent]
}

func (d *Desk) employ(c *clerk) {
	if !c.busy {
		c.busy = true
		d.spawn(c.work)
	}
}

// spawn lets [Desk.Wait] wait for work, unless that has begun to.
func (d *Desk) spawn(work func()) {
	if d.closed {
		pace.Go(d.life, work)
		return
	}
	d.working.Add(1)
	pace.Go(d.life, func() {
		defer d.working.Done()
		work()
	})
}
