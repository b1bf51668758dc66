package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
)

// subscribe streams from the start of the latest turn, so the client need have kept nothing.
func (x exchange) subscribe() error {
	mission, err := x.missions.Get(x.ctx, x.caller, x.agent, x.taskID)
	switch {
	case err != nil || x.notification:
		return err
	case x.version == v10 && isTerminal(mission):
		return errNothingToSee
	}
	current, _, err := x.missions.Current(x.ctx, x.caller, mission)
	if err != nil {
		return err
	}
	if err := x.stream(current); err != nil {
		return lostTask{id: mission.ID, cause: err}
	}
	return nil
}

// stream sends the task, the updates of a request's turn, and how it ended.
func (x exchange) stream(started missions.Started) error {
	v, mission := x.version, started.Mission
	opened, err := x.open(mission)
	if err != nil || (v == v10 && isTerminal(opened)) {
		return err
	}
	text := fold{emit: func(c chunk) {
		update := artifactUpdate{about: v.about(mission, "artifact-update"), Artifact: v.artifact(mission, c.text), Append: c.adds, LastChunk: c.last}
		x.reply.result(v.event("artifactUpdate", update))
	}}
	ended := mission
	if mission.Status.Active() {
		if ended, err = x.follow(started, &text); err != nil {
			return err
		}
	}
	text.finish(ended)
	x.reply.result(x.finalUpdate(ended))
	return nil
}

// open sends a stream's task, and returns the mission as it was shown. One that has ended and is too
// large for an event is shown as it began, so that the client reads on and gets it in updates.
func (x exchange) open(mission api.Mission) (api.Mission, error) {
	event, err := x.taskEvent(mission)
	if err == nil && !x.reply.fits(event) {
		mission.Status, mission.PendingInteraction = api.Running, nil
		event, err = x.taskEvent(mission)
	}
	if err == nil {
		x.reply.result(event)
	}
	return mission, err
}

// shortMessage is how many characters stay of a status message that is too large for an event.
const shortMessage = 4000

// finalUpdate tells how a turn ended. A status cannot be sent in pieces, so one that is too large
// leaves out first what the steps repeat of the result, and then the end of its message.
func (x exchange) finalUpdate(ended api.Mission) any {
	v := x.version
	update := &statusUpdate{
		about: v.about(ended, "status-update"), Status: v.status(ended, ended.CompletedAt.Time),
		Final: pick(v, new(true), nil), Metadata: metadata{PendingInteraction: ended.PendingInteraction},
	}
	event := v.event("statusUpdate", update)
	if x.reply.fits(event) {
		return event
	}
	update.Metadata = metadata{PendingInteraction: outline(ended.PendingInteraction), Shortened: true}
	if message := update.Status.Message; message != nil && !x.reply.fits(event) {
		message.Parts = v.parts(view.Clip(message.Parts[0].Text, shortMessage) + "… (shortened: get the task for all of it)")
	}
	return event
}

// outline keeps what it takes to answer each step. Arguments go whole, so that nobody approves a part.
func outline(pending *api.PendingInteraction) *api.PendingInteraction {
	if pending == nil {
		return nil
	}
	var steps []api.Interaction
	for _, step := range pending.Steps {
		steps = append(steps, api.Interaction{Kind: step.Kind, ID: step.ID, Tool: step.Tool})
	}
	return &api.PendingInteraction{Steps: steps, ExpiresAt: pending.ExpiresAt}
}

var errTurnEnded = errors.New("the turn has ended")

// follow feeds a fold the frames of a request's turn, and returns the mission as that turn leaves it.
// A subscriber has no turn of its own, and follows until the mission has no message left queued.
func (x exchange) follow(started missions.Started, text *fold) (ended api.Mission, err error) {
	_ = x.reply.flush() // The next flush reports a client that has gone.
	mission, after, ownTurn := started.Mission, started.After, x.operation != opSubscribe
	if ownTurn && (mission.Status == api.Queued || mission.QueuedMessages > 0) {
		if mission.Turn, after, err = x.missions.Begun(x.ctx, x.caller, started); err != nil {
			return ended, err
		}
	}
	follower, err := x.streams.Follow(x.ctx, x.caller, x.agent, mission.ID, after)
	if err != nil {
		return ended, err
	}
	// Only the wait that a batch ends on is told, so that a replay does not list those that are over.
	told := waitOf(mission)
	wait := told
	tell := func(wait json.RawMessage) {
		if !bytes.Equal(wait, told) {
			x.reply.result(x.waitUpdate(mission, wait))
			told = wait
		}
	}
	err = follower.Send(x.ctx, func(frames []follow.Frame) error {
		for _, frame := range frames {
			switch {
			case frame.Mission != nil:
				// A repeated request's cursor may be that of an earlier turn.
				if ended = *frame.Mission; ownTurn && ended.Turn >= mission.Turn {
					return errTurnEnded
				}
			case mission.Status == api.Queued:
				mission.Status = api.Running
				x.reply.result(x.workingUpdate(mission, metadata{}))
			}
			if wait = nil; frame.Type == api.FrameWaiting {
				wait = frame.Data
			}
			text.take(frame.Frame)
		}
		text.flush()
		tell(wait)
		if x.reply.flush() != nil {
			return context.Canceled // The client has gone, which is no failure to log.
		}
		return nil
	})
	if errors.Is(err, errTurnEnded) {
		tell(nil)
		return ended, nil
	} else if err == nil && (ownTurn || ended.ID == "") {
		err = errors.New("a turn's frames ran out before its ending")
	}
	return ended, err
}

// waitUpdate tells what a task waits for, or with nil that its wait is over.
func (x exchange) waitUpdate(mission api.Mission, wait json.RawMessage) any {
	if wait == nil {
		wait = json.RawMessage("null")
	}
	return x.workingUpdate(mission, metadata{Waiting: wait})
}

// workingUpdate tells that a task has left the queue, or has news in its metadata.
func (x exchange) workingUpdate(running api.Mission, news metadata) any {
	v := x.version
	return v.event("statusUpdate", statusUpdate{
		about: v.about(running, "status-update"), Status: v.status(running, time.Now()), Final: pick(v, new(false), nil), Metadata: news,
	})
}
