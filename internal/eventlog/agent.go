package eventlog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const (
	logPrefix   = "houston.log."
	countPrefix = "houston.count."
)

// CountSubject holds an organization's count of turns. It is in the partition's stream, so that
// a count and a command can be stored together, and outside every agent's guard.
func CountSubject(partition int, org string) string {
	return countPrefix + strconv.Itoa(partition) + "." + org
}

// Append stamps an event and stores it if head is still the head of the agent's log. Any other
// writes, to the same partition, are stored with it or not at all. Errors are [Stream.Append]'s.
func (l *Log) Append(ctx context.Context, agent events.Agent, head uint64, event *eventsv1.Event, with ...Write) (events.Record, error) {
	return l.append(ctx, agent, head, event, with, false)
}

// append, if it insists, sends a write of unknown outcome again until it knows or ctx ends.
func (l *Log) append(ctx context.Context, agent events.Agent, head uint64, event *eventsv1.Event, with []Write, insist bool) (events.Record, error) {
	event.OperationId, event.Time = ids.New(ids.Long), timestamppb.Now()
	data, blob, err := l.encode(ctx, agent, event)
	if err == nil {
		err = l.roomFor(event, len(data))
	}
	if err != nil {
		l.dropBlob(ctx, blob)
		return events.Record{}, err
	}
	writes := append(slices.Clip(with), Write{
		Subject:     agent.Subject(events.ClassOf(event)),
		Guard:       agent.Guard(),
		Head:        head,
		OperationID: event.GetOperationId(),
		Header:      headersOf(event),
		Data:        data,
	})
	stream := l.Partition(agent.Partition)
	position, err := stream.Append(ctx, writes...)
	for insist && errors.Is(err, ErrOutcomeUnknown) && ctx.Err() == nil {
		writes[0].Resent = true
		position, err = stream.Append(ctx, writes...)
	}
	if err == nil {
		reportEnding(ctx, agent, event)
	} else if !errors.Is(err, ErrOutcomeUnknown) {
		l.dropBlob(ctx, blob)
	}
	return events.Record{Position: position, Event: event}, err
}

// Commit decides a command from state, appends the event and applies it. On a conflict it applies
// what is new, and decides again. It waits out an outage for as long as ctx lasts, so it returns
// only the rules' refusals, or the last failure once ctx has ended.
func (l *Log) Commit(ctx context.Context, agent events.Agent, state *events.State, command events.Command) (events.Record, error) {
	for {
		event, err := events.Decide(*state, command)
		if err != nil {
			return events.Record{}, err
		}
		record, err := l.append(ctx, agent, state.Head, event, nil, true)
		if err == nil {
			*state = events.Apply(*state, record)
			return record, nil
		}
		if errors.Is(err, ErrConflict) {
			before := state.Head
			if err = l.CatchUp(ctx, agent, state, nil); err == nil && state.Head == before {
				// A deposed leader has not seen what the write ran into.
				err = fmt.Errorf("%w: a conflict with an event that cannot be read yet", ErrUnavailable)
			}
		}
		if err != nil && (!errors.Is(err, ErrUnavailable) || !Pause(ctx, patience/50)) {
			return events.Record{}, err
		}
	}
}

// CatchUp applies to state all that the leader has after it, and shows each record to see, which
// may be nil. It stops early at the end of the turn that was running, if one was.
func (l *Log) CatchUp(ctx context.Context, agent events.Agent, state *events.State, see func(events.Record)) error {
	last, err := l.Partition(agent.Partition).Last(ctx, agent.Guard())
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if last.Position < state.Head {
		return fmt.Errorf("%w: %w", ErrUnavailable, ErrHeadGone)
	}
	turn := state.Turn.Start
	for record, err := range l.Read(ctx, agent, state.Head, last.Position) {
		if err != nil {
			return err
		}
		*state = events.Apply(*state, record)
		if see != nil {
			see(record)
		}
		if turn != 0 && state.Turn.Start != turn {
			break
		}
	}
	return nil
}

// ErrHeadGone says that the leader lacks an event that was read before: it is a deposed leader,
// or the agent's log was purged.
var ErrHeadGone = errors.New("the agent's log ends before what was already read")

// At reads the whole event at a position of an agent's log.
func (l *Log) At(ctx context.Context, agent events.Agent, position uint64) (events.Record, error) {
	message, err := l.Partition(agent.Partition).At(ctx, position)
	if err != nil {
		return events.Record{}, err
	}
	if owner, _, _ := events.ParseSubject(message.Subject); owner != agent {
		return events.Record{}, ErrNotFound
	}
	return l.Decode(ctx, message)
}

// Read gives an agent's whole events after one position and up to another, which is stored.
func (l *Log) Read(ctx context.Context, agent events.Agent, after, upTo uint64) iter.Seq2[events.Record, error] {
	return func(yield func(events.Record, error) bool) {
		for message, err := range l.Partition(agent.Partition).Range(ctx, agent.Guard(), after, upTo) {
			var record events.Record
			if err == nil {
				record, err = l.Decode(ctx, message)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Anchor asks the leader for the position of the agent's last event that is not progress, or 0
// if it has none. An index that has reached it knows all that was acknowledged about the agent.
// With "*" as the agent's ID, it does so for all the organization's agents in the partition.
func (l *Log) Anchor(ctx context.Context, agent events.Agent) (uint64, error) {
	stream := l.Partition(agent.Partition)
	last := func(subject string) (Message, error) {
		message, err := stream.askLeader(ctx, getRequest{LastFor: subject}) // The index confirms it.
		if errors.Is(err, ErrNotFound) {
			err = nil
		}
		return message, err
	}
	if agent.ID != "*" {
		head, err := last(agent.Guard())
		if _, class, _ := events.ParseSubject(head.Subject); err != nil || head.Position == 0 || slices.Contains(IndexedClasses, class) {
			return head.Position, err
		}
		// Progress names its anchor, which saves more questions.
		if anchor := Outline(head).Event.GetAnchor(); anchor != 0 {
			return anchor, nil
		}
	}
	var anchor uint64
	for _, class := range IndexedClasses {
		message, err := last(agent.Subject(class))
		if err != nil {
			return 0, err
		}
		anchor = max(anchor, message.Position)
	}
	return anchor, nil
}

// IndexedClasses are all but progress.
var IndexedClasses = []events.Class{events.ClassCommand, events.ClassEnded, events.ClassErased}
