package pace

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"
)

// Scheduler runs work in place of Go's runtime, one piece at a time and in an order of its own choice.
// The simulation is one. Code that it runs must begin work and wait only through this package.
type Scheduler interface {
	Go(work func())
	Pause(ctx context.Context, wait time.Duration) bool
	Await(ctx context.Context, done <-chan struct{}) bool
	Jitter(limit time.Duration) time.Duration
}

type schedulerKey struct{}

// Under gives a context whose work a scheduler runs.
func Under(ctx context.Context, s Scheduler) context.Context {
	return context.WithValue(ctx, schedulerKey{}, s)
}

// SchedulerOf is nil unless ctx is [Under] one.
func SchedulerOf(ctx context.Context) Scheduler {
	s, _ := ctx.Value(schedulerKey{}).(Scheduler)
	return s
}

// Go runs work beside its caller.
func Go(ctx context.Context, work func()) {
	if s := SchedulerOf(ctx); s != nil {
		s.Go(work)
	} else {
		go work()
	}
}

// Await waits until done is closed. It returns false, early, if ctx ends.
func Await(ctx context.Context, done <-chan struct{}) bool {
	if s := SchedulerOf(ctx); s != nil {
		return s.Await(ctx, done)
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// Jitter is a random time below a limit.
func Jitter(ctx context.Context, limit time.Duration) time.Duration {
	if s := SchedulerOf(ctx); s != nil {
		return s.Jitter(limit)
	}
	return rand.N(limit)
}

// Each does so many pieces of work, some at once, and returns one of their errors when all are done.
func Each(ctx context.Context, pieces, atOnce int, work func(piece int) error) (err error) {
	if pieces == 1 || SchedulerOf(ctx) != nil {
		for piece := range pieces {
			if failure := work(piece); err == nil {
				err = failure
			}
		}
		return err
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for piece := range pieces {
		group.Go(func() error { return work(piece) })
	}
	return group.Wait()
}
