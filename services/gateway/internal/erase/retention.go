package erase

import (
	"context"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// retain makes a pass at once, and then each tenth of the retention, or hourly if that is sooner.
func (e *Eraser) retain(ctx context.Context, retention time.Duration) {
	if retention < 24*time.Hour {
		slog.Warn("retention is under a day: idempotency keys and unsent webhooks go with their missions", "retention", retention)
	}
	for every := min(max(retention/10, 100*time.Millisecond), time.Hour); ; {
		if err := e.Expire(ctx, time.Now().Add(-retention)); err != nil && ctx.Err() == nil {
			slog.Warn("cannot erase all that has expired; will try again", "error", err)
		}
		if !eventlog.Pause(ctx, every) {
			return
		}
	}
}

// Expire erases the missions whose last turn ended before a time. One agent's failure does not
// stop it, and is returned at the end.
func (e *Eraser) Expire(ctx context.Context, before time.Time) (failure error) {
	for _, agent := range e.index.Agents() {
		if err := e.expire(ctx, agent, before); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			failure = err
		}
	}
	return failure
}

func (e *Eraser) expire(ctx context.Context, agent events.Agent, before time.Time) error {
	var floor uint64
	var newest index.Mission
	look := func(x index.Snapshot) { floor, newest = x.Floor(before) }
	// The first look spares an agent with nothing to erase any question to NATS.
	err := e.index.View(agent, look)
	for err == nil && floor != 0 {
		err = e.mark(ctx, agent, nil, func(ctx context.Context, state events.State) (*eventsv1.Erased, error) {
			if err := e.view(agent, state.Head, look); err != nil || floor == 0 {
				return nil, err
			}
			erased := &eventsv1.Erased{Floor: floor}
			return erased, e.vouch(ctx, agent, erased, append(positionsOf(newest), floor-1))
		})
	}
	return err
}
