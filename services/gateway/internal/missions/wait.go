package missions

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// Begun waits until an accepted request has its turn, which it may also have joined or been withdrawn
// by. It returns that turn's number, and the SSE cursor at which it begins.
func (s *Service) Begun(ctx context.Context, caller directory.Caller, started Started) (number, after int, err error) {
	var turn index.Turn
	_, err = s.awaitTurn(ctx, caller, started, func(found index.Turn) uint64 {
		turn = found
		return found.Start
	})
	return int(turn.Number), int(turn.FirstSeq) - 1, err
}

// Wait returns the mission as it is left by the turn of an accepted request.
func (s *Service) Wait(ctx context.Context, caller directory.Caller, started Started) (api.Mission, error) {
	record, err := s.awaitTurn(ctx, caller, started, func(turn index.Turn) uint64 { return turn.End })
	return view.Mission(started.Mission.AgentSlug, record.Event), err
}

func (s *Service) awaitTurn(ctx context.Context, caller directory.Caller, started Started, pick func(index.Turn) uint64) (events.Record, error) {
	agent, row, err := s.read.Glimpse(ctx, caller, started.Mission.AgentSlug, started.Mission.ID)
	if err != nil {
		return events.Record{}, err
	}
	return s.streams.Await(ctx, caller, agent, row, func(row index.Mission) uint64 {
		turn, _ := row.TurnOf(started.position)
		return pick(turn)
	})
}

// outwait gives gateways a moment for something that usually takes milliseconds, and returns the mission's row as it then is.
func (s *Service) outwait(ctx context.Context, caller directory.Caller, agent events.Agent, row index.Mission, underWay func(index.Mission) bool) index.Mission {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_, _ = s.streams.Await(ctx, caller, agent, row, func(now index.Mission) uint64 { // If it fails, the last row stands.
		if row = now; underWay(row) {
			return 0
		}
		return row.Latest()
	})
	return row
}

// restAfter finds the first ending, at or after a position, that left the mission with nothing queued.
func restAfter(position uint64) func(index.Mission) uint64 {
	return func(row index.Mission) uint64 {
		for _, turn := range row.Turns {
			behind := func(entry index.Entry) bool {
				return entry.Position < turn.End && (entry.Turn == 0 || entry.Turn > turn.Number)
			}
			if turn.End >= position && !turn.Suspended() && !slices.ContainsFunc(row.Entries, behind) {
				return turn.End
			}
		}
		return 0
	}
}

// Poll is [Service.Get] with the state of the latest turn's webhook. It first gives a mission that
// runs or is queued some time to end.
func (s *Service) Poll(ctx context.Context, caller directory.Caller, agentID, missionID string, patience time.Duration) (api.Mission, error) {
	find := s.read.Glimpse
	if patience == 0 {
		find = s.find
	}
	agent, row, err := find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	var record events.Record
	if patience == 0 {
		record, err = s.read.At(ctx, agent, row.Latest())
	} else {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		record, err = s.streams.Await(waiting, caller, agent, row, restAfter(row.Moved()))
		if _, refused := errors.AsType[*api.Error](err); err != nil && !refused {
			// The time is up, the gateway is stopping, or the caller has lost access, which this finds again.
			return s.Poll(ctx, caller, agentID, missionID, 0)
		}
		row = index.Mission{} // The ending says all.
	}
	mission, webhook := s.read.Show(agent, row, record.Event), view.Carried(record.Event).GetWebhook()
	if err != nil || webhook == nil {
		return mission, err
	}
	mission.Webhook = &api.WebhookState{}
	if mission.Webhook.URL, err = s.WebhookURL(ctx, webhook, mission.ID); err == nil && !mission.Status.Active() {
		mission.Webhook.DeliveredAt, mission.Webhook.LastError, err = deliveries.State(ctx, s.log, agent, mission.ID, record.Event.GetTurn())
	}
	return mission, err
}
