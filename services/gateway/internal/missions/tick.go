package missions

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Tick is one time at which a schedule fires.
type Tick struct {
	ScheduleID string
	// Picked is the wall clock's time at which it was found due, and any before it missed.
	At, Picked time.Time
	Creator    directory.Caller
	// Request has passed [Service.CheckStart]. A tick always queues.
	Request api.StartRequest
	// Queue has it wait behind a last run that is unfinished. Otherwise it is then skipped.
	Queue bool
	// Stands is asked under the inbox's guard, once the directory is confirmed. It must not block.
	Stands func() bool
}

// ErrTickTaken says that this tick or a later one is stored already, that the agent is paused, or that the tick no longer
// stands. It is also for one that must be picked again, since the clock was set back while it waited for its round.
var ErrTickTaken = errors.New("the tick is not to be stored")

// The reasons for which a tick is skipped.
const (
	skippedOverlap = "the last run had not finished"
	skippedLimit   = "the organization had reached its message limit"
)

// Tick starts a schedule's mission, or records why not, and returns once the index has that. The inbox
// remembers the last tick, so its guard lets each through once.
func (s *Service) Tick(ctx context.Context, agent events.Agent, tick Tick) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	now := time.Now()
	t := &turn{missionID: ids.Ordered(now), actor: tick.Creator.Actor()}
	t.carried = s.missionFor(t.missionID, tick.Request, now)
	t.carried.ScheduleId, t.carried.ScheduledFor = tick.ScheduleID, timestamppb.New(tick.At)
	stored, err := s.desk.Write(ctx, agent, inbox.Request{Counted: true, Confirmed: true, Decide: func(r *inbox.Round) error { return s.decideTick(r, tick, t) }})
	if errors.Is(err, events.ErrRemoved) {
		return ErrTickTaken
	} else if err != nil {
		return err
	}
	outcome := "started"
	if stored.Event.GetSkipped() != nil {
		outcome = "skipped"
	}
	metrics.Ticks.WithLabelValues(outcome).Inc()
	return s.index.Reach(ctx, agent.Partition, stored.Position)
}

func (s *Service) decideTick(r *inbox.Round, tick Tick, t *turn) error {
	if !r.Reserve("tick " + tick.ScheduleID) {
		return events.ErrNextPlan
	}
	before, at := r.Index.Tick(tick.ScheduleID), t.carried.GetScheduledFor()
	if (before != nil && !tick.At.After(before.GetTime().AsTime())) || r.Paused || r.Settings == nil || !tick.Stands() || tick.Picked.After(time.Now()) {
		return ErrTickTaken
	}
	state := &eventsv1.Tick{}
	proto.Merge(state, before)
	state.ScheduleId, state.Time = tick.ScheduleID, at
	skip := func(reason string) error {
		state.Skipped, state.SkippedFor, state.SkipReason = state.GetSkipped()+1, at, reason
		return r.Note(events.Note{Actor: t.actor, Note: &eventsv1.Event{Body: &eventsv1.Event_Skipped{Skipped: state}}})
	}
	t.asked = &eventsv1.Queued{Input: tick.Request.Input, Mode: tick.Request.Mode, Tick: proto.CloneOf(state)}
	t.asked.Tick.MissionId, t.asked.Tick.StartedFor = t.missionID, at
	if last := r.Index.UnfinishedRun(tick.ScheduleID); last != "" {
		if !tick.Queue && !r.Synced {
			return errUnsynced
		} else if !tick.Queue {
			return skip(skippedOverlap)
		}
		t.asked.Follows = last
	}
	err := s.enter(r, t)
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Code == api.CodeMessageLimit {
		return skip(skippedLimit)
	}
	return err
}

// Ticks tells how some of an agent's schedules stand, with nil for one that has never ticked, and whether the
// agent is paused. Fresh has it wait for all that any gateway has acknowledged.
func (s *Service) Ticks(ctx context.Context, agent events.Agent, fresh bool, scheduleIDs ...string) (ticks []*eventsv1.Tick, paused bool, err error) {
	if fresh {
		if err := s.index.SyncInbox(ctx, agent); err != nil {
			return nil, false, err
		}
	}
	err = s.index.View(agent, func(x index.Snapshot) {
		for _, id := range scheduleIDs {
			ticks = append(ticks, x.Tick(id))
		}
		paused = x.Paused()
	})
	return ticks, paused, err
}
