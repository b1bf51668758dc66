package follow

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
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
	// left has the positions of the entries that the events so far took out of the queue.
	left map[uint64]bool

	news <-chan stream.Message
	stop func()

	// tap is that of the lane in which the mission runs, if it does.
	tap   *tap
	leave func()
	grew  <-chan struct{}
}

// Trail begins before a mission's first event.
func (s *Service) Trail(ctx context.Context, caller directory.Caller, agentID, missionID string) (*Trail, error) {
	agent, _, err := s.read.Find(ctx, caller, agentID, missionID)
	if err != nil {
		return nil, err
	}
	t := &Trail{service: s, caller: caller, agent: agent, missionID: missionID, left: map[uint64]bool{}}
	t.news, t.stop = s.listen(agent, missionID)
	return t, nil
}

// Close must be called.
func (t *Trail) Close() {
	t.stop()
	t.leaveLane()
}

func (t *Trail) leaveLane() {
	if t.tap != nil {
		t.leave()
		t.tap, t.grew = nil, nil
	}
}

// Read shows visit the events of turns that are new, in order, and returns the mission's row. An entry that
// never ran is shown just before the ending that withdrew it. Read fails once the caller has lost access.
func (t *Trail) Read(ctx context.Context, visit func(*eventsv1.Event) error) (row index.Mission, err error) {
	if _, err := t.service.directory.Agent(ctx, t.caller, t.agent.ID); err != nil {
		return row, err
	}
	if row, err = t.service.read.Row(t.agent, t.missionID); err != nil {
		return row, err
	}
	if t.tap != nil && (!row.Runs() || t.tap.log.Lane != row.Last().Lane) {
		t.leaveLane()
	}
	if row.Runs() {
		if t.tap == nil {
			if t.tap, t.leave, err = t.service.join(t.agent, row.Last().Lane); err != nil {
				return row, err
			}
		}
		_, _, t.grew = t.tap.since(math.MaxUint64)
	}
	for _, turn := range row.Turns {
		if err := t.readTurn(ctx, row, turn, visit); err != nil {
			return row, err
		}
	}
	return row, nil
}

func (t *Trail) readTurn(ctx context.Context, row index.Mission, turn index.Turn, visit func(*eventsv1.Event) error) error {
	log, upTo := t.service.log.Agent(t.agent), turn.End
	if upTo == 0 && t.tap != nil {
		upTo = t.tap.head.Load()
	}
	show := func(message stream.Message) error {
		if lookup.IsLarge(message) {
			if err := budget.Hold(ctx, lookup.WholeSize(message)); err != nil {
				return err
			}
		}
		record, err := agentlog.Decode(ctx, log.Blobs, message)
		if err != nil || record.Event.GetMissionId() != t.missionID || record.Event.GetTurn() != turn.Number {
			return err
		}
		t.position = message.Position
		if err := t.takeEntries(ctx, row, record.Event, visit); err != nil {
			return err
		}
		for _, event := range events.Parts(record.Event) {
			if err := visit(event); err != nil {
				return err
			}
		}
		return nil
	}
	if t.position < turn.Start {
		command, err := log.Message(ctx, turn.Start)
		if err == nil {
			err = show(command)
		}
		if err != nil && !errors.Is(err, stream.ErrNotFound) {
			return err
		}
	}
	for message, err := range t.service.read.Scan(ctx, log.In(turn.Lane), max(t.position, turn.Start), upTo) {
		if err == nil {
			err = show(message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeEntries notes which entries an event takes out of the queue, and shows those that an ending does.
func (t *Trail) takeEntries(ctx context.Context, row index.Mission, event *eventsv1.Event, visit func(*eventsv1.Event) error) error {
	named, all := events.Leaving(event)
	if event.GetEnded() == nil {
		t.left[named] = true
		return nil
	}
	for _, entry := range row.Entries {
		if t.left[entry.Position] || entry.Wakes || entry.Position > t.position || (!all && entry.Position != named) {
			continue
		}
		t.left[entry.Position] = true
		queued, err := t.Entry(ctx, entry.Position)
		if err == nil {
			err = visit(queued)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Waiting gives the positions of a row's entries that are still in the queue. The trail may be ahead of the row.
func (t *Trail) Waiting(row index.Mission) (positions []uint64) {
	for _, entry := range row.Asked() {
		if !t.left[entry.Position] {
			positions = append(positions, entry.Position)
		}
	}
	return positions
}

// Entry reads the entry at a position that [Trail.Waiting] gave.
func (t *Trail) Entry(ctx context.Context, position uint64) (*eventsv1.Event, error) {
	record, err := t.service.read.At(ctx, t.agent, position)
	return record.Event, err
}

// Position is that of the event which [Trail.Read] shows, or last showed.
func (t *Trail) Position() uint64 { return t.position }

// Answer reads the outline of what answers one of the mission's delegations. It is nil if that was erased.
func (t *Trail) Answer(ctx context.Context, position uint64) (*eventsv1.Event, error) {
	message, err := t.service.log.Partition(t.agent.Partition).At(ctx, position)
	if errors.Is(err, stream.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return agentlog.Outline(message).Event, nil
}

// Wait returns once there may be more to read, and after patience at the latest.
func (t *Trail) Wait(ctx context.Context, patience time.Duration) {
	select {
	case <-t.grew:
		pace.Pause(ctx, trailGather)
	case <-t.news:
	case <-time.After(patience):
	case <-ctx.Done():
	}
}
