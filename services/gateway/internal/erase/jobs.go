package erase

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

const (
	// lease is how long a dead gateway's jobs wait for another.
	lease     = 5 * time.Second
	retryWait = time.Second
	// parallelJobs keeps freeing, which is a write for the server, from crowding out missions.
	parallelJobs = 4
)

// Run frees what any gateway has erased, and erases what removed agents left and what is older
// than retention, unless that is zero. It returns once ctx has ended.
func (e *Eraser) Run(ctx context.Context, dir *directory.Directory, retention time.Duration) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { e.closeRemoved(ctx, dir) })
	running.Go(func() { e.mopUp(ctx, dir) })
	running.Go(func() {
		pace.Repeat(ctx, unclaimedEvery, func() error { return e.FreeUnclaimed(ctx, time.Now()) }, "cannot erase the uploads that are used or have expired; will try again")
	})
	if retention > 0 {
		running.Go(func() { e.retain(ctx, retention) })
	}
	running.Go(func() { consume(ctx, e.log.Control, jobs.Erasers, layout.ControlSubjects, e.forget) })
	e.log.EachPartition(ctx, func(partition int) {
		s, subject := e.log.Partition(partition), events.ClassSubject(partition, events.ClassErased)
		running.Go(func() { consume(ctx, s, jobs.Expirers, subject, e.carryOutExpiry) })
		consume(ctx, s, jobs.Erasers, subject, e.carryOut)
	})
}

// handler does a job. Before it only waits, it calls rest to make room for another.
type handler func(ctx context.Context, message stream.Message, rest func()) error

func (e *Eraser) erasureIn(message stream.Message) erasure {
	agent, _, _ := events.ParseSubject(message.Subject)
	event := agentlog.Outline(message).Event
	return erasure{Eraser: e, Erased: event.GetErased(), agent: e.log.Agent(agent), position: message.Position, time: event.GetTime().AsTime()}
}

func (e *Eraser) carryOut(ctx context.Context, message stream.Message, rest func()) error {
	if job := e.erasureIn(message); isDelete(job.Erased) {
		return job.erase(ctx, rest)
	}
	return nil
}

func (e *Eraser) carryOutExpiry(ctx context.Context, message stream.Message, rest func()) error {
	job := e.erasureIn(message)
	if job.lazy = true; job.Erased == nil || isDelete(job.Erased) {
		return nil
	}
	if err := e.index.Sync(ctx, job.agent.Agent); err != nil {
		return err
	}
	if err := job.freeExpired(ctx); err != nil {
		return err
	}
	left, err := job.sweep(ctx)
	if err != nil {
		return err
	}
	rest()
	return job.tidy(ctx, left)
}

// consume works a queue that all gateways share, until ctx ends.
func consume(ctx context.Context, s *stream.Stream, queue, subject string, handle handler) {
	var running sync.WaitGroup
	defer running.Wait()
	worker, slots := jobs.Worker{Queue: queue, Lease: lease}, make(chan struct{}, parallelJobs)
	room := func() int {
		slots <- struct{}{} // Pull nothing that would have to wait.
		<-slots
		return parallelJobs - len(slots)
	}
	worker.Consume(ctx, s, subject, room, func(job jobs.Job) {
		slots <- struct{}{}
		running.Go(func() {
			rest := sync.OnceFunc(func() { <-slots })
			defer rest()
			worker.Work(job, func(job jobs.Job) jobs.Answer { return answer(ctx, job, handle(ctx, job.Message, rest)) })
		})
	})
}

func answer(ctx context.Context, job jobs.Job, err error) jobs.Answer {
	if err == nil && ctx.Err() == nil {
		return jobs.Done
	}
	if ctx.Err() == nil && job.Deliveries%10 == 3 && !errors.Is(err, errDeletePending) {
		slog.Warn("cannot free what was erased; still trying", "subject", job.Subject, "position", job.Position, "error", err)
	}
	return jobs.Later(retryWait)
}
