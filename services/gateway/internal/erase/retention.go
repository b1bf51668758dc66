package erase

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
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

// Expire erases the missions whose last turn ended before a time, but for those that wait.
// One agent's failure does not stop it, and is returned at the end.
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
			return e.expireHeldBack(ctx, agent, func(x index.Snapshot) ([]index.Mission, error) {
				return x.HeldBack(before, settled, expiry.Stuck, deleteBatch), nil
			})
		}
		err := e.mark(ctx, agent, func(ctx context.Context, erased *eventsv1.Erased) (inbox.Decision, error) {
			if err := e.index.View(agent, look); err != nil || expiry.Floor == 0 {
				return nil, err
			}
			erased.Floor, erased.Spared = expiry.Floor, expiry.Spared
			var positions []uint64
			if len(expiry.Missions) > 0 {
				positions = positionsOf(expiry.Missions[len(expiry.Missions)-1])
			}
			return func(r *inbox.Round) error {
				erased.Ticks = e.desk.LiveTicks(agent, r.Index)
				return raiseFloor(r, erased, expiry.Missions)
			}, e.vouch(ctx, agent, erased, append(positions, expiry.Floor-1))
		})
		if err != nil {
			return err
		}
	}
}

// expireHeldBack deletes by name what a queue keeps the floor from. A queue that fills the storage would
// otherwise wait for room for ever.
func (e *Eraser) expireHeldBack(ctx context.Context, agent events.Agent, pick func(index.Snapshot) ([]index.Mission, error)) error {
	for {
		var held []index.Mission
		if err := e.index.View(agent, func(x index.Snapshot) { held, _ = pick(x) }); err != nil || len(held) == 0 {
			return err
		}
		if err := e.delete(ctx, agent, nil, "", pick); err != nil {
			return err
		}
	}
}

// restatedBatch is how many scopes one round states again.
const restatedBatch = 100

// raiseFloor first states again the files of the scopes that last, and whose manifests the floor would
// take. If those are many, it leaves the floor to a later round. A mission that has gone on since
// it was found to be old is above the floor, and stays.
func raiseFloor(r *inbox.Round, planned *eventsv1.Erased, expired []index.Mission) error {
	erased := proto.CloneOf(planned)
	doomed := func(mission index.Mission) bool {
		return mission.Changed() < erased.GetFloor() && !slices.Contains(erased.GetSpared(), mission.Changed())
	}
	for key := range r.Index.HeldBelow(erased.GetFloor()) {
		if !lasts(r.Index, key, doomed) {
			continue
		}
		if err := r.SetScope(events.SetScope{Scope: key, Manifest: r.Index.Scope(key).Manifest}); err != nil || len(r.Events) == restatedBatch {
			return err
		}
	}
	seen := map[string]bool{ownFiles: true}
	for _, mission := range expired {
		keys := []string{mission.Conversation}
		for _, turn := range mission.Turns {
			keys = append(keys, turn.Scope)
		}
		for _, key := range keys {
			if seen[key] {
				continue
			}
			if seen[key] = true; r.Index.Scope(key).Manifest == nil {
				continue
			}
			if lasts(r.Index, key, doomed) {
				erased.Scopes = append(erased.Scopes, key)
			} else {
				erased.Cleared = append(erased.Cleared, key)
			}
		}
	}
	erased.Gone = goneOf(slices.DeleteFunc(slices.Clone(expired), func(planned index.Mission) bool {
		now, found := r.Index.Mission(planned.ID)
		return !found || !doomed(now)
	})...)
	return r.Erase(events.Erase{Erased: erased}, 0)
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
