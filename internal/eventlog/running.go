package eventlog

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/pkg/events"
)

// surveyors is how many agents are looked at together.
const surveyors = 16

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

// Running finds every turn that has not ended, oldest first. It needs no index, and reads a few
// messages for each agent.
func (l *Log) Running(ctx context.Context) ([]Running, error) {
	var agents []events.Agent
	for partition := range l.Partitions() {
		subjects, err := retried(ctx, "list the agents of "+partitionStream(partition), func(ctx context.Context) ([]string, error) {
			return l.Partition(partition).Subjects(ctx, ClassSubject(partition, events.ClassCommand))
		})
		if err != nil {
			return nil, err
		}
		for _, subject := range subjects {
			agent, _, _ := events.ParseSubject(subject)
			agents = append(agents, agent)
		}
	}
	turns := make([]Running, len(agents))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(surveyors)
	for i, agent := range agents {
		group.Go(func() (err error) {
			if turns[i], err = l.runningOn(ctx, agent); errors.Is(err, ErrNotFound) {
				return nil // The agent's log was erased meanwhile.
			}
			return err
		})
	}
	err := group.Wait()
	turns = slices.DeleteFunc(turns, func(turn Running) bool { return turn.Start == 0 })
	slices.SortFunc(turns, func(a, b Running) int { return a.Since.Compare(b.Since) })
	return turns, err
}

// runningOn gives the zero value for an idle agent.
func (l *Log) runningOn(ctx context.Context, agent events.Agent) (Running, error) {
	stream := l.Partition(agent.Partition)
	head, err := stream.Last(ctx, agent.Guard())
	if err != nil {
		return Running{}, err
	}
	ended, err := stream.Last(ctx, agent.Subject(events.ClassEnded))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Running{}, err
	}
	begun, err := stream.Last(ctx, agent.Subject(events.ClassCommand))
	if err != nil && !errors.Is(err, ErrNotFound) {
		return Running{}, err
	}
	var state events.State
	var since time.Time
	for message, err := range stream.Range(ctx, agent.Subject(events.ClassCommand), ended.Position, min(begun.Position, head.Position)) {
		if err != nil {
			return Running{}, err
		}
		command := Outline(message)
		if state = events.Apply(state, command); state.Turn.Start == command.Position {
			since = command.Event.GetTime().AsTime()
		}
	}
	if !state.Busy() {
		return Running{}, nil
	}
	last := Outline(head).Event
	for message, err := range stream.Range(ctx, agent.Guard(), state.Turn.Start, head.Position) {
		if err != nil {
			return Running{}, err
		}
		state = events.Apply(state, Outline(message))
		// Progress names its anchor and its claim. Once the fold has both, the rest is only steps.
		if !state.Busy() || (last.GetAnchor() == state.Anchor && last.GetAttempt() == state.Turn.Attempt && last.GetReleased() == nil) {
			break
		}
	}
	turn := state.Turn
	return Running{Agent: agent, MissionID: turn.MissionID, Turn: turn.Number, Start: turn.Start, Since: since, Holder: turn.Holder, Attempt: turn.Attempt}, nil
}
