package follow

import (
	"context"
	"slices"
	"sync"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

// Ending returns the event that ends one of a mission's turns, once there is one. It waits on the
// index, and so does not read the turn's progress. Meanwhile the request counts as an open stream.
func (s *Service) Ending(ctx context.Context, caller directory.Caller, agent events.Agent, row index.Mission, turn int) (events.Record, error) {
	if end := row.Turns[turn].End; end != 0 {
		return s.read.At(ctx, agent, end)
	}
	if err := throttle.HoldStream(ctx); err != nil {
		return events.Record{}, err
	}
	ctx, release := s.watch(ctx, caller, agent)
	defer release()
	indexed, leave := s.waiters.join(agent)
	defer leave()
	for last := (eventlog.Message{}); ; {
		row, err := s.read.Row(agent, row.ID)
		switch {
		case err != nil:
			return events.Record{}, err
		case turn >= len(row.Turns): // The log was restored.
			return events.Record{}, refusal.ErrMissionNotFound
		case row.Turns[turn].End == 0:
		case row.Turns[turn].End == last.Position:
			return s.read.Decode(ctx, last)
		default:
			return s.read.At(ctx, agent, row.Turns[turn].End)
		}
		select {
		case last = <-indexed:
		case <-ctx.Done():
			return events.Record{}, ctx.Err()
		}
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
