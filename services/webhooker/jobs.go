package webhooker

import (
	"context"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
)

const (
	// lease is how long a dead instance's jobs wait for another.
	lease = 5 * time.Second
	// outageWait spaces the tries of what NATS could not serve.
	outageWait = time.Second
)

// join takes part in one of the webhookers' two lines until ctx ends.
func (s *service) join(ctx context.Context, name string, size int, sort func(jobs.Job) (fair.Demand, bool), do func(jobs.Job) jobs.Answer) (*fair.Line, error) {
	return fair.Join(ctx, fair.Options{Log: s.log, Name: name, Queue: jobs.Webhookers, Lease: lease, Size: size, Sort: sort, Do: do})
}

// interrupted is the answer for work that an outage or a shutdown stopped.
func interrupted(ctx context.Context, missionID string, err error) jobs.Answer {
	if ctx.Err() != nil {
		return jobs.Later(0)
	}
	slog.Warn("a webhook waits for the log", "mission", missionID, "error", err)
	return jobs.Later(outageWait)
}
