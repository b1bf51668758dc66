package main

import (
	"context"
	"errors"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// notifier sends each input as a notice, and never sends one twice.
type notifier struct {
	send func(ctx context.Context, notice string) error
}

func (n notifier) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	sent := runtimes.Outcome{Result: "Sent."}
	// After a takeover, these are the steps that earlier attempts stored.
	switch earlier := turn.Recorded(); len(earlier) {
	case 1:
		return runtimes.Outcome{}, errors.New("outcome unknown: a runner stopped while sending the notice")
	case 2:
		return sent, turn.Sync(sent.Result)
	}

	intent := &eventsv1.ToolStarted{Id: "1", Name: "send", Args: "{}"}
	if err := turn.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: intent}}); err != nil {
		return runtimes.Outcome{}, err
	}
	if err := n.send(ctx, turn.Info().Command.GetInput()); err != nil {
		return runtimes.Outcome{}, err
	}
	result := &eventsv1.ToolEnded{Id: "1", Name: "send"}
	if err := turn.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolEnded{ToolEnded: result}}); err != nil {
		return runtimes.Outcome{}, err
	}
	return sent, turn.Text(sent.Result)
}
