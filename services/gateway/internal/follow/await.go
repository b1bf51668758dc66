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

// Await returns the event whose position pick finds in a mission's row, once it finds one. It waits on
// the index, and so does not read a turn's progress. Meanwhile the request counts as an open stream.
func (s *Service) Await(ctx context.Context, caller directory.Caller, agent events.Agent, row index.Mission, pick func(index.Mission) uint64) (events.Record, error) {
	if position := pick(row); position != 0 {
		return s.read.At(ctx, agent, position)
	}
	if err := throttle.HoldStream(ctx); err != nil {
		return events.Record{}, err
	}
	ctx, release := s.watch(ctx, caller, agent)
	defer release()
	news, stop := s.listen(agent, row.ID) // Before the row is read, so that nothing comes between.
	defer stop()
	for last := (stream.Message{}); ; {
		now, err := s.read.Row(agent, row.ID)
		if err != nil {
			return events.Record{}, err
		} else if len(now.Turns) < len(row.Turns) { // The log was restored.
			return events.Record{}, refusal.ErrMissionNotFound
		}
		if position := pick(now); position != 0 && position == last.Position {
			return s.read.Decode(ctx, last)
		} else if position != 0 {
			return s.read.At(ctx, agent, position)
		}
		select {
		case last = <-news:
		case <-ctx.Done():
			return events.Record{}, ctx.Err()
		}
	}
}
