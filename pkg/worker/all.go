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
	r, results, errs := parent.run, make([]R, len(items)), make([]error, len(items))
	var branches []<-chan struct{}
	// The parent counts as one of them until all have begun. Whichever is last wakes it.
	left := len(items) + 1
	leave := func(b *branch) {
		r.change(func() {
			r.pause(b)
			if left--; left == 0 {
				r.awake[parent.branch] = true
			}
		})
	}
	for i, item := range items {
		child := parent
		child.branch = &branch{path: fmt.Sprint(parent.branch.path, "/", i), paused: make(chan struct{}, 1)}
		r.change(func() { r.awake[child.branch] = true })
		branches = append(branches, r.spawn("a branch of worker.All", func() {
			errs[i] = ErrStopped // It stays if each panics.
			results[i], errs[i] = each(context.WithValue(ctx, placeKey{}, child), item)
			leave(child.branch)
		}))
		if parent.attempt == nil {
			select {
			case <-child.branch.paused:
			case <-time.After(runOn):
			case <-r.ctx.Done():
			}
		}
	}
	leave(parent.branch)
	for _, done := range branches {
		<-done
	}
	return results, errors.Join(errs...)
}

// pause notes that a branch has made a call, or ended.
func (r *run) pause(b *branch) {
	delete(r.awake, b)
	nudge(b.paused)
}
