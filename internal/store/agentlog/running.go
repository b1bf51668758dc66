package agentlog

import (
	"cmp"
	"context"
	"time"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Running is a turn that has not ended. Its Holder is empty while it waits for a runner.
type Running struct {
	events.Turn
	Agent events.Agent
	Since time.Time
}

// Work is an agent's running turns, oldest first, and its queue.
type Work struct {
	Running []Running
	// Backlog is as the inbox's last event states it. It may still count entries that a running turn
	// has since read or withdrawn.
	Backlog *eventsv1.Backlog
}

// Work needs no index, and reads a few messages for each running turn.
func (l Log) Work(ctx context.Context) (Work, error) {
	commands, backlog, err := l.lastCommands(ctx)
	work := Work{Backlog: backlog}
	for _, command := range commands {
		if err == nil {
			var turn events.Turn
			if turn, err = l.turnNow(ctx, command); turn.Start != 0 {
				work.Running = append(work.Running, Running{Turn: turn, Agent: l.Agent, Since: command.Event.GetTime().AsTime()})
			}
		}
	}
	return work, err
}

// lastCommands gives the commands of all turns that may be running.
func (l Log) lastCommands(ctx context.Context) (commands []events.Record, backlog *eventsv1.Backlog, err error) {
	last, err := l.Anchor(ctx)
	if err != nil || last == 0 {
		return nil, nil, err
	}
	outline := func(position uint64) *eventsv1.Event {
		message, failure := stream.UnlessNotFound(l.Message(ctx, position))
		if err = cmp.Or(err, failure); message.Position == 0 {
			return nil
		}
		return Outline(message).Event
	}
	var after uint64
	var earlier []uint64
	if backlog = outline(last).GetBacklog(); backlog != nil {
		after = last - uint64(backlog.GetBehind()) - 1
		earlier = events.RunningIn(outline(after + 1).GetBacklog())
	} else if after, backlog, err = l.lastIdle(ctx, last); err != nil {
		return nil, nil, err
	}
	for _, start := range earlier {
		if event := outline(start); event.GetStarted() != nil {
			commands = append(commands, events.Record{Position: start, Event: event})
		}
	}
	for message, err := range l.RangeOf(ctx, events.ClassCommand, after, last) {
		if err != nil {
			return nil, nil, err
		} else if record := Outline(message); record.Event.GetStarted() != nil {
			commands = append(commands, record)
		}
	}
	return commands, backlog, err
}

// lastIdle is for an inbox whose last event states no backlog, since that is damaged or belongs to a turn in
// lane 0. It gives a position at which no turn ran, and the last backlog that was stated.
func (l Log) lastIdle(ctx context.Context, last uint64) (idle uint64, backlog *eventsv1.Backlog, err error) {
	ended, err := l.Last(ctx, events.ClassEnded)
	if err != nil {
		return 0, nil, err
	}
	queued, err := l.Last(ctx, events.ClassQueue)
	if queued.Position != 0 {
		backlog = Outline(queued).Event.GetBacklog()
	}
	if ended.Position != 0 && ended.Position <= last && Outline(ended).Event.GetEnded().GetStart() != 0 {
		idle = ended.Position
	}
	return idle, backlog, err
}

// turnNow is the zero value if a command's turn has ended.
func (l Log) turnNow(ctx context.Context, command events.Record) (events.Turn, error) {
	state := events.Begin(command)
	lane := l.In(state.Lane)
	head, err := lane.Head(ctx)
	if err != nil || head.Position <= command.Position {
		return state.Turn, err
	}
	last := Outline(head)
	if !events.Apply(state, last).Busy() {
		return events.Turn{}, nil
	}
	for message, err := range lane.Range(ctx, command.Position, head.Position) {
		if err != nil {
			return events.Turn{}, err
		}
		state = events.Apply(state, Outline(message))
		if state.Turn.Start != command.Position {
			return events.Turn{}, nil
		}
		// Progress names its claim. Once the fold has that, the rest is only steps.
		if state.Turn.Owns(last.Event) && last.Event.GetAttempt() == state.Turn.Attempt && last.Event.GetReleased() == nil {
			break
		}
	}
	return state.Turn, nil
}
