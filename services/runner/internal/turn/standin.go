package turn

import (
	"context"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// These are for the runtime that stands in for a worker, which must tell it only what the log says.

// Leg is the position of the command of the turn's present leg.
func (t *turn) Leg() uint64 { return t.command.Position }

// RecordAll stores some steps in one message. Several must be such as may share one.
func (t *turn) RecordAll(steps []*eventsv1.Event) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	for _, step := range steps {
		t.charge(step)
		t.unstored.add(t.progress(step), 0) // They are stored at once, whatever their size.
	}
	return t.storeUnstored()
}

// Holds asks the log whether this runner still has the turn.
func (t *turn) Holds() bool {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.ctx.Err() == nil && t.checkFence() && t.ctx.Err() == nil
}

// Afterwards sets what to call when the attempt is over. ended says that the log has the leg's ending.
func (t *turn) Afterwards(call func(ended bool)) { t.afterwards = call }
