package inbox

import (
	"context"
	"log/slog"
	"sync"

	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// front is what entries ask of a running turn. They stay in the queue until it is done, so any
// gateway sees to it, as often as it takes.
type front struct {
	turn events.Running
	// interrupt has no position if none does.
	interrupt events.Entry
	steers    []uint64
}

func frontOf(x index.Snapshot, turn events.Running) front {
	f := front{turn: turn}
	for _, entry := range x.Front(turn.Scope) {
		if entry.Interrupts == turn.First() && f.interrupt.Position == 0 {
			f.interrupt = entry
		} else if entry.Steers == turn.First() {
			f.steers = append(f.steers, entry.Position)
		}
	}
	return f
}

func frontsOf(x index.Snapshot, running []events.Running) (fronts []front) {
	if !x.AnyFront() {
		return nil
	}
	for _, turn := range running {
		if f := frontOf(x, turn); f.interrupt.Position != 0 || f.steers != nil {
			fronts = append(fronts, f)
		}
	}
	return fronts
}

// attended has the commands' positions of the turns that a clerk is interrupting.
type attended struct{ sync.Map }

// attend interrupts at once. It nudges only in a sweep, since whoever accepted a steer did so first.
func (r *round) attend(fronts []front) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, f := range fronts {
		if f.interrupt.Position == 0 {
			if r.swept {
				r.spawn(func() { holder.Nudge(r.life, r.log.Conn, r.agent, f.turn.Start, f.steers) })
			}
		} else if _, already := r.attended.LoadOrStore(f.turn.Start, nil); !already {
			r.spawn(func() {
				defer r.attended.Delete(f.turn.Start)
				if err := r.turns.Interrupt(r.life, r.agent, f.turn, f.interrupt); err != nil && r.life.Err() == nil {
					slog.Warn("cannot interrupt a turn; will try again", "mission", f.turn.MissionID, "error", err)
				}
			})
		}
	}
}

// Nudge tells a running turn of a steer that was just stored, and of all before it that it has not
// read. If that fails, a sweep tells it.
func (d *Desk) Nudge(ctx context.Context, agent events.Agent, steer events.Entry) {
	if d.index.Reach(ctx, agent.Partition, steer.Position) != nil {
		return
	}
	var f front
	_ = d.index.View(agent, func(x index.Snapshot) {
		if turn, runs := x.Inbox().RunningIn(steer.Scope); runs {
			f = frontOf(x, turn)
		}
	})
	if f.steers != nil {
		holder.Nudge(ctx, d.log.Conn, agent, f.turn.Start, f.steers)
	}
}
