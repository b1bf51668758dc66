// Package past reads the turns that have ended in an agent's log: one by its span, or all that a conversation remembers.
// A runner keeps what it has read, so that a later turn or leg reads only what is new.
// Package fork, in internal/domain, makes the copy that a fork remembers.
package past

import (
	"context"
	"errors"
	"strings"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// ErrGone says that a turn's command or ending was erased or lost.
var ErrGone = errors.New("the turn is no longer stored")

// Reader is a handle, and costs nothing to make.
type Reader struct {
	log    agentlog.Log
	damage *damage.Watcher
}

// Of reads one agent's log.
func Of(log *store.Log, agent events.Agent) Reader {
	return Reader{log: log.Agent(agent), damage: log.Damage}
}

// IsRecalled is true of steps, and of all that a worker wrote, since its stand-in must know how far that has come.
func IsRecalled(event *eventsv1.Event) bool {
	return events.KindOf(event).Role == events.RoleStep || event.GetMark() != nil
}

// DropManifest takes out of a step the files that it left, for a reader whose own command knows them better.
func DropManifest(step *eventsv1.Event) {
	for _, changes := range []*eventsv1.FileChanges{step.GetFileChanges(), step.GetToolEnded().GetChanges()} {
		if changes != nil {
			changes.Workspace = nil
		}
	}
}

// Turn reads a turn from the command of its last leg to its ending.
func (r Reader) Turn(ctx context.Context, span *eventsv1.Span) (runtimes.Past, error) {
	doubted, err := r.damage.LostAfter(ctx, r.log.Partition, span.GetEnd())
	if err != nil {
		return runtimes.Past{}, err
	}
	chain, err := r.Legs(ctx, span, nil)
	if errors.Is(err, ErrLegGone) {
		return runtimes.Past{}, ErrGone
	} else if err != nil {
		return runtimes.Past{}, err
	}
	first, command := chain.Legs[0].turn, Joined(chain.First, chain.Last)
	past := runtimes.Past{MissionID: first.MissionID, UserID: first.Actor.GetUserId(), Turn: int(first.Number), Command: command, End: span.GetEnd(), Doubted: doubted}
	var streamed strings.Builder
	var ending events.Record
	whole, claims := true, 0
	for _, l := range chain.Legs {
		var intact bool
		claims = 0
		ending, intact, err = r.ReadLeg(ctx, l, func(event *eventsv1.Event) {
			switch body := event.GetBody().(type) {
			case *eventsv1.Event_Claimed:
				claims++
			case *eventsv1.Event_Text:
				streamed.WriteString(body.Text)
			case *eventsv1.Event_Sync:
				streamed.Reset()
				streamed.WriteString(body.Sync)
			}
			if event.GetFileChanges().GetAttached() {
				past.Attached = true
			} else if IsRecalled(event) {
				past.Steps = append(past.Steps, event)
			}
		})
		if err != nil {
			return past, err
		}
		whole = whole && intact
	}
	past.TakenOver = claims > 1 || (claims == 1 && ending.Event.GetAttempt() == 0)
	if ending.Position != 0 && ending.Position != span.GetEnd() { // It was ended while it was suspended.
		if ending, err = stream.UnlessNotFound(r.log.At(ctx, span.GetEnd())); err != nil {
			return past, err
		}
	}
	if past.Ended = ending.Event.GetEnded(); past.Ended == nil || !first.Owns(ending.Event) || events.Suspends(ending.Event) {
		return runtimes.Past{}, ErrGone
	}
	if past.Ended.GetInterrupted() {
		past.Streamed = streamed.String()
	}
	if past.Partial = !whole; past.Partial {
		// An erasure that overtook this reader began with the first command.
		if _, err := r.log.At(ctx, first.Start); errors.Is(err, stream.ErrNotFound) {
			return runtimes.Past{}, ErrGone
		} else if err != nil {
			return past, err
		}
	}
	return past, nil
}
