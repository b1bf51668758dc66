package agentlog

import (
	"cmp"
	"context"
	"time"

	"github.com/houston/houston/pkg/events"
)

// Running is a turn that has not ended.
type Running struct {
	Agent     events.Agent
	MissionID string
	Turn      uint32
	// Start is the position of its command, and Since the time.
	Start uint64
	Since time.Time
	// Holder is the runner with the last claim, which is number Attempt. It is empty while the turn waits.
	Holder  string
	Attempt uint32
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
	turn, since := fold.Turn, command.Event.GetTime().AsTime()
	return Running{Agent: l.Agent, MissionID: turn.MissionID, Turn: turn.Number, Start: turn.Start, Since: since, Holder: turn.Holder, Attempt: turn.Attempt}, nil
}
