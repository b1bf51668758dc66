package agentlog

import (
	"context"
	"errors"
	"slices"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// Follow is [stream.Stream.Follow] for an index: it gives all of a partition's events but progress.
func Follow(ctx context.Context, s *stream.Stream, partition int, from stream.Stamp, apply func(batch []stream.Message, waiting uint64) error) error {
	var subjects []string
	for _, class := range events.IndexedClasses {
		subjects = append(subjects, events.ClassSubject(partition, class))
	}
	vouch := func(ctx context.Context, stamp stream.Stamp, end uint64) error {
		for after := stamp.Position; ; {
			message, err := s.NextStored(ctx, events.ClassSubject(partition, events.ClassErased), after, end)
			if errors.Is(err, stream.ErrNotFound) {
				return stream.ErrRewritten
			} else if err != nil || slices.Contains(Outline(message).Event.GetErased().GetOperationIds(), stamp.OperationID) {
				return err
			}
			after = message.Position
		}
	}
	return s.Follow(ctx, from, subjects, vouch, apply)
}

// Anchor asks the leader for the position of the agent's last event that is not progress, or 0
// if it has none. An index that has reached it knows all that was acknowledged about the agent.
// With "*" as the agent's ID, it does so for all the organization's agents in the partition.
func (l Log) Anchor(ctx context.Context) (uint64, error) {
	last := func(subject string) (stream.Message, error) {
		return stream.UnlessNotFound(l.Stream.LastUnconfirmed(ctx, subject)) // The index confirms it.
	}
	if l.ID != "*" {
		head, err := last(l.Guard())
		if _, class, _ := events.ParseSubject(head.Subject); err != nil || head.Position == 0 || class.Indexed() {
			return head.Position, err
		}
		// Progress names its anchor, which saves more questions.
		if anchor := Outline(head).Event.GetAnchor(); anchor != 0 {
			return anchor, nil
		}
	}
	var anchor uint64
	for _, class := range events.IndexedClasses {
		message, err := last(l.Subject(class))
		if err != nil {
			return 0, err
		}
		anchor = max(anchor, message.Position)
	}
	return anchor, nil
}
