// Package wake does missions' chores as they come due: it wakes suspended turns, starts and cancels children,
// declines approvals, releases delayed entries and opens push notifications. Any number of gateways may do so at once.
package wake

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
)

const (
	// perAgent fills a round of one inbox, and keeps one agent's backlog from holding up the others'.
	perAgent, atOnce = 128, 1024
	// lookEvery bounds a sleep, since the clock may be set meanwhile. A look reads one row of the local index.
	lookEvery  = time.Second
	retryAfter = time.Second
	// holdBack is how long a gateway that lost a race leaves each chore to the winner. A write that loses holds up others.
	holdBack = 30 * time.Millisecond
)

type outcome struct {
	mission index.MissionRef
	err     error
}

// Run returns once ctx has ended. A mission costs it a goroutine only while its chore is being done.
func Run(ctx context.Context, x *index.Index, service *missions.Service) {
	var working sync.WaitGroup
	defer working.Wait()
	inHand, done := map[index.MissionRef]bool{}, make(chan outcome, atOnce)
	var delay time.Duration
	note := func(o outcome) {
		if delete(inHand, o.mission); o.err == nil {
			delay = 0
		} else if errors.Is(o.err, missions.ErrOvertaken) {
			delay = holdBack
		}
	}
	for ctx.Err() == nil {
		alarmed := x.Alarmed()
		due, next := x.Due(time.Now(), perAgent)
		for _, mission := range due {
			if !inHand[mission] && len(inHand) < atOnce {
				inHand[mission] = true
				delay := delay
				working.Go(func() { done <- outcome{mission, attend(ctx, service, mission, delay)} })
			}
		}
		sleep := lookEvery
		if !next.IsZero() {
			sleep = min(sleep, time.Until(next))
		}
		select {
		case first := <-done:
			note(first)
			for range len(done) {
				note(<-done)
			}
		case <-alarmed:
		case <-time.After(sleep):
		case <-ctx.Done():
		}
	}
}

// attend keeps a mission in hand for a while after a failure, so that it is not tried again at once.
func attend(ctx context.Context, service *missions.Service, mission index.MissionRef, delay time.Duration) error {
	if delay > 0 && !pace.Pause(ctx, delay) {
		return ctx.Err()
	}
	err := service.Attend(ctx, mission)
	if err != nil && !errors.Is(err, missions.ErrOvertaken) && ctx.Err() == nil {
		if !errors.Is(err, stream.ErrUnavailable) {
			slog.Warn("cannot attend to a mission that waits; will try again", "mission", mission.ID, "agent", mission.Agent.ID, "error", err)
		}
		pace.Pause(ctx, retryAfter)
	}
	return err
}
