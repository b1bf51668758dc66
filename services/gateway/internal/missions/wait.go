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

// Wait returns the mission as it is left by the turn that begins at a cursor.
func (s *Service) Wait(ctx context.Context, caller directory.Caller, agentID, missionID string, after int) (api.Mission, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	turn := slices.IndexFunc(row.Turns, func(turn index.Turn) bool { return int(turn.FirstSeq) > after })
	if turn < 0 {
		turn = len(row.Turns) - 1
	}
	record, err := s.streams.Ending(ctx, caller, agent, row, turn)
	return view.Mission(agent.ID, record.Event), err
}

// Poll is [Service.Get] with the state of the latest turn's webhook. It first gives a running turn
// some time to end.
func (s *Service) Poll(ctx context.Context, caller directory.Caller, agentID, missionID string, patience time.Duration) (api.Mission, error) {
	agent, row, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	var record events.Record
	if patience == 0 {
		record, err = s.read.At(ctx, agent, row.Latest())
	} else {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		record, err = s.streams.Ending(waiting, caller, agent, row, len(row.Turns)-1)
		if _, refused := errors.AsType[*api.Error](err); err != nil && !refused {
			// The time is up, the gateway is stopping, or the caller has lost access, which this finds again.
			return s.Poll(ctx, caller, agentID, missionID, 0)
		}
	}
	mission, webhook := view.Mission(agent.ID, record.Event), view.Carried(record.Event).GetWebhook()
	if err != nil || webhook == nil {
		return mission, err
	}
	mission.Webhook = &api.WebhookState{}
	if mission.Webhook.URL, err = s.WebhookURL(ctx, webhook, mission.ID); err == nil && mission.Status != api.Running {
		mission.Webhook.DeliveredAt, mission.Webhook.LastError, err = deliveries.State(ctx, s.log, agent, mission.ID, record.Event.GetTurn())
	}
	return mission, err
}
