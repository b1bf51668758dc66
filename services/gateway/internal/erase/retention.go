package erase

import (
	"context"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
)

// retain makes a pass at once, and then each tenth of the retention, or hourly if that is sooner.
func (e *Eraser) retain(ctx context.Context, retention time.Duration) {
	if retention < 24*time.Hour {
		slog.Warn("retention is under a day: idempotency keys and unsent webhooks go with their missions", "retention", retention)
	}
	every := min(max(retention/10, 100*time.Millisecond), time.Hour)
	pace.Repeat(ctx, every, func() error { return e.Expire(ctx, time.Now().Add(-retention)) }, "cannot erase all that has expired; will try again")
}

// Expire erases the missions whose last turn ended before a time, but for those that wait for a
// person. One agent's failure does not stop it, and is returned at the end.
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
	var expiry index.Expiry
	settled := map[uint64]bool{}
	look := func(x index.Snapshot) { expiry = x.Expiry(before, settled) }
	for {
		// This look spares an agent with nothing to erase any question to NATS.
		if err := e.index.View(agent, look); err != nil {
			return err
		}
		if learned, err := e.settle(ctx, agent, expiry.Unsure, settled); err != nil {
			return err
		} else if learned {
			continue
		} else if expiry.Floor == 0 {
			return nil
		}
		err := e.mark(ctx, agent, nil, func(ctx context.Context, state events.State) (*eventsv1.Erased, error) {
			if err := e.view(agent, state.Head, look); err != nil || expiry.Floor == 0 {
				return nil, err
			}
			erased := &eventsv1.Erased{Floor: expiry.Floor, Spared: expiry.Spared}
			return erased, e.vouch(ctx, agent, erased, append(positionsOf(expiry.Newest), expiry.Floor-1))
		})
		if err != nil {
			return err
		}
	}
}

// settle reads endings whole, and notes of each whether it asks nothing of a person.
func (e *Eraser) settle(ctx context.Context, agent events.Agent, endings []uint64, settled map[uint64]bool) (learned bool, err error) {
	for _, position := range endings {
		if _, known := settled[position]; known {
			continue
		}
		record, err := e.log.Agent(agent).At(ctx, position)
		if unlessMissing(err) != nil {
			return false, err
		}
		settled[position], learned = len(record.Event.GetEnded().GetPending()) == 0, true
	}
	return learned, nil
}
