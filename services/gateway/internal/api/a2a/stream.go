package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/throttle"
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
	current := missions.Started{Mission: mission}
	if mission.Status.Active() {
		current, _, err = x.missions.Current(x.ctx, x.caller, mission)
	} else if x.version == v10 {
		err = throttle.HoldStream(x.ctx) // It will stay open until someone answers.
	}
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
	whole, err := x.open(mission)
	switch {
	case err != nil, v == v10 && whole && isTerminal(mission):
		return err
	case mission.Status.Active():
		return x.streamTurn(started, &fold{})
	case v == v03 || x.operation != opSubscribe:
		x.finish(mission, &fold{})
		return nil
	case !whole:
		x.finish(mission, &fold{})
	}
	return x.streamAnswer(mission)
}

// streamAnswer keeps a subscriber of a task that waits for a person until the turn that follows has ended.
func (x exchange) streamAnswer(waiting api.Mission) error {
	_ = x.reply.flush() // A client that has gone ends the wait.
	after, err := x.missions.Next(x.ctx, x.caller, waiting)
	if err != nil {
		return err
	}
	waiting.Status, waiting.PendingInteraction = api.Queued, nil
	return x.streamTurn(missions.Started{Mission: waiting, After: after}, &fold{stale: true})
}

func (x exchange) streamTurn(started missions.Started, text *fold) error {
	text.emit = func(c chunk) { x.reply.result(x.artifactUpdate(started.Mission, x.version.parts(c.text), c)) }
	ended, err := x.follow(started, text)
	if err == nil {
		x.finish(ended, text)
	}
	return err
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
	// A turn shows its message whether or not a worker has come.
	unserved := view.AwaitsWorker(mission.Waiting)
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
				mission.Status, mission.Waiting = api.Running, nil
				x.reply.result(x.workingUpdate(mission, metadata{answered: text.stale}))
			}
			if unserved = unserved && frame.Type == api.FrameUser; frame.Type == api.FrameWaiting {
				wait = frame.Data
			} else if !unserved {
				wait = nil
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
