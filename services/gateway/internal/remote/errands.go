package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/domain/remotetask"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// ownLine is for the errands that need no remote agent.
const ownLine = ""

var errStillRunning = errors.New("the task is not over")

// read finds an ending's tasks, and gives each an errand.
func (p *Poller) read(w *watch) {
	var found missions.RemoteTasks
	p.add(w, ownLine, func(ctx context.Context) (err error) {
		found, err = p.missions.RemoteTasks(ctx, w.RemoteWork)
		return err
	}, func() {
		w.since = found.Since
		left := len(found.Tasks)
		canceled := func() {
			if left--; left == 0 {
				p.add(w, ownLine, func(ctx context.Context) error { return p.missions.Canceled(ctx, w.Agent, w.ID, w.Ending) }, nil)
			}
		}
		for _, task := range found.Tasks {
			if found.Abandoned {
				p.add(w, task.GetAgent(), p.canceling(w, task), canceled)
			} else {
				p.add(w, task.GetAgent(), p.following(w, task), nil)
			}
		}
	})
}

func (p *Poller) following(w *watch, task *eventsv1.Child) func(context.Context) error {
	offered := time.Now()
	return func(ctx context.Context) error {
		if p.directory.HasRemoteAgent(w.Agent.Org, task.GetAgent()) {
			offered = time.Now()
		}
		answer, err := p.ask(ctx, w, task, false)
		report := &eventsv1.Reported{CallId: task.GetCallId(), Content: string(answer.Content), IsError: answer.IsError}
		switch {
		case err != nil && time.Since(offered) > p.MissFor && !p.directory.HasRemoteAgent(w.Agent.Org, task.GetAgent()):
			report.IsError, report.Content = true, fmt.Sprintf(
				"no runner has the remote agent %q for this organization any more, so the outcome of its task %q is unknown", task.GetAgent(), task.GetId())
		case err != nil:
			return err
		case !answer.Done:
			return errStillRunning
		}
		return p.missions.Report(ctx, w.Agent, w.ID, w.Ending, report)
	}
}

func (p *Poller) canceling(w *watch, task *eventsv1.Child) func(context.Context) error {
	// It counts from now, so that a cancel is not lost to a long downtime.
	deadline := time.Now().Add(p.CancelFor)
	return func(ctx context.Context) error {
		_, err := p.ask(ctx, w, task, true)
		if err != nil && ctx.Err() == nil && time.Now().After(deadline) {
			slog.Warn("gave up canceling a remote task, which may still run", "remote", task.GetAgent(), "task", task.GetId(), "mission", w.ID, "error", err)
			return nil
		}
		return err
	}
}

func (p *Poller) ask(ctx context.Context, w *watch, task *eventsv1.Child, cancel bool) (remotetask.Answer, error) {
	var guest string
	if p.directory.IsGuest(w.Agent.Org) {
		guest = w.Agent.Org
	}
	answer, err := remotetask.Questions.Ask(ctx, p.conn, task.GetAgent(), guest, remotetask.Question{TaskID: task.GetId(), Cancel: cancel})
	if err == nil && !answer.Heard {
		err = errors.New(cmp.Or(answer.Trouble, "the runner had no time to ask"))
	}
	return answer, err
}

// note logs a failure, once a minute while they go on. A lone one is not worth a warning.
func (l *line) note(e *errand) {
	switch quiet := time.Since(l.troubled); {
	case e.err == nil || errors.Is(e.err, errStillRunning):
	case quiet > 3*maxPause:
		l.troubled = time.Now()
	case quiet > maxPause:
		slog.Warn("cannot follow or cancel a remote task; still trying", "remote", l.name, "mission", e.ID, "error", e.err)
		l.troubled = time.Now()
	}
}
