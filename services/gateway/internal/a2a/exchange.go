package a2a

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/directory"
	"github.com/houston/houston/internal/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// exchange carries out one call. Its context ends when the client hangs up, which stops no task.
type exchange struct {
	call
	missions *missions.Service
	ctx      context.Context
	caller   directory.Caller
	agent    string
	reply    *reply
}

func (x exchange) run() error {
	switch x.operation {
	case opSend, opStream:
		return x.sendMessage()
	case opSubscribe:
		return x.subscribe()
	case opList:
		return x.listTasks()
	case opCancel:
		return x.answer(x.missions.Cancel(x.ctx, x.caller, x.agent, x.taskID))
	default:
		return x.answer(x.missions.Get(x.ctx, x.caller, x.agent, x.taskID))
	}
}

func (x exchange) answer(mission api.Mission, err error) error {
	if errors.Is(err, refusal.ErrMissionFinished) {
		return errNotCancelable
	} else if err != nil {
		return err
	}
	shown, err := x.show(mission)
	if err == nil {
		x.reply.result(shown)
	}
	return err
}

// show makes a mission's task. A mission does not say when a running follow-up began.
func (x exchange) show(m api.Mission) (task, error) {
	switch {
	case m.Status != api.Running:
		return x.version.task(m, m.CompletedAt.Time), nil
	case m.Turn == 1:
		return x.version.task(m, m.CreatedAt.Time), nil
	}
	began, _, err := x.missions.TurnStart(x.ctx, x.caller, m)
	return x.version.task(m, began), err
}

func (x exchange) sendMessage() error {
	if x.send.context != "" {
		continued, err := x.missions.Get(x.ctx, x.caller, x.agent, x.send.request.MissionID)
		if err != nil {
			return err
		} else if continued.ConversationID != x.send.context {
			return refusal.Invalid("invalid params: 'contextId' is not that of the task")
		}
	}
	// Refuse now, so that no task starts whose stream cannot open.
	if !x.notification && (x.operation == opStream || x.send.wait) {
		if err := throttle.HoldStream(x.ctx); err != nil {
			return err
		}
	}
	started, err := x.missions.Start(x.ctx, x.caller, x.agent, x.send.request)
	switch {
	case errors.Is(err, refusal.ErrMissionFinished):
		return errTakesNoMore
	case err != nil || x.notification:
		return err
	case x.operation == opStream:
		err = x.stream(started.Mission, started.After)
	default:
		err = x.await(started)
	}
	if err != nil {
		return lostTask{id: started.Mission.ID, cause: err}
	}
	return nil
}

// await answers a send, once the turn has ended if the client wants to wait.
func (x exchange) await(started missions.Started) (err error) {
	mission := started.Mission
	if x.send.wait && mission.Status == api.Running {
		stop := x.reply.pad()
		mission, err = x.missions.Wait(x.ctx, x.caller, x.agent, mission.ID, started.After)
		if stop(); err != nil {
			return err
		}
	}
	return x.sendTask(mission)
}

func (x exchange) sendTask(mission api.Mission) error {
	shown, err := x.show(mission)
	if err == nil {
		x.reply.result(x.version.event("task", shown))
	}
	return err
}

// subscribe streams the latest turn from its start, so the client need have kept nothing.
func (x exchange) subscribe() error {
	mission, err := x.missions.Get(x.ctx, x.caller, x.agent, x.taskID)
	switch {
	case err != nil || x.notification:
		return err
	case x.version == v10 && isTerminal(mission):
		return errNothingToSee
	}
	_, after, err := x.missions.TurnStart(x.ctx, x.caller, mission)
	if err != nil {
		return err
	}
	if err := x.stream(mission, after); err != nil {
		return lostTask{id: mission.ID, cause: err}
	}
	return nil
}

// stream sends the task, the updates of the turn that begins at a cursor, and how it ended.
func (x exchange) stream(mission api.Mission, after int) (err error) {
	v := x.version
	if err := x.sendTask(mission); err != nil || (v == v10 && isTerminal(mission)) {
		return err
	}
	text := fold{emit: func(c chunk) {
		update := artifactUpdate{about: v.about(mission, "artifact-update"), Artifact: v.artifact(mission, c.text), Append: c.adds, LastChunk: c.last}
		x.reply.result(v.event("artifactUpdate", update))
	}}
	ended := mission
	if mission.Status == api.Running {
		if ended, err = x.follow(mission, after, &text); err != nil {
			return err
		}
	}
	text.finish(ended)
	x.reply.result(v.event("statusUpdate", statusUpdate{
		about: v.about(ended, "status-update"), Status: v.status(ended, ended.CompletedAt.Time),
		Final: v == v03, Metadata: metadata{ended.PendingInteraction},
	}))
	return nil
}

var errTurnEnded = errors.New("the turn has ended")

// follow feeds a running turn's frames to a fold, and returns the mission as the turn leaves it.
func (x exchange) follow(mission api.Mission, after int, text *fold) (ended api.Mission, err error) {
	_ = x.reply.flush() // The next flush reports a client that has gone.
	follower, err := x.missions.Follow(x.ctx, x.caller, x.agent, mission.ID, after)
	if err != nil {
		return ended, err
	}
	err = follower.Send(x.ctx, func(frames []missions.Frame) error {
		for _, frame := range frames {
			// A repeated request's cursor may be that of an earlier turn.
			if frame.Mission != nil && frame.Mission.Turn >= mission.Turn {
				ended = *frame.Mission
				return errTurnEnded
			}
			text.take(frame.Frame)
		}
		text.flush()
		if x.reply.flush() != nil {
			return context.Canceled // The client has gone, which is no failure to log.
		}
		return nil
	})
	if errors.Is(err, errTurnEnded) {
		return ended, nil
	} else if err == nil {
		err = errors.New("a turn's frames ran out before its ending")
	}
	return ended, err
}

func (x exchange) listTasks() error {
	page, err := x.missions.Recent(x.ctx, x.caller, x.agent, x.list.query)
	if err != nil {
		return err
	}
	list := taskList{Tasks: []task{}, NextPageToken: page.NextCursor, PageSize: x.list.query.Limit, TotalSize: page.Total}
	for _, mission := range page.Missions {
		shown, err := x.show(mission)
		if err != nil {
			return err
		}
		if !x.list.artifacts {
			shown.Artifacts = nil
		} else if shown.Artifacts == nil {
			shown.Artifacts = []artifact{}
		}
		list.Tasks = append(list.Tasks, shown)
	}
	x.reply.result(list)
	return nil
}
