package erase

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
)

const (
	// expirersQueue has retention's work, so that no delete waits behind it.
	expirersQueue = "expirers"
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
	if retention > 0 {
		running.Go(func() { e.retain(ctx, retention) })
	}
	running.Go(func() { consume(ctx, e.log.Control, eventlog.ErasersQueue, directory.AllSubjects, e.forget) })
	e.log.EachPartition(ctx, func(partition int) {
		stream, subject := e.log.Partition(partition), eventlog.ClassSubject(partition, events.ClassErased)
		running.Go(func() { consume(ctx, stream, expirersQueue, subject, e.carryOutExpiry) })
		consume(ctx, stream, eventlog.ErasersQueue, subject, e.carryOut)
	})
}

// handler does a job. Before it only waits, it calls rest to make room for another.
type handler func(ctx context.Context, message eventlog.Message, rest func()) error

func (e *Eraser) erasureIn(message eventlog.Message) erasure {
	agent, _, _ := events.ParseSubject(message.Subject)
	return erasure{Eraser: e, Erased: eventlog.Outline(message).Event.GetErased(), agent: agent, position: message.Position}
}

func (e *Eraser) carryOut(ctx context.Context, message eventlog.Message, rest func()) error {
	if job := e.erasureIn(message); isDelete(job.Erased) {
		return job.erase(ctx, rest)
	}
	return nil
}

func (e *Eraser) carryOutExpiry(ctx context.Context, message eventlog.Message, rest func()) error {
	job := e.erasureIn(message)
	if job.lazy = true; job.Erased == nil || isDelete(job.Erased) {
		return nil
	}
	if err := e.index.Sync(ctx, job.agent); err != nil {
		return err
	}
	if err := job.freeExpired(ctx); err != nil {
		return err
	}
	if latest, err := job.isLatest(ctx); !latest || err != nil {
		return err
	}
	spared, err := job.sweep(ctx)
	if err != nil {
		return err
	}
	rest()
	return job.tidy(ctx, spared)
}

// consume works a queue that all gateways share, until ctx ends.
func consume(ctx context.Context, stream *eventlog.Stream, name, subject string, handle handler) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	slots := make(chan struct{}, parallelJobs)
	take := func(job eventlog.Job) {
		slots <- struct{}{}
		jobs.Go(func() {
			rest := sync.OnceFunc(func() { <-slots })
			defer rest()
			work(ctx, job, func() error { return handle(ctx, job.Message, rest) })
		})
	}
	for first := true; first || eventlog.Pause(ctx, retryWait); first = false {
		queue, err := stream.Queue(ctx, name, subject, lease)
		for err == nil && ctx.Err() == nil {
			slots <- struct{}{} // Pull nothing that would have to wait.
			<-slots
			err = queue.Pull(ctx, parallelJobs-len(slots), take)
		}
	}
}

func work(ctx context.Context, job eventlog.Job, do func() error) {
	done := make(chan error, 1)
	go func() { done <- do() }()
	for {
		select {
		case <-time.After(lease / 3):
			job.Keep()
		case err := <-done:
			if err == nil && ctx.Err() == nil {
				job.Done()
				return
			}
			if ctx.Err() == nil && job.Deliveries%10 == 3 && !errors.Is(err, errDeletePending) {
				slog.Warn("cannot free what was erased; still trying", "subject", job.Subject, "position", job.Position, "error", err)
			}
			job.Later(retryWait)
			return
		}
	}
}
