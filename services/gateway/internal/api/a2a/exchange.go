package a2a

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// exchange carries out one call. Its context ends when the client hangs up, which stops no task.
type exchange struct {
	surface
	call
	ctx    context.Context
	caller directory.Caller
	agent  string
	reply  *reply
}

func (x exchange) run() error {
	switch x.operation {
	case opSend, opStream:
		return x.sendMessage()
	case opSubscribe:
		return x.subscribe()
	case opList:
		return x.listTasks()
	case opSetPush:
		return x.setPush()
	case opGetPush:
		return x.getPush()
	case opListPushes:
		return x.listPushes()
	case opDeletePush:
		return x.deletePush()
	case opCancel:
		if x.version == v10 {
			return x.answer(x.missions.CancelWaiting(x.ctx, x.caller, x.agent, x.taskID))
		}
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
	shown, err := x.showWithHistory(mission)
	if err == nil {
		x.reply.result(shown)
	}
	return err
}

// show makes a mission's task. A mission does not say when a running follow-up began.
func (x exchange) show(m api.Mission) (task, error) {
	switch {
	case !m.Status.Active():
		return x.version.task(m, m.CompletedAt.Time), nil
	case m.Turn == 1:
		return x.version.task(m, m.CreatedAt.Time), nil
	}
	_, began, err := x.missions.Current(x.ctx, x.caller, m)
	return x.version.task(m, began), err
}

func (x exchange) showWithHistory(m api.Mission) (task, error) {
	shown, err := x.show(m)
	if err == nil {
		_, err = x.addHistory(x.ctx, &shown, m)
	}
	return shown, err
}

// checkContinued refuses a message that names another context or scope than its task has.
func (x exchange) checkContinued() error {
	if x.send.context == "" && x.send.scope == "" {
		return nil
	}
	switch continued, err := x.missions.Get(x.ctx, x.caller, x.agent, x.send.request.MissionID); {
	case err != nil:
		return err
	case x.send.context != "" && x.send.context != continued.ConversationID && x.send.context != continued.ContextID:
		return refusal.Invalid("invalid params: 'contextId' is not that of the task")
	case x.send.scope != "" && x.send.scope != continued.Scope:
		return refusal.Invalid("invalid params: 'metadata.scope' is not that of the task, which keeps the one that it began with")
	}
	return nil
}

func (x exchange) sendMessage() error {
	if err := x.checkContinued(); err != nil {
		return err
	}
	// Refuse now, so that no task starts whose stream cannot open.
	if !x.notification && (x.operation == opStream || x.send.wait) {
		if err := throttle.HoldStream(x.ctx); err != nil {
			return err
		}
	}
	started, err := x.missions.Start(x.ctx, x.caller, x.agent, *x.send.request)
	*x.send.request = missions.Request{} // The reply may take hours.
	switch {
	case errors.Is(err, refusal.ErrMissionFinished):
		return errTakesNoMore
	case err != nil || x.notification:
		return err
	case x.operation == opStream:
		err = x.stream(started)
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
	if x.send.wait && mission.Status.Active() {
		stop := web.Pad(x.reply.w, maxSilence)
		mission, err = x.missions.Wait(x.ctx, x.caller, started)
		if stop(); err != nil {
			return err
		}
	}
	shown, err := x.showWithHistory(mission)
	if err == nil {
		x.reply.result(x.version.event("task", shown))
	}
	return err
}
