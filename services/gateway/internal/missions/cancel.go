package missions

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// removalTimeout bounds how long a removal waits for turns to stop.
const removalTimeout = 20 * time.Second

// Cancel ends a mission's running turn. It succeeds only if the stored ending is this cancel.
func (s *Service) Cancel(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	if row.Status != api.Running {
		return api.Mission{}, refusal.ErrMissionFinished
	}
	ending, err := s.cancel(ctx, agent, missionID, row.Last().Start, caller.Actor())
	return view.Mission(agent.ID, ending.Event), err
}

// StopRemoved cancels the turns of agents that were just removed. The removal stands whatever
// happens here, and [Service.Reap] cancels any turn that is left over.
func (s *Service) StopRemoved(ctx context.Context, caller directory.Caller, removed ...events.Agent) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	for _, agent := range removed {
		if err := s.stopTurn(ctx, agent, caller.Actor()); err != nil {
			slog.Warn("a removed agent's turn is not canceled yet", "org", agent.Org, "agent", agent.ID, "error", err)
			return
		}
	}
}

// stopTurn cancels whatever an agent is running.
func (s *Service) stopTurn(ctx context.Context, agent events.Agent, actor *eventsv1.Actor) error {
	if err := s.index.Sync(ctx, agent); err != nil {
		return err
	}
	state, err := s.index.State(agent)
	if err != nil || !state.Busy() {
		return err
	}
	if _, err := s.cancel(ctx, agent, state.Turn.MissionID, state.Turn.Start, actor); !errors.Is(err, refusal.ErrMissionFinished) {
		return err
	}
	return nil
}

// cancel asks the holder first: it can stop the work before the ending is stored, and its own
// appends could starve one from outside.
func (s *Service) cancel(ctx context.Context, agent events.Agent, missionID string, start uint64, actor *eventsv1.Actor) (events.Record, error) {
	ctx, stop := context.WithTimeout(ctx, writeTimeout)
	defer stop()
	end := events.End{Lease: events.Lease{Start: start}, Actor: actor, Status: eventsv1.Status_STATUS_CANCELED, CancelID: ids.New(ids.Short)}
	heard := holder.Cancel(ctx, s.log.Conn, agent, start,
		holder.Question{CancelID: end.CancelID, UserID: actor.GetUserId(), CredentialID: actor.GetCredentialId()})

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
			if err := s.stopTurn(ctx, agent, nil); err != nil && ctx.Err() == nil {
				slog.Warn("cannot cancel a removed agent's turn; will try again", "agent", agent.ID, "error", err)
			}
		}
	}
}
