package follow

import (
	"context"
	"math"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// trailGather is how long a trail lets events gather, since a person reads no faster.
const trailGather = 40 * time.Millisecond

// Trail is a reader's place in a mission's stored events, which tell more than its frames do:
// times, claims and durations. Unlike a [Follower], it goes on after the mission has ended.
type Trail struct {
	service   *Service
	caller    directory.Caller
	agent     events.Agent
	missionID string
	position  uint64

	feed *feed
	grew <-chan struct{}
	// Close must be called.
	Close func()
}

// Trail begins before a mission's first event.
func (s *Service) Trail(ctx context.Context, caller directory.Caller, agentID, missionID string) (*Trail, error) {
	agent, _, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	feed, leave, err := s.join(agent)
	if err != nil {
		return nil, err
	}
	return &Trail{service: s, caller: caller, agent: agent, missionID: missionID, feed: feed, Close: leave}, nil
}

// Read shows visit the events that are new, in order. It fails once the caller has lost access.
func (t *Trail) Read(ctx context.Context, visit func(*eventsv1.Event) error) error {
	if _, err := t.service.directory.Agent(ctx, t.caller, t.agent.ID); err != nil {
		return err
	}
	_, _, t.grew = t.feed.since(math.MaxUint64)
	row, err := t.service.read.Row(t.agent, t.missionID)
	if err != nil {
		return err
	}
	for _, turn := range row.Turns {
		upTo := turn.End
		if upTo == 0 {
			upTo = max(turn.Start, t.feed.head.Load())
		}
		for message, err := range t.service.read.Scan(ctx, t.agent, max(t.position, turn.Start-1), upTo) {
			if err == nil && lookup.IsLarge(message) {
				err = budget.Hold(ctx, lookup.WholeSize(message))
			}
			if err != nil {
				return err
			}
			record, err := agentlog.Decode(ctx, t.service.log.Blobs, message)
			if err != nil {
				return err
			}
			if t.position = message.Position; record.Event.GetMissionId() == t.missionID {
				if err := visit(record.Event); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Wait returns once there may be more to read, and after patience at the latest.
func (t *Trail) Wait(ctx context.Context, patience time.Duration) {
	select {
	case <-t.grew:
		pace.Pause(ctx, trailGather)
	case <-time.After(patience):
	case <-ctx.Done():
	}
}
