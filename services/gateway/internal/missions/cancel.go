package missions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Cancel ends a mission's running or suspended turn, and withdraws all that it has queued, or an approval that it
// waits for. It succeeds only if the stored ending is this cancel.
func (s *Service) Cancel(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	return s.cancel(ctx, caller, agentID, missionID, isApproval)
}

// CancelWaiting is [Service.Cancel] that also withdraws a question or a plan.
func (s *Service) CancelWaiting(ctx context.Context, caller directory.Caller, agentID, missionID string) (api.Mission, error) {
	return s.cancel(ctx, caller, agentID, missionID, anyInteraction)
}

func anyInteraction(*eventsv1.Interaction) bool { return true }

func (s *Service) cancel(ctx context.Context, caller directory.Caller, agentID, missionID string, withdrawable func(*eventsv1.Interaction) bool) (api.Mission, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for {
		agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
		if err != nil {
			return api.Mission{}, err
		}
		if ending, err := s.cancelAsOf(ctx, agent, row, caller.Actor(), withdrawable); !errors.Is(err, inbox.ErrChanged) {
			return view.Mission(agent.ID, ending.Event), err
		}
	}
}

// cancelAsOf returns [inbox.ErrChanged] if the mission has gone on since its row was read.
func (s *Service) cancelAsOf(ctx context.Context, agent events.Agent, row index.Mission, actor *eventsv1.Actor, withdrawable func(*eventsv1.Interaction) bool) (events.Record, error) {
	if row.Runs() {
		ending, err := s.stop(ctx, agent, row.ID, events.End{Lease: events.Lease{Start: row.Last().Start}, Actor: actor})
		if errors.Is(err, refusal.ErrMissionFinished) {
			err = inbox.ErrChanged // It may have been suspended, or have left messages queued or an approval pending.
		}
		return ending, err
	}
	if !row.Status.Active() && !row.MayWait() && !row.Orphaned() {
		return events.Record{}, refusal.ErrMissionFinished
	}
	return s.withdraw(ctx, agent, row, actor, func(t *turn, row index.Mission) (*eventsv1.Ended, error) {
		if !row.Status.Active() && !slices.ContainsFunc(t.pending, withdrawable) && !row.Orphaned() {
			return nil, refusal.ErrMissionFinished
		}
		return &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}, nil
	})
}

// withdraw gives a mission that runs no turn the ending that end makes of it, under the inbox's guard.
func (s *Service) withdraw(ctx context.Context, agent events.Agent, row index.Mission, actor *eventsv1.Actor, end func(*turn, index.Mission) (*eventsv1.Ended, error)) (events.Record, error) {
	t := &turn{missionID: row.ID, actor: actor, traceparent: tracing.Parent(ctx)}
	if _, err := s.recall(ctx, agent, row, t); err != nil {
		return events.Record{}, err
	}
	if err := s.closeWait(ctx, agent, row, t); err != nil {
		return events.Record{}, err
	}
	return s.desk.Write(ctx, agent, inbox.Request{Decide: func(r *inbox.Round) error {
		row, err := t.row(r)
		if err != nil {
			return err
		}
		ended, err := end(t, row)
		if err != nil {
			return err
		}
		leaving := len(row.Waiting())
		if ended.GetStatus() != eventsv1.Status_STATUS_CANCELED || ended.GetInterrupted() {
			leaving -= len(row.Asked())
		}
		return r.Withdraw(t.withdrawal(row, ended), leaving)
	}})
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
