package worker

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
)

const (
	// A branch gets runOn to reach its next call before the run goes on without it. A goroutine of the
	// function's own may have ended instead, so between outcomes it gets only glance.
	runOn  = 250 * time.Millisecond
	glance = time.Millisecond
	// moment is for goroutines that have yet to make their first call, before a suspension.
	moment = 20 * time.Millisecond
	// untilChanged is the wait when only a change of the state can move the run on.
	untilChanged = time.Hour
)

// drive hands out outcomes, begins calls and ends the run, until the function is stopped.
func (r *run) drive() {
	timer := time.NewTimer(untilChanged)
	defer timer.Stop()
	for r.ctx.Err() == nil {
		r.mu.Lock()
		timer.Reset(r.advance())
		r.mu.Unlock()
		select {
		case <-r.wake:
		case <-timer.C:
		case <-r.ctx.Done():
		}
	}
}

// advance does all that can be done now, and says when to look again.
func (r *run) advance() time.Duration {
	wait := r.passJournal()
	if r.replaying > 0 || r.ctx.Err() != nil {
		return wait
	}
	if !r.draining && r.ending == nil {
		for _, c := range r.held {
			if c.open {
				c.begin()
			}
		}
		r.held = nil
	}
	if len(r.journal) > 0 || r.running > 0 {
		return wait
	}
	if r.ending != nil {
		r.close(r.ending)
		return wait
	}
	if r.waits = slices.DeleteFunc(r.waits, func(c *call) bool { return !c.open }); len(r.waits) == 0 && !r.draining {
		return wait
	}
	if left := max(r.settling(runOn), moment-time.Since(r.stirred)); left > 0 {
		return left
	}
	if r.draining {
		r.close(release())
		return wait
	}
	suspend := &workerv1.Suspend{}
	for _, c := range r.waits {
		suspend.Waits = append(suspend.Waits, c.wait)
	}
	r.close(&workerv1.Write{Then: &workerv1.Write_Suspend{Suspend: suspend}})
	return wait
}

// passJournal gives out outcomes in the order in which they were stored, each once the function has run on from the last.
func (r *run) passJournal() time.Duration {
	for len(r.journal) > 0 {
		start, end := r.journal[0].GetStart(), r.journal[0].GetEnd()
		switch c := r.calls[cmp.Or(start.GetId(), end.GetId())]; {
		case c == nil:
			return r.awaitCall(start.GetName())
		case start != nil:
			c.starts++
		default:
			grace := runOn
			if r.loose {
				grace = glance
			}
			if left := r.settling(grace); left > 0 {
				return left
			}
			clear(r.awake)
			delete(r.calls, c.id)
			r.resume(c)
			c.outcome <- end
		}
		r.journal[0] = nil
		r.journal, r.replaying, r.stirred = r.journal[1:], max(r.replaying-1, 0), time.Now()
	}
	return untilChanged
}

// settling is how much of their grace the branches that are between calls have left.
func (r *run) settling(grace time.Duration) time.Duration {
	if len(r.awake) == 0 {
		return 0
	}
	return grace - time.Since(r.stirred)
}

// awaitCall fails the run if the function is not going to make the call that the journal has next.
func (r *run) awaitCall(expected string) time.Duration {
	instead := "ended"
	if r.ending.GetError() != "" {
		instead = "failed with " + r.ending.GetError()
	} else if r.ending == nil {
		// Calls that have had their outcome are dropped, so that this search stays short.
		for len(r.held) > 0 && !r.held[0].open {
			r.held = r.held[1:]
		}
		if len(r.held) == 0 {
			return untilChanged
		} else if left := r.patience - time.Since(r.stirred); left > 0 {
			return left
		}
		got := r.held[max(slices.IndexFunc(r.held, func(c *call) bool { return c.open && c.starts == 0 }), 0)]
		if instead = fmt.Sprintf("called the %s %q", got.kind, got.name); got.name == expected {
			instead += " with other arguments"
		}
	}
	message := fmt.Sprintf("the agent's code has changed under this turn: it called %q here before, but now it %s", expected, instead)
	r.log.Error(message)
	r.close(failed(message))
	return untilChanged
}

// patienceFor is how long a replay waits for a call. Where calls overlap, another branch may be on its way.
func patienceFor(journal []*workerv1.Record) time.Duration {
	open := ""
	for _, record := range journal {
		id := record.GetStart().GetId()
		if id != "" && open != "" && id != open {
			return 30 * time.Second
		}
		open = id
	}
	return 2 * time.Second
}
