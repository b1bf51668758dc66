package turn

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
)

// checkLosses says to proceed if the log can be believed about what a turn has done so far. If events
// were lost while it was open, its claim or a tool's intent may be among them, and so it fails.
func (t *turn) checkLosses() jobs.Answer {
	r := t.runner
	lost, err := r.Log.Damage.LostAfter(r.Work, t.log.Partition, t.command.Position)
	if err != nil {
		return jobs.Lapse
	}
	if lost || t.skips {
		if t.log.Abandon(r.Work, t.command.Position, events.CauseLoss) != nil {
			return jobs.Lapse
		}
		return jobs.Done
	}
	// Only the runner that made a claim may know that it is gone, and it may still be reconnecting.
	restarted := r.Log.Damage.Restarted()
	if unsettled := r.Lease - time.Since(restarted); unsettled > 0 && t.command.Event.GetTime().AsTime().Before(restarted) {
		return jobs.Later(unsettled)
	}
	return proceed
}

// commandStands reports whether the log still has the command of a turn that was claimed at a position.
// The claim's guard covers only the lane, and so may hold in a log that a restore has replaced. A command
// younger than any restore is spared the read.
func (t *turn) commandStands(job jobs.Job, claim uint64) bool {
	if claim > job.Position && t.isYoung() {
		return true
	}
	message, err := t.log.Message(t.runner.Work, job.Position)
	return err == nil && message.OperationID() == job.OperationID()
}

func (t *turn) isYoung() bool {
	return time.Since(t.command.Event.GetTime().AsTime()) < t.runner.Lease/4
}

// endAtLoss ends the turn's life at the next loss. The guard cannot fence it then: the head that it
// knows may be gone, or be another event's position.
func (t *turn) endAtLoss() (release func()) {
	life, end := context.WithCancelCause(t.runner.Life)
	next := t.runner.Log.Damage.NextLoss(t.log.Partition)
	t.life = life
	stop := context.AfterFunc(next, func() {
		if loss, _ := errors.AsType[damage.Loss](context.Cause(next)); loss.UnreadableFrom == 0 || t.command.Position < loss.Before {
			end(loss)
		}
	})
	return func() { stop(); end(nil) }
}
