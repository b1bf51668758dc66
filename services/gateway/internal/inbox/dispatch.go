package inbox

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	// sweepEvery bounds how late a queue notices what no event tells it, such as room in a store that was full.
	sweepEvery = 250 * time.Millisecond
	// sweepEach spaces the sweeps further once a thousand agents have queues.
	sweepEach = sweepEvery / 1000
	// headStart is how long an entry that is due is left to the gateway that last wrote the inbox.
	// All would otherwise race for each turn, and a write that loses holds up others' batches.
	headStart = 20 * time.Millisecond
	// parallelReads is how many of a round's entries are read at once.
	parallelReads = 16
	// maxRehearsing is how many of an agent's missions are rehearsed at once, so that its provider keeps room for real work.
	maxRehearsing = 4
)

// Turns makes turns of entries.
type Turns interface {
	// Prepare reads what an entry needs, and gives the decision that starts or ends it.
	Prepare(ctx context.Context, agent events.Agent, entry events.Entry) (Decision, error)
	// Interrupt cancels a running turn for an entry.
	Interrupt(ctx context.Context, agent events.Agent, turn events.Running, entry events.Entry) error
}

// Dispatch starts queued entries as they come due, until ctx ends.
func (d *Desk) Dispatch(ctx context.Context, turns Turns) {
	for {
		backlogged := d.index.Backlogged()
		d.mu.Lock()
		if d.turns = turns; ctx.Err() != nil {
			d.turns = nil
			d.mu.Unlock()
			return
		}
		maps.DeleteFunc(d.clerks, func(_ events.Agent, c *clerk) bool { return !c.busy && !c.backlogged })
		for _, agent := range backlogged {
			d.clerk(agent).backlogged = true
		}
		// In a fixed order, so that a simulation can be repeated.
		for _, agent := range slices.SortedFunc(maps.Keys(d.clerks), func(a, b events.Agent) int { return cmp.Compare(a.ID, b.ID) }) {
			if c := d.clerks[agent]; c.backlogged {
				c.woken, c.swept = true, true
				d.employ(c)
			}
		}
		d.mu.Unlock()
		pace.Pause(ctx, max(sweepEvery, time.Duration(len(backlogged))*sweepEach))
	}
}

// Indexed hears of each event that the index has applied.
func (d *Desk) Indexed(agent events.Agent, message stream.Message) {
	_, class, _ := events.ParseSubject(message.Subject)
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.clerks[agent]; d.turns != nil && (class == events.ClassQueue || (c != nil && (c.backlogged || (c.busy && class == events.ClassEnded)))) {
		c = d.clerk(agent)
		c.woken = true
		d.employ(c)
	}
}

// newPlan lets all of a removed agent's entries come due, since each is then ended.
func (c *clerk) newPlan(inbox events.Inbox, x index.Snapshot) (*events.Plan, *eventsv1.Settings) {
	payer := c.payer()
	settings := c.directory.Settings(payer)
	if settings == nil && c.directory.Removed(c.agent) {
		inbox.Paused = false
		return events.NewPlan(inbox, x, len(inbox.Running)+maxBatch), nil
	}
	own, concurrency := x.Of(payer.ID), int(settings.GetConcurrency())
	queue, affordable := c.withinBudgets(own, concurrency)
	if payer == c.agent {
		return events.NewPlan(inbox, queue, affordable), settings
	}
	// Rehearsals get only the room that the agent's own work leaves, and follow its pause. Past a budget they
	// start all the same, and fail before any call: whoever waits for the report would otherwise wait for days.
	work := own.Inbox()
	if inbox.Paused = false; affordable == 0 {
		work.Waiting = 0
	}
	return events.NewPlan(inbox, x, min(events.NewPlan(work, queue, concurrency).Spare(), maxRehearsing)), settings
}

// sight is a first look at the index, which tells a round what it must read before it decides.
type sight struct {
	events.Inbox
	due       []events.Entry
	fronts    []front
	misstated bool
	fencedAt  uint64
}

func (r *round) look() (seen sight, err error) {
	err = r.index.View(r.agent, func(x index.Snapshot) {
		if seen.Inbox, seen.fencedAt = x.Inbox(), x.FencedAt(); r.turns == nil || (seen.InLine() == 0 && !r.swept) {
			return
		}
		seen.fronts, seen.misstated = frontsOf(x, seen.Running), r.swept && x.Misstated() && !seen.Removed
		// A turn that began in a store that is almost full would only fail.
		if plan, _ := r.newPlan(seen.Inbox, x); r.log.Admit(0) == nil {
			seen.due = plan.Due()
		}
	})
	r.note(seen.Inbox)
	return seen, err
}

// note keeps the clerk on while entries are in line, so that it hears of each event.
func (c *clerk) note(inbox events.Inbox) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.backlogged = inbox.InLine() > 0
}

// deferral is when a clerk first saw work to do after another gateway's event.
type deferral struct {
	anchor uint64
	until  time.Time
}

// hasOwnWork reports whether a round with no errand is to write now.
func (r *round) hasOwnWork(seen sight) bool {
	if len(seen.due) == 0 || r.wrote == seen.Anchor {
		return len(seen.due) > 0 || seen.misstated
	}
	if r.deferral.anchor != seen.Anchor {
		wait := headStart + pace.Jitter(r.life, headStart/2)
		r.deferral = deferral{anchor: seen.Anchor, until: time.Now().Add(wait)}
		pace.Go(r.life, func() {
			pace.Pause(r.life, wait)
			r.mu.Lock()
			defer r.mu.Unlock()
			if c := r.clerks[r.agent]; c != nil {
				c.woken = true
				r.employ(c)
			}
		})
	}
	return !time.Now().Before(r.deferral.until)
}

// prepare has no decision for an entry that cannot be read now. A later sweep comes back to it.
func (r *round) prepare(ctx context.Context, due []events.Entry) map[uint64]Decision {
	taken := 0
	for size := uint64(0); taken < min(len(due), maxBatch) && size <= batchBytes; taken++ {
		size += due[taken].Size
	}
	due = due[:taken]
	decisions := make([]Decision, len(due))
	err := pace.Each(ctx, len(due), parallelReads, func(i int) (err error) {
		decisions[i], err = r.turns.Prepare(ctx, r.agent, due[i])
		return err
	})
	if err != nil && !errors.Is(err, stream.ErrUnavailable) && ctx.Err() == nil {
		slog.Warn("cannot start a queued turn; will try again", "agent", r.agent.ID, "error", err)
	}
	prepared := make(map[uint64]Decision, len(due))
	for i, entry := range due {
		prepared[entry.Position] = decisions[i]
	}
	return prepared
}

// startDue stops at the first entry that is not ready, so that none overtakes it. Whatever made it
// due, or this round's own events, wake the clerk again.
func (r *round) startDue(round *Round, prepared map[uint64]Decision) {
	if len(prepared) == 0 {
		return
	}
	size := 0
	for _, entry := range round.Due() {
		decide := prepared[entry.Position]
		if decide == nil || size > batchBytes {
			return
		} else if err := decide(round); errors.Is(err, events.ErrBusy) {
			continue // It has moved to a scope that runs a turn.
		} else if err != nil {
			return
		}
		size += proto.Size(round.Events[len(round.Events)-1])
	}
}
