package webhooker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/fair"
)

const (
	queueName = "webhookers"
	// lease is how long a dead instance's jobs wait for another.
	lease = 5 * time.Second
	// outageWait spaces the tries of what NATS could not serve.
	outageWait = time.Second
)

// join takes part in one of the webhookers' two lines until ctx ends.
func (s *service) join(ctx context.Context, name string, size int, sort func(eventlog.Job) (fair.Demand, bool), do func(eventlog.Job) outcome) (*fair.Line, error) {
	return fair.Join(ctx, fair.Options{
		Log: s.log, Name: name, Queue: queueName, Lease: lease, Size: size, Sort: sort,
		Do: func(job eventlog.Job) { s.held.work(job, do) },
	})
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

// held is the jobs that this instance has begun and not yet answered.
type held struct {
	jobs sync.Map // jobID → eventlog.Job
}

type jobID struct {
	subject  string
	position uint64
}

// work does a job and answers it. A job that comes again while it is held, as after an election,
// is not done twice.
func (h *held) work(job eventlog.Job, do func(eventlog.Job) outcome) {
	id := jobID{job.Subject, job.Position}
	if _, again := h.jobs.LoadOrStore(id, job); again {
		return
	}
	result := do(job)
	h.jobs.Delete(id)
	result.answer(job)
}

// keep renews the leases until ctx ends.
func (h *held) keep(ctx context.Context) {
	for eventlog.Pause(ctx, lease/3) {
		for _, job := range h.jobs.Range {
			job.(eventlog.Job).Keep()
		}
	}
}
