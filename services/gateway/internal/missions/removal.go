package missions

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// removalTimeout bounds how long a removal waits for turns to stop.
const removalTimeout = 20 * time.Second

// parallelStops is how many of a removed agent's turns are canceled at once.
const parallelStops = 64

// waitsAtOnce is how many of its waiting missions one pass cancels.
const waitsAtOnce = 5000

// StopRemoved cancels the turns of agents that were just removed. The removal stands whatever
// happens here, and [Service.Reap] cancels any turn that is left over.
func (s *Service) StopRemoved(ctx context.Context, caller directory.Caller, removed ...events.Agent) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	for _, agent := range removed {
		if err := s.stopTurns(ctx, agent, caller.Actor()); err != nil {
			slog.Warn("a removed agent's turn is not canceled yet", "org", agent.Org, "agent", agent.ID, "error", err)
			return
		}
	}
}

// stopTurns cancels whatever an agent is running, and then the missions that are suspended or held out of line.
// The dispatcher ends those in line.
func (s *Service) stopTurns(ctx context.Context, agent events.Agent, actor *eventsv1.Actor) error {
	if err := s.index.Sync(ctx, agent); err != nil {
		return err
	}
	work, err := s.index.Inbox(agent)
	err = cmp.Or(err, stopEach(work.Running, func(turn events.Running) (events.Record, error) {
		return s.stop(ctx, agent, turn.MissionID, events.End{Lease: events.Lease{Start: turn.Start}, Actor: actor})
	}))
	var waiting []index.Mission
	err = cmp.Or(err, s.index.View(agent, func(x index.Snapshot) { waiting = x.OutOfLine(waitsAtOnce) }))
	return cmp.Or(err, stopEach(waiting, func(row index.Mission) (events.Record, error) {
		return s.cancelAsOf(ctx, agent, row, actor, isApproval)
	}))
}

// stopEach passes over those that have ended or gone on meanwhile.
func stopEach[T any](all []T, stop func(T) (events.Record, error)) error {
	var stopping errgroup.Group
	stopping.SetLimit(parallelStops)
	for _, one := range all {
		stopping.Go(func() error {
			if _, err := stop(one); !errors.Is(err, inbox.ErrChanged) && !errors.Is(err, refusal.ErrMissionFinished) {
				return err
			}
			return nil
		})
	}
	return stopping.Wait()
}

// Reap cancels the turns of removed agents, until ctx ends. Whoever removes an agent does so at
// once, but may die first, or lose a race with a start.
func (s *Service) Reap(ctx context.Context) {
	for pace.Pause(ctx, 2*time.Second) {
		for _, agent := range s.index.Unfinished() {
			if !s.directory.Removed(agent) {
				continue
			}
			if err := s.stopTurns(ctx, agent, nil); err != nil && ctx.Err() == nil {
				slog.Warn("cannot cancel a removed agent's turn; will try again", "agent", agent.ID, "error", err)
			}
		}
	}
}
