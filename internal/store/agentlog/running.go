package agentlog

import (
	"cmp"
	"context"
	"time"

	"github.com/houston/houston/pkg/events"
)

// Running is a turn that has not ended. Its Holder is empty while it waits for a runner.
type Running struct {
	events.Turn
	Agent events.Agent
	Since time.Time
}

// Running needs no index, and reads a few messages. It gives the zero value for an idle agent.
func (l Log) Running(ctx context.Context) (Running, error) {
	head, err := l.Head(ctx)
	if err != nil {
		return Running{}, err
	}
	ended, endErr := l.Last(ctx, events.ClassEnded)
	begun, err := l.Last(ctx, events.ClassCommand)
	if err := cmp.Or(endErr, err); err != nil {
		return Running{}, err
	}
	var command events.Record
	for message, err := range l.RangeOf(ctx, events.ClassCommand, ended.Position, min(begun.Position, head.Position)) {
		if err != nil {
			return Running{}, err
		} else if record := Outline(message); record.Event.GetStarted() != nil {
			command = record
		}
	}
	if command.Position == 0 {
		return Running{}, nil
	}
	fold, last := l.FromCommand(command), Outline(head).Event
	for message, err := range l.Range(ctx, command.Position, head.Position) {
		if err != nil {
			return Running{}, err
		}
		fold.State = events.Apply(fold.State, Outline(message))
		// Progress names its anchor and its claim. Once the fold has both, the rest is only steps.
		if !fold.Busy() || (last.GetAnchor() == fold.Anchor && last.GetAttempt() == fold.Turn.Attempt && last.GetReleased() == nil) {
			break
		}
	}
	return Running{Turn: fold.Turn, Agent: l.Agent, Since: command.Event.GetTime().AsTime()}, nil
}
