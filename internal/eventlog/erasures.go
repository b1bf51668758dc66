package eventlog

import (
	"context"
	"errors"
	"fmt"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// ErasersQueue holds each delete and removal until its text is gone from NATS's files.
const ErasersQueue = "erasers"

// AnyErasure reports whether an erasure that follows a position of an agent's log matches.
func (l *Log) AnyErasure(ctx context.Context, agent events.Agent, after uint64, matches func(*eventsv1.Erased) bool) (bool, error) {
	stream, subject := l.Partition(agent.Partition), agent.Subject(events.ClassErased)
	last, err := stream.Last(ctx, subject)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for message, err := range stream.Range(ctx, subject, after, last.Position) {
		if err != nil || matches(Outline(message).Event.GetErased()) {
			return err == nil, err
		}
	}
	return false, nil
}

// ErasedUpTo is a position up to which [ErasersQueue] has finished all its jobs.
func (s *Stream) ErasedUpTo(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	queue, err := s.queueInfo(ctx, ErasersQueue)
	if err != nil {
		return 0, fmt.Errorf("%w: read the queue %s of %s: %w", ErrUnavailable, ErasersQueue, s.name, err)
	}
	return queue.AckFloor.Stream, nil
}

// PendingErasures counts the deletes and removals whose text may still be in a file.
func PendingErasures(queues []QueueStatus) (pending uint64) {
	for _, queue := range queues {
		if queue.Name == ErasersQueue {
			pending += queue.Waiting + uint64(queue.Taken)
		}
	}
	return pending
}

func (s *Stream) measureErasures(ctx context.Context) {
	if queue, err := s.queueInfo(ctx, ErasersQueue); err == nil {
		metrics.ErasuresPending.WithLabelValues().Add(float64(queue.NumPending) + float64(queue.NumAckPending))
	}
}
