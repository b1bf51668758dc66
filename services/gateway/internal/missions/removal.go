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
	waiting := func(x index.Snapshot) []index.Mission { return x.OutOfLine(waitsAtOnce) }
	return cmp.Or(s.cancelEach(ctx, agent, actor, running), s.cancelEach(ctx, agent, actor, waiting))
}

func running(x index.Snapshot) (rows []index.Mission) {
	for _, turn := range x.Inbox().Running {
		row, _ := x.Mission(turn.MissionID)
		rows = append(rows, row)
	}
	return rows
}

func (s *Service) cancelEach(ctx context.Context, agent events.Agent, actor *eventsv1.Actor, pick func(index.Snapshot) []index.Mission) error {
	var rows []index.Mission
	err := s.index.View(agent, func(x index.Snapshot) { rows = pick(x) })
	var stopping errgroup.Group
	stopping.SetLimit(parallelStops)
	for _, row := range rows {
		stopping.Go(func() error {
			if _, err := s.cancelAsOf(ctx, agent, row, actor, isApproval); !errors.Is(err, inbox.ErrChanged) && !errors.Is(err, refusal.ErrMissionFinished) {
				return err
			}
			return nil
		})
	}
	return cmp.Or(err, stopping.Wait())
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
