package turn

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// steers are the positions of the entries that gateways have told the holder of. A nudge may come
// any number of times, so those that the turn has read stay listed.
type steers struct {
	mu     sync.Mutex
	isRead map[uint64]bool
}

func (s *steers) note(entry uint64, read bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRead == nil {
		s.isRead = map[uint64]bool{}
	}
	s.isRead[entry] = s.isRead[entry] || read
}

func (s *steers) hear(entries []uint64) {
	for _, entry := range entries {
		s.note(entry, false)
	}
}

func (s *steers) read(entry uint64) {
	if entry != 0 {
		s.note(entry, true)
	}
}

func (s *steers) unread() []uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.isRead)), func(entry uint64) bool { return s.isRead[entry] })
}

// Steer takes entries out of the queue under the lane's guard. They can leave it no other way while
// the turn runs, so each is read once or stays to become a turn.
func (t *turn) Steer(ctx context.Context) (steps []*eventsv1.Event, err error) {
	t.writing.Lock()
	defer t.writing.Unlock()
	for _, position := range t.steers.unread() {
		entry, err := t.log.At(ctx, position)
		if err != nil {
			return steps, context.Cause(ctx) // It and those after it are left for the next step.
		}
		t.steers.read(position)
		queued := entry.Event.GetQueued()
		if entry.Unreadable || queued.GetSteers() != cmp.Or(t.started.GetWoken().GetFirst(), t.command.Position) {
			continue
		}
		step := &eventsv1.Event{Body: &eventsv1.Event_Steered{Steered: &eventsv1.Steered{Entry: position, Input: queued.GetInput()}}}
		if err := t.flush(true); err != nil {
			return nil, err
		}
		if err := t.append(step); err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, context.Cause(t.ctx)
}
