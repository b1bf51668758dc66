package turn

// These are for the runtime that stands in for a worker, which must tell it only what the log says.

// Leg is the position of the command of the turn's present leg.
func (t *turn) Leg() uint64 { return t.command.Position }

// Holds asks the log whether this runner still has the turn.
func (t *turn) Holds() bool {
	t.writing.Lock()
	defer t.writing.Unlock()
	return t.ctx.Err() == nil && t.checkFence() && t.ctx.Err() == nil
}

// Afterwards sets what to call when the attempt is over. ended says that the log has the leg's ending.
func (t *turn) Afterwards(call func(ended bool)) { t.afterwards = call }
