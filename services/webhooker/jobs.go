package webhooker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/houston/houston/internal/eventlog"
)

const (
	queueName = "webhookers"
	// lease is how long a dead instance's jobs wait for another.
	lease     = 5 * time.Second
	pullBatch = 256
	// outageWait spaces the tries of what NATS could not serve.
	outageWait = time.Second
)

// consume hands take the jobs of a queue until ctx ends. It joins again after an error, since a
// restore may have dropped the queue. joined, if set, is called the first time.
func consume(ctx context.Context, stream *eventlog.Stream, subject string, joined func(), take func(eventlog.Job)) {
	for {
		queue, err := stream.Queue(ctx, queueName, subject, lease)
		if err == nil && joined != nil {
			joined()
			joined = nil
		}
		for err == nil && ctx.Err() == nil {
			err = queue.Pull(ctx, pullBatch, take)
		}
		if !eventlog.Pause(ctx, outageWait) {
			return
		}
		slog.Warn("joining a webhook queue again", "subject", subject, "error", err)
	}
}

// outcome is what becomes of a job: it is finished, or offered again after a wait.
type outcome struct {
	finished bool
	wait     time.Duration
}

var finished = outcome{finished: true}

func later(wait time.Duration) outcome { return outcome{wait: wait} }

func (o outcome) answer(job eventlog.Job) {
	if o.finished {
		job.Done()
	} else {
		job.Later(o.wait)
	}
}

// interrupted is the outcome of work that an outage or a shutdown stopped.
func interrupted(ctx context.Context, missionID string, err error) outcome {
	if ctx.Err() != nil {
		return later(0)
	}
	slog.Warn("a webhook waits for the log", "mission", missionID, "error", err)
	return later(outageWait)
}

// held is the jobs that this instance has taken and not yet answered.
type held struct {
	jobs    sync.Map // jobID → eventlog.Job
	running sync.WaitGroup
}

type jobID struct {
	subject  string
	position uint64
}

// work does a job in the background and answers it. A job that comes again while it is held, as
// after an election, is not done twice.
func (h *held) work(job eventlog.Job, do func() outcome) (taken bool) {
	id := jobID{job.Subject, job.Position}
	if _, again := h.jobs.LoadOrStore(id, job); again {
		return false
	}
	h.running.Go(func() {
		result := do()
		h.jobs.Delete(id)
		result.answer(job)
	})
	return true
}

// keep renews the leases until ctx ends.
func (h *held) keep(ctx context.Context) {
	for eventlog.Pause(ctx, lease/3) {
		for _, job := range h.jobs.Range {
			job.(eventlog.Job).Keep()
		}
	}
}
