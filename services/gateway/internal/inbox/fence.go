package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/houston/houston/pkg/events"
)

// An agent's settings are in the directory, which the inbox's guard does not cover. So a change of
// them is followed by an event in the inbox, and a round confirms its directory after the last such
// event that its snapshot has. A round that lacks the event loses on the guard.

// errOutdated says that a round must look again before it decides.
var errOutdated = errors.New("the agent's settings may have changed since they were confirmed")

// Fence returns once no gateway can start a turn under settings from before the call.
func (d *Desk) Fence(ctx context.Context, agent events.Agent) error {
	_, err := d.Write(ctx, agent, Request{Alone: true, Decide: func(r *Round) error {
		return r.SetQueue(events.SetQueue{Paused: r.Paused})
	}})
	return err
}

// needsSettings is false for a round that starts nothing, or only a turn that any concurrency allows.
func (r *round) needsSettings(inbox events.Inbox) bool {
	return !r.alone && (inbox.InLine()+len(inbox.Running)+len(r.errands) > 1 || slices.ContainsFunc(r.errands, func(e *errand) bool { return e.Confirmed }))
}
