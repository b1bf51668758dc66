package worker

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// branch is the agent's function, or one item's part of [All].
type branch struct {
	path string
	// open counts its calls that have no outcome yet.
	open int
	// paused, if set, is nudged when the branch makes a call or ends.
	paused chan struct{}
}

// All runs each for all items concurrently, waits for them all, and returns their results in order, and their errors joined.
//
// Steps and waits may also be called from goroutines of your own, if no two of those make a call with the same
// name and arguments. All has no such rule, and it also keeps the order of the branches' text the same in a replay.
func All[T, R any](ctx context.Context, items []T, each func(context.Context, T) (R, error)) ([]R, error) {
	parent, err := placeOf(ctx)
	if err != nil {
		return nil, err
	}
	results, errs := make([]R, len(items)), make([]error, len(items))
	parent.fork(len(items), func(child place, i int) {
		errs[i] = ErrStopped // It stays if each panics.
		results[i], errs[i] = each(context.WithValue(ctx, placeKey{}, child), items[i])
	})
	return results, errors.Join(errs...)
}

// fork runs so many branches, and returns when they have ended.
func (p place) fork(count int, code func(child place, i int)) {
	const what = "a branch of worker.All"
	r, ended := p.run, make([]<-chan struct{}, count)
	defer func() {
		for _, done := range ended {
			<-done
		}
	}()
	// Inside a step nothing is replayed, so order does not matter.
	if p.attempt != nil {
		for i := range count {
			ended[i] = r.spawn(what, func() { code(p, i) })
		}
		return
	}
	// The parent counts as a branch until all have begun. Whichever is last wakes it.
	left := count + 1
	leave := func(b *branch) {
		r.change(func() {
			r.pause(b)
			if left--; left == 0 {
				r.awake[p.branch] = true
			}
		})
	}
	for i := range count {
		child := place{run: r, branch: &branch{path: fmt.Sprint(p.branch.path, "/", i), paused: make(chan struct{}, 1)}}
		r.change(func() { r.awake[child.branch] = true })
		ended[i] = r.spawn(what, func() {
			code(child, i)
			leave(child.branch)
		})
		select {
		case <-child.branch.paused:
		case <-time.After(runOn):
		case <-r.ctx.Done():
		}
	}
	leave(p.branch)
}

// pause notes that a branch has made a call, or ended.
func (r *run) pause(b *branch) {
	delete(r.awake, b)
	nudge(b.paused)
}
