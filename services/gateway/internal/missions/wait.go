package missions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// Wait returns the mission as it is left by the turn that begins at a cursor.
func (s *Service) Wait(ctx context.Context, caller directory.Caller, agentID, missionID string, after int) (api.Mission, error) {
	agent, row, err := s.find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	turn := slices.IndexFunc(row.Turns, func(turn index.Turn) bool { return int(turn.FirstSeq) > after })
	if turn < 0 {
		turn = len(row.Turns) - 1
	}
	record, err := s.ending(ctx, caller, agent, row, turn)
	return view.Mission(agent.ID, record.Event), err
}

// Poll is [Service.GetWithWebhook], but first gives a running turn some time to end.
func (s *Service) Poll(ctx context.Context, caller directory.Caller, agentID, missionID string, patience time.Duration) (api.Mission, error) {
	if patience == 0 {
		return s.GetWithWebhook(ctx, caller, agentID, missionID)
	}
	agent, row, err := s.find(ctx, caller, agentID, missionID)
	if err != nil {
		return api.Mission{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	record, err := s.ending(waiting, caller, agent, row, len(row.Turns)-1)
	if err == nil {
		return s.withWebhook(ctx, agent, record)
	} else if _, refused := errors.AsType[*api.Error](err); refused {
		return api.Mission{}, err
	}
	// The time is up, the gateway is stopping, or the caller has lost access, which this finds again.
	return s.GetWithWebhook(ctx, caller, agentID, missionID)
}

// ending returns the event that ends one of a mission's turns, once there is one. It waits on the
// index, and so does not read the turn's progress. Meanwhile the request counts as an open stream.
func (s *Service) ending(ctx context.Context, caller directory.Caller, agent events.Agent, row index.Mission, turn int) (events.Record, error) {
	if end := row.Turns[turn].End; end != 0 {
		return s.at(ctx, agent, end)
	}
	if err := throttle.HoldStream(ctx); err != nil {
		return events.Record{}, err
	}
	ctx, release := s.hold(ctx, caller, agent)
	defer release()
	indexed, leave := s.waiters.join(agent)
	defer leave()
	for last := (eventlog.Message{}); ; {
		row, err := s.row(agent, row.ID)
		switch {
		case err != nil:
			return events.Record{}, err
		case turn >= len(row.Turns): // The log was restored.
			return events.Record{}, refusal.ErrMissionNotFound
		case row.Turns[turn].End == 0:
		case row.Turns[turn].End == last.Position:
			return s.decode(ctx, last)
		default:
			return s.at(ctx, agent, row.Turns[turn].End)
		}
		select {
		case last = <-indexed:
		case <-ctx.Done():
			return events.Record{}, ctx.Err()
		}
	}
}

// hold counts an open stream, whose context ends when the caller loses access or the gateway stops.
func (s *Service) hold(ctx context.Context, caller directory.Caller, agent events.Agent) (_ context.Context, release func()) {
	budget.Release(ctx) // A stream may last for hours.
	ctx, cancel := s.directory.Watch(ctx, caller, agent.ID)
	forget := context.AfterFunc(s.streams, cancel)
	metrics.OpenStreams.Inc()
	return ctx, func() {
		metrics.OpenStreams.Dec()
		forget()
		cancel()
	}
}

// waiters are the requests that wait for the index to get an agent's next command or ending.
type waiters struct {
	mu      sync.Mutex
	byAgent map[events.Agent][]chan eventlog.Message
}

// join gives a channel that has a message whenever any has been indexed since it was last read.
func (w *waiters) join(agent events.Agent) (_ <-chan eventlog.Message, leave func()) {
	indexed := make(chan eventlog.Message, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byAgent == nil {
		w.byAgent = map[events.Agent][]chan eventlog.Message{}
	}
	w.byAgent[agent] = append(w.byAgent[agent], indexed)
	return indexed, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byAgent[agent] = slices.DeleteFunc(w.byAgent[agent], func(other chan eventlog.Message) bool { return other == indexed })
		if len(w.byAgent[agent]) == 0 {
			delete(w.byAgent, agent)
		}
	}
}

func (w *waiters) wake(agent events.Agent, message eventlog.Message) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, indexed := range w.byAgent[agent] {
		select {
		case indexed <- message:
		default:
		}
	}
}
