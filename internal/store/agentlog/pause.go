package agentlog

import (
	"context"
	"errors"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// restoreCredential stands as the actor of a restore's pause, which tells it from a person's.
const restoreCredential = "restore"

// Pause is for a restore. An agent that is paused already stays as whoever paused it left it.
func (l Log) Pause(ctx context.Context) error {
	_, err := l.setPaused(ctx, true, func() (bool, error) { return true, nil })
	return err
}

// Resume undoes [Log.Pause], unless a person has paused or resumed the agent since, and reports whether
// it did. Gateways may write meanwhile. It reads all of the inbox's queue.
func (l Log) Resume(ctx context.Context) (bool, error) {
	var read uint64
	var byRestore bool
	return l.setPaused(ctx, false, func() (bool, error) {
		last, err := l.Last(ctx, events.ClassQueue)
		if err != nil {
			return false, err
		}
		for message, err := range l.RangeOf(ctx, events.ClassQueue, read, last.Position) {
			if err != nil {
				return false, err
			} else if read = message.Position; message.Header.Get(headerType) != "queue_set" {
				continue
			}
			// One with no actor only states the pause again.
			if actor := Outline(message).Event.GetActor(); actor != nil {
				byRestore = actor.GetCredentialId() == restoreCredential
			}
		}
		return byRestore, nil
	})
}

// setPaused needs no index, since no turn runs from a restore until its pause ends. It reads the head
// first, so the guard covers all that it and allowed then read.
func (l Log) setPaused(ctx context.Context, paused bool, allowed func() (bool, error)) (changed bool, err error) {
	for {
		head, err := l.Head(ctx)
		if err != nil {
			return false, err
		}
		work, err := l.Work(ctx)
		if err != nil || work.Backlog.GetPaused() == paused {
			return false, err
		}
		if ok, err := allowed(); !ok || err != nil {
			return false, err
		}
		inbox := events.Inbox{
			State:   events.State{Head: head.Position, Number: Outline(head).Event.GetNumber()},
			Waiting: int(work.Backlog.GetWaiting()), Oldest: work.Backlog.GetOldest(),
		}
		plan := events.NewPlan(inbox, nil, 0)
		if err = plan.SetQueue(events.SetQueue{Actor: &eventsv1.Actor{CredentialId: restoreCredential}, Paused: paused}); err == nil {
			_, err = l.append(ctx, head.Position, plan.Events, nil, true)
		}
		if !errors.Is(err, stream.ErrConflict) {
			return err == nil, err
		}
	}
}
