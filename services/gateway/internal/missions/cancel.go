package missions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// removalTimeout bounds how long a removal waits for turns to stop.
const removalTimeout = 20 * time.Second

// parallelStops is how many of a removed agent's turns are canceled at once.
const parallelStops = 64

// Cancel ends a mission's running turn, and withdraws all that it has queued, or an approval that it
// waits for. It succeeds only if the stored ending is this cancel.
func (s *Service) Cancel(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	return s.cancel(ctx, caller, agentID, missionID, isApproval)
}

// CancelWaiting is [Service.Cancel] that also withdraws a question or a plan.
func (s *Service) CancelWaiting(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	return s.cancel(ctx, caller, agentID, missionID, func(*eventsv1.Interaction) bool { return true })
}

func (s *Service) cancel(ctx context.Context, caller directory.Caller, agentID, missionID string, withdrawable func(*eventsv1.Interaction) bool) (api.Mission, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for {
		agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
		if err != nil {
			return api.Mission{}, err
		}
		var ending events.Record
		if row.Runs() {
			// A turn that ended first may have left messages queued, or an approval pending.
			if ending, err = s.stop(ctx, agent, missionID, events.End{Lease: events.Lease{Start: row.Last().Start}, Actor: caller.Actor()}); errors.Is(err, refusal.ErrMissionFinished) {
				continue
			}
		} else if ending, err = s.withdraw(ctx, agent, row, caller.Actor(), withdrawable); errors.Is(err, inbox.ErrChanged) {
			continue
		}
		return view.Mission(agent.ID, ending.Event), err
	}
}

// withdraw cancels a mission that runs no turn.
func (s *Service) withdraw(ctx context.Context, agent events.Agent, row index.Mission, actor *eventsv1.Actor, withdrawable func(*eventsv1.Interaction) bool) (events.Record, error) {
	if !row.Status.Active() && !row.MayWait() {
		return events.Record{}, refusal.ErrMissionFinished
	}
	t := &turn{missionID: row.ID, actor: actor, traceparent: tracing.Parent(ctx)}
	if _, err := s.recall(ctx, agent, row, t); err != nil {
		return events.Record{}, err
	}
	return s.desk.Write(ctx, agent, inbox.Request{Decide: func(r *inbox.Round) error {
		row, err := t.row(r)
		if err != nil {
			return err
		} else if !row.Status.Active() && !slices.ContainsFunc(t.pending, withdrawable) {
			return refusal.ErrMissionFinished
		}
		return r.Withdraw(t.withdrawal(row, &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}), len(row.Waiting()))
	}})
}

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

// stopTurns cancels whatever an agent is running.
func (s *Service) stopTurns(ctx context.Context, agent events.Agent, actor *eventsv1.Actor) error {
	if err := s.index.Sync(ctx, agent); err != nil {
		return err
	}
	work, err := s.index.Inbox(agent)
	var stopping errgroup.Group
	stopping.SetLimit(parallelStops)
	for _, turn := range work.Running {
		stopping.Go(func() error {
			if _, err := s.stop(ctx, agent, turn.MissionID, events.End{Lease: events.Lease{Start: turn.Start}, Actor: actor}); !errors.Is(err, refusal.ErrMissionFinished) {
				return err
			}
			return nil
		})
	}
	return cmp.Or(err, stopping.Wait())
}

// stop cancels the turn that an ending names. It asks the holder first: that can stop the work before
// the ending is stored, and its own appends could starve one from outside.
func (s *Service) stop(ctx context.Context, agent events.Agent, missionID string, end events.End) (events.Record, error) {
	ctx, stop := context.WithTimeout(ctx, writeTimeout)
	defer stop()
	end.Status, end.CancelID = eventsv1.Status_STATUS_CANCELED, ids.New(ids.Short)
	heard := holder.Cancel(ctx, s.log.Conn, agent, end.Lease.Start,
		holder.Question{CancelID: end.CancelID, UserID: end.Actor.GetUserId(), CredentialID: end.Actor.GetCredentialId(), Interrupt: end.Interrupted})
	ending, err := s.ensureEnded(ctx, agent, missionID, end)
	switch {
	case heard && errors.Is(err, stream.ErrUnavailable):
		return ending, fmt.Errorf("%w: the turn's runner may store the cancel: %w", stream.ErrOutcomeUnknown, err)
	case err == nil && ending.Event.GetEnded().GetCancelId() != end.CancelID:
		return ending, refusal.ErrMissionFinished
	}
	return ending, err
}

// ensureEnded returns the turn's ending, which it stores if there is none yet.
func (s *Service) ensureEnded(ctx context.Context, agent events.Agent, missionID string, end events.End) (events.Record, error) {
	for {
		row, err := s.read.FreshRow(ctx, agent, missionID)
		if err != nil {
			return events.Record{}, err
		}
		for _, turn := range row.Turns {
			if turn.Start == end.Lease.Start && turn.End != 0 {
				return s.read.At(ctx, agent, turn.End)
			}
		}
		command, err := s.read.At(ctx, agent, end.Lease.Start)
		if err != nil {
			return events.Record{}, err
		}
		if ending, err := s.log.Agent(agent).FromCommand(command).Commit(ctx, end); !errors.Is(err, events.ErrEnded) {
			return ending, err
		}
	}
}

// Reap cancels the turns of removed agents, until ctx ends. Whoever removes an agent does so at
// once, but may die first, or lose a race with a start.
func (s *Service) Reap(ctx context.Context) {
	for pace.Pause(ctx, 2*time.Second) {
		for _, agent := range s.index.Busy() {
			if !s.directory.Removed(agent) {
				continue
			}
			if err := s.stopTurns(ctx, agent, nil); err != nil && ctx.Err() == nil {
				slog.Warn("cannot cancel a removed agent's turn; will try again", "agent", agent.ID, "error", err)
			}
		}
	}
}
