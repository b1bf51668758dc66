package simulation

import (
	"container/heap"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/ops/pace"
)

// scheduler runs tasks as coroutines, so only one runs at any time. Of those that are due together, the seed picks.
// The clock is that of a synctest bubble, and moves only when none is due.
type scheduler struct {
	random  *rand.Rand
	due     agenda
	waiting []*task
	current *task
	// spare tasks have finished, and keep the stacks that they have grown.
	spare []*task
	now   time.Time
}

type task struct {
	work   func()
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
	stop   func()

	// process is the one in which it waits, and at is when it goes on.
	process *process
	at      time.Time
	lot     uint64
	// ctx and done are what it awaits.
	ctx  context.Context
	done <-chan struct{}
}

type agenda []*task

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(t any)   { *a = append(*a, t.(*task)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || (a[i].at.Equal(a[j].at) && a[i].lot < a[j].lot)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}

func (s *scheduler) plan(t *task, at time.Time) {
	t.at, t.lot = at, s.random.Uint64()
	heap.Push(&s.due, t)
}

func (s *scheduler) newTask() *task {
	if last := len(s.spare) - 1; last >= 0 {
		t := s.spare[last]
		s.spare = s.spare[:last]
		return t
	}
	t := &task{}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		for t.yield = yield; ; {
			t.work()
			if s.spare = append(s.spare, t); !yield(struct{}{}) {
				return
			}
		}
	})
	return t
}

// step runs one task until it waits, and reports whether there was one.
func (s *scheduler) step() bool {
	if len(s.due) == 0 || s.due[0].at.After(s.now) {
		s.wakeWaiting()
	}
	if len(s.due) == 0 {
		return false
	}
	t := heap.Pop(&s.due).(*task)
	time.Sleep(time.Until(t.at))
	if s.settle(); t.process.frozen() {
		s.plan(t, t.process.thaws)
		return true
	}
	s.current = t
	t.resume()
	return true
}

// settle lets contexts' deadlines and directories' polls take effect, if the clock has moved.
func (s *scheduler) settle() {
	if now := time.Now(); !now.Equal(s.now) {
		synctest.Wait()
		s.now = now
	}
}

func (s *scheduler) wakeWaiting() {
	s.waiting = slices.DeleteFunc(s.waiting, func(t *task) bool {
		over := closed(t.done) || t.ctx.Err() != nil
		if over {
			s.plan(t, s.now)
		}
		return over
	})
}

// finish returns once all tasks have, for which their contexts must have ended.
func (s *scheduler) finish() {
	for s.step() {
	}
	for _, t := range s.spare {
		t.stop()
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// process is what crashes or freezes as one. It implements [pace.Scheduler].
type process struct {
	*world
	name string
	// life ends with the process. Work under it is the scheduler's, and work under background is Go's.
	life, background context.Context
	kill             context.CancelFunc
	thaws            time.Time
}

func (w *world) newProcess(name string) *process {
	p := &process{world: w, name: name}
	p.background, p.kill = context.WithCancel(w.root)
	p.life = pace.Under(p.background, p)
	return p
}

func (p *process) dead() bool   { return p.life.Err() != nil }
func (p *process) frozen() bool { return p.thaws.After(p.now) && !p.dead() }

func (p *process) Go(work func()) {
	t := p.newTask()
	t.work, t.process = work, p
	p.plan(t, p.now)
}

func (p *process) Pause(ctx context.Context, wait time.Duration) bool {
	at := p.now.Add(wait)
	if ctx.Err() != nil {
		at = p.now
	} else if deadline, has := ctx.Deadline(); has && deadline.Before(at) {
		at = deadline
	}
	t := p.current
	t.process = p
	p.plan(t, at)
	t.yield(struct{}{})
	return ctx.Err() == nil
}

func (p *process) Await(ctx context.Context, done <-chan struct{}) bool {
	if t := p.current; !closed(done) && ctx.Err() == nil {
		t.process, t.ctx, t.done = p, ctx, done
		p.waiting = append(p.waiting, t)
		t.yield(struct{}{})
	}
	return closed(done)
}

// Jitter is in whole milliseconds, so that many tasks are due together.
func (p *process) Jitter(limit time.Duration) time.Duration {
	return time.Duration(p.random.Int64N(int64(limit))).Truncate(time.Millisecond)
}

// sleep waits for a random time below a limit, and reports whether the process is still alive.
func (p *process) sleep(limit time.Duration) bool { return p.Pause(p.life, p.Jitter(limit)) }

// bell wakes all who wait for it.
type bell struct{ rung chan struct{} }

func (b *bell) next() <-chan struct{} {
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
