package missions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// appendCounted stores a command and its organization's new count as one atomic batch, each under
// its own guard. So the limit is never exceeded, and a start that fails uses none of it.
func (s *Service) appendCounted(ctx context.Context, agent events.Agent, fold *agentlog.Fold, command events.Start, limit directory.Limit) (events.Record, error) {
	// The guard would settle this gateway's own races too, but only by wasted writes.
	lock, _ := s.counting.LoadOrStore(agent.Org, make(chan struct{}, 1))
	select {
	case lock.(chan struct{}) <- struct{}{}:
		defer func() { <-lock.(chan struct{}) }()
	case <-ctx.Done():
		return events.Record{}, fmt.Errorf("%w: %w", stream.ErrUnavailable, ctx.Err())
	}

	subject := layout.CountSubject(agent.Partition, agent.Org)
	stored, position, err := s.lastCount(ctx, agent.Partition, agent.Org)
	if err != nil {
		return events.Record{}, err
	}
	count, err := countOneMore(stored, limit, time.Now())
	if err != nil {
		return events.Record{}, err
	}
	data, err := protojson.Marshal(count)
	if err != nil {
		return events.Record{}, err
	}
	return fold.Try(ctx, command, stream.Write{Subject: subject, Guard: subject, Head: position, OperationID: ids.New(ids.Long), Data: data})
}

// lastCount is empty if the organization has none in the partition.
func (s *Service) lastCount(ctx context.Context, partition int, org string) (_ *eventsv1.Count, position uint64, err error) {
	count, subject := &eventsv1.Count{}, layout.CountSubject(partition, org)
	last, err := s.log.Partition(partition).Last(ctx, subject)
	if err == nil {
		err = agentlog.Unmarshal(last.Data, count)
	}
	if err != nil && !errors.Is(err, stream.ErrNotFound) {
		return nil, 0, fmt.Errorf("read the count on %s: %w", subject, err)
	}
	return count, last.Position, nil
}

// countOneMore returns the count after one more turn, or refuses that turn.
func countOneMore(stored *eventsv1.Count, limit directory.Limit, now time.Time) (*eventsv1.Count, error) {
	// A gateway whose clock is behind must not reopen a window that another has closed.
	at := now
	if last := stored.GetTime().AsTime(); last.After(at) {
		at = last
	}
	next := func(per string, counted uint32) uint32 {
		if windowEnd(per, stored.GetTime().AsTime()).Equal(windowEnd(per, at)) {
			return counted + 1
		}
		return 1
	}
	count := &eventsv1.Count{
		Time: timestamppb.New(at),
		Day:  next("day", stored.GetDay()), Week: next("week", stored.GetWeek()), Month: next("month", stored.GetMonth()),
	}
	if countedIn(count, limit.Per) > limit.Messages {
		return nil, refusal.MessageLimit(limit.Messages, windowEnd(limit.Per, at), now)
	}
	return count, nil
}

func countedIn(count *eventsv1.Count, per string) int {
	return int(map[string]uint32{"day": count.GetDay(), "week": count.GetWeek(), "month": count.GetMonth()}[per])
}

// windowEnd is when the UTC day, week from Monday, or month that holds a time is over.
func windowEnd(per string, within time.Time) time.Time {
	within = within.UTC()
	year, month, day := within.Date()
	switch per {
	case "month":
		month, day = month+1, 1
	case "week":
		day += 7 - (int(within.Weekday())+6)%7
	default:
		day++
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Used is how many turns the caller's organization has started in the present window of a limit,
// and when that window ends.
func (s *Service) Used(ctx context.Context, caller directory.Caller, limit directory.Limit) (used int, resetsAt time.Time, err error) {
	resetsAt = windowEnd(limit.Per, time.Now())
	for partition := range s.log.Partitions() {
		count, _, err := s.lastCount(ctx, partition, caller.OrgID)
		if err != nil {
			return 0, resetsAt, err
		}
		if !windowEnd(limit.Per, count.GetTime().AsTime()).Before(resetsAt) {
			used += countedIn(count, limit.Per)
		}
	}
	return used, resetsAt, nil
}
