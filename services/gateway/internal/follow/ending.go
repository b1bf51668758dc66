package follow

import (
	"context"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/stream"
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
	for last := (stream.Message{}); ; {
		next := s.next(agent) // Before the row is read, so that nothing comes between.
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
		case <-next.indexed:
			last = next.message
		case <-ctx.Done():
			return events.Record{}, ctx.Err()
		}
	}
}
