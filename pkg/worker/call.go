package worker

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unicode/utf8"

	"github.com/houston/houston/internal/gen/workerv1"
)

// maxIgnored is how many calls a stopped function may make before its goroutine is ended: it is in a loop that ignores errors.
const maxIgnored = 10_000

// place is where in a run a context is used.
type place struct {
	run    *run
	branch *branch
	// attempt is set inside a step.
	attempt *attempt
}

type placeKey struct{}

// placeOf fails if the function should stop.
func placeOf(ctx context.Context) (place, error) {
	p, ok := ctx.Value(placeKey{}).(place)
	if !ok {
		return p, errors.New("this context is not a turn's: pass on the one that the agent's function was given")
	} else if p.run.ctx.Err() == nil {
		return p, nil
	}
	p.run.mu.Lock()
	defer p.run.mu.Unlock()
	if p.run.ignored++; p.run.ignored > maxIgnored {
		runtime.Goexit()
	}
	return p, ErrStopped
}

// series is the calls of one branch that have the same kind, name and arguments.
type series struct {
	count int
	open  bool
}

// call is a step or a wait.
type call struct {
	kind, name, args string
	// begin is called with the run's lock, if the journal is used up and has no end for the call.
	begin func()
	// wait is nil for a step.
	wait *workerv1.Wait

	id      string
	series  [sha256.Size]byte
	branch  *branch
	outcome chan *workerv1.End
	// open says that the function waits for the outcome.
	open   bool
	starts int
}

// await makes a call, and returns its result in JSON.
func (p place) await(ctx context.Context, c *call) (string, error) {
	if p.attempt != nil {
		return "", fmt.Errorf("the %s %q was called inside the step %q: a step cannot hold another step or a wait", c.kind, c.name, p.attempt.Name)
	} else if strings.TrimSpace(c.name) == "" || !utf8.ValidString(c.name) || utf8.RuneCountInString(c.name) > maxName {
		return "", fmt.Errorf("a name is 1 to %d characters of UTF-8, which that of the %s %.200q is not", maxName, c.kind, c.name)
	}
	r := p.run
	c.branch, c.outcome = p.branch, make(chan *workerv1.End, 1)
	c.series = sha256.Sum256(fmt.Appendf(nil, "%s %s %s %q %s", r.assignment.GetRunId(), p.branch.path, c.kind, c.name, c.args))
	if r.change(func() { r.admit(c) }); c.id == "" {
		return "", ErrStopped
	}
	// A step ends by itself when ctx does, and that is stored. A wait is only given up.
	var givenUp <-chan struct{}
	if c.wait != nil {
		givenUp = ctx.Done()
	}
	select {
	case end := <-c.outcome:
		// If both have come, each replay must choose the same.
		if c.wait == nil || ctx.Err() == nil {
			return end.GetResult(), failureError(end.GetFailure())
		}
	case <-givenUp:
		r.change(func() { r.resume(c) })
	case <-r.ctx.Done():
		return "", ErrStopped
	}
	return "", context.Cause(ctx)
}

// admit gives a call its id, and holds it for [run.advance].
func (r *run) admit(c *call) {
	before := r.series[c.series]
	if before.open {
		// Which goroutine comes first differs between replays, so each could get the other's result.
		r.close(failed(fmt.Sprintf("two goroutines called the %s %q with the same arguments at once: give them different ones, or use worker.All", c.kind, c.name)))
		return
	}
	sum := sha256.Sum256(fmt.Append(c.series[:len(c.series):len(c.series)], before.count))
	c.id, c.open = hex.EncodeToString(sum[:16]), true
	r.series[c.series], r.calls[c.id], r.held = series{count: before.count + 1, open: true}, c, append(r.held, c)
	c.branch.open++
	r.loose = r.loose || c.branch.open > 1
	r.pause(c.branch)
}

// resume notes that the function goes on from a call.
func (r *run) resume(c *call) {
	if c.open {
		c.open, r.awake[c.branch] = false, true
		c.branch.open--
		r.series[c.series] = series{count: r.series[c.series].count}
	}
}
