// Package pace spaces the tries and passes of what runs in the background.
package pace

import (
	"context"
	"log/slog"
	"time"
)

// Pause waits between tries. It returns false, early, if ctx ends.
func Pause(ctx context.Context, wait time.Duration) bool {
	if s := SchedulerOf(ctx); s != nil {
		return s.Pause(ctx, wait)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// Repeat makes a pass now and after each wait, until ctx ends. It logs a warning once three have
// failed in a row, or one if they are a minute apart, and then at most once a minute.
func Repeat(ctx context.Context, wait time.Duration, pass func() error, warning string, details ...any) {
	var warned time.Time
	for failures := 0; ctx.Err() == nil; Pause(ctx, wait) {
		began, err := time.Now(), pass()
		// A pass that lasted has done its work for a while, as one does that follows a stream.
		if err == nil || time.Since(began) > time.Minute {
			failures = 0
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		if failures++; (failures >= 3 || wait >= time.Minute) && time.Since(warned) >= time.Minute {
			slog.With(details...).Warn(warning, "error", err)
			warned = time.Now()
		}
	}
}

// Insist is [Repeat] until a pass succeeds. It reports whether one did.
func Insist(ctx context.Context, wait time.Duration, pass func() error, warning string) (succeeded bool) {
	until, done := context.WithCancel(ctx)
	defer done()
	Repeat(until, wait, func() error {
		err := pass()
		if succeeded = err == nil; succeeded {
			done()
		}
		return err
	}, warning)
	return succeeded
}
