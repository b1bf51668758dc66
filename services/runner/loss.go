package runner

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
)

// logIsWhole reports whether the log can be believed about what a turn has done so far. If events
// were lost while it was open, its claim or a tool's intent may be among them, and so it fails.
func (r *runner) logIsWhole(job eventlog.Job, t *turn) bool {
	lost, err := r.log.LostAfter(r.work, t.agent.Partition, job.Position)
	if err != nil {
		return false
	}
	if lost || t.skips {
		if r.log.Abandon(r.work, t.agent, job.Position, events.CauseLoss) == nil {
			job.Done()
		}
		return false
	}
	// Only the runner that made a claim may know that it is gone, and it may still be reconnecting.
	restarted := r.log.Restarted()
	if unsettled := r.lease - time.Since(restarted); unsettled > 0 && t.command.Event.GetTime().AsTime().Before(restarted) {
		job.Later(unsettled)
		return false
	}
	return true
}

// endAtLoss ends the turn's life at the next loss. The guard cannot fence it then: the head that it
// knows may be gone, or be another event's position.
func (t *turn) endAtLoss() (release func()) {
	life, end := context.WithCancelCause(t.runner.life)
	next := t.runner.log.NextLoss(t.agent.Partition)
	t.life = life
	stop := context.AfterFunc(next, func() {
		if loss, _ := errors.AsType[eventlog.Loss](context.Cause(next)); loss.UnreadableFrom == 0 || t.command.Position < loss.Before {
			end(loss)
		}
	})
	return func() { stop(); end(nil) }
}
