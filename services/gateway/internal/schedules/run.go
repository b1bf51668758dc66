package schedules

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/pkg/events"
)

const (
	// parallelTicks lets an agent's ticks share batches, and bounds what the top of the hour takes of memory.
	parallelTicks = 256
	// longestSleep bounds how late a tick is after the machine slept or its clock was set, which no timer notices.
	longestSleep          = time.Second
	firstRetry, lastRetry = 100 * time.Millisecond, 30 * time.Second
)

// entry is a schedule that is not paused. It is in line, held for its paused agent, or being visited, and
// only a visit touches it meanwhile. So the ticks of one schedule go in order.
type entry struct {
	directory.Ticking
	progress
	// table is nil if the record's times cannot be read.
	table timetable.Timetable
	wake  time.Time

	err      error
	failures int
}

// loop is the state of [Service.Run], which alone touches it.
type loop struct {
	*Service
	began time.Time
	// entries are by schedule id. Those of line and held that are not here are outdated, and are dropped.
	entries map[string]*entry
	// line is ordered by when to wake.
	line     []*entry
	held     map[events.Agent][]*entry
	visiting map[string]bool
}

// Run starts the missions of all schedules until ctx ends. The index must be loaded, and tell [Service.Indexed].
func (s *Service) Run(ctx context.Context) {
	l := &loop{Service: s, began: wallClock(), held: map[events.Agent][]*entry{}, visiting: map[string]bool{}}
	visited := make(chan *entry, parallelTicks)
	var visits sync.WaitGroup
	defer visits.Wait()
	for changed := l.reconcile(); ; {
		sleep := longestSleep
		for len(l.line) > 0 && len(l.visiting) < parallelTicks {
			e := l.line[0]
			if wait := time.Until(e.wake); wait > 0 {
				sleep = min(sleep, wait)
				break
			}
			l.line, l.visiting[e.Record.GetId()] = l.line[1:], true
			visits.Go(func() {
				l.visit(ctx, e)
				visited <- e
			})
		}
		select {
		case <-time.After(sleep):
		case <-changed:
			changed = l.reconcile()
		case e := <-visited:
			l.file(e)
		case <-l.stirred.ring:
			for _, agent := range l.stirred.take() {
				l.release(ctx, agent)
			}
		case <-ctx.Done():
			return
		}
	}
}

// reconcile takes up the directory's schedules, and returns the signal of their next change.
func (l *loop) reconcile() <-chan struct{} {
	changed, before := l.directory.Changed(), l.entries
	l.entries = make(map[string]*entry, len(before))
	for _, schedule := range l.directory.Ticking() {
		id, watched := schedule.Record.GetId(), l.began
		if e := before[id]; e != nil && e.Ticking == schedule {
			l.entries[id] = e
			continue
		} else if e != nil {
			watched = e.watched
		}
		if l.entries[id] = newEntry(schedule, watched); !l.visiting[id] {
			l.line = append(l.line, l.entries[id])
		}
	}
	l.line = slices.DeleteFunc(l.line, l.outdated)
	slices.SortFunc(l.line, byWake)
	for agent, held := range l.held {
		if l.held[agent] = slices.DeleteFunc(held, l.outdated); len(l.held[agent]) == 0 {
			delete(l.held, agent)
			l.stirred.ignore(agent)
		}
	}
	return changed
}

func newEntry(schedule directory.Ticking, watched time.Time) *entry {
	e := &entry{Ticking: schedule, progress: progress{done: schedule.Record.GetSince().AsTime(), watched: watched}}
	var err error
	if e.table, err = timetableOf(schedule.Record); err != nil {
		slog.Error("this gateway cannot run a schedule", "agent", schedule.Agent.ID, "schedule", schedule.Record.GetId(), "error", err)
	}
	if !schedule.AccessLost {
		e.wake = e.nextTick(e.done)
	}
	return e
}

func (l *loop) outdated(e *entry) bool { return l.entries[e.Record.GetId()] != e }

func byWake(a, b *entry) int {
	return cmp.Or(a.wake.Compare(b.wake), strings.Compare(a.Record.GetId(), b.Record.GetId()))
}

func (e *entry) nextTick(after time.Time) time.Time {
	if e.table != nil {
		if tick := e.table.Next(after); !tick.IsZero() {
			return tick
		}
	}
	return after.AddDate(100, 0, 0)
}

func (l *loop) visit(ctx context.Context, e *entry) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if e.AccessLost {
		e.err = l.directory.PauseIfAccessLost(ctx, e.Ticking)
	} else {
		e.err = l.fire(ctx, e.Ticking, e.table, &e.progress)
	}
}

// file puts an entry back after its visit.
func (l *loop) file(e *entry) {
	id, now := e.Record.GetId(), wallClock()
	switch delete(l.visiting, id); {
	case l.outdated(e):
		if successor := l.entries[id]; successor != nil {
			l.enqueue(successor, successor.wake)
		}
	case errors.Is(e.err, errAgentPaused):
		l.held[e.Agent] = append(l.held[e.Agent], e)
		l.stirred.watch(e.Agent)
	case e.err != nil || e.AccessLost:
		if e.failures++; e.err != nil && e.failures%20 == 5 && !errors.Is(e.err, errUnsettled) {
			slog.Warn("cannot start a schedule's mission; still trying", "agent", e.Agent.ID, "schedule", id, "error", e.err)
		}
		wait := min(firstRetry<<min(e.failures-1, 10), lastRetry, e.nextTick(now).Sub(now))
		l.enqueue(e, now.Add(wait))
	default:
		// One that is catching up goes behind those that are due already.
		e.failures = 0
		l.enqueue(e, later(e.nextTick(e.done), now))
	}
}

func (l *loop) enqueue(e *entry, wake time.Time) {
	e.wake = wake
	at, _ := slices.BinarySearchFunc(l.line, e, byWake)
	l.line = slices.Insert(l.line, at, e)
}

// release lets an agent's held schedules go on if it was resumed. What fell due meanwhile was missed.
func (l *loop) release(ctx context.Context, agent events.Agent) {
	if _, paused, err := l.missions.Ticks(ctx, agent, false); paused && err == nil {
		return
	}
	for _, e := range l.held[agent] {
		e.watched = wallClock()
		l.enqueue(e, e.watched)
	}
	delete(l.held, agent)
	l.stirred.ignore(agent)
}

// wallClock drops the monotonic reading, since ticks have none to be compared by.
func wallClock() time.Time { return time.Now().Round(0) }
