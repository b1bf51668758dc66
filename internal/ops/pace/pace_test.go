package pace

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLastingFailuresAreLoggedAndOnceAMinute(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for name, c := range map[string]struct {
		wait     time.Duration
		passes   string
		warnings int
	}{
		"two failures at a time": {time.Second, "xx.xx.xx", 0},
		"three in a row":         {time.Second, ".xxx", 1},
		"for ninety seconds":     {time.Second, strings.Repeat("x", 90), 2},
		"an hour apart":          {time.Hour, "x.x", 2},
	} {
		var logged strings.Builder
		slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			left, began := c.passes, time.Now()
			Repeat(ctx, c.wait, func() (err error) {
				if left == "" {
					stop()
					return ctx.Err()
				} else if left[0] == 'x' {
					err = errors.New("down")
				}
				left = left[1:]
				return err
			}, "failing", "queue", "q")
			if got := strings.Count(logged.String(), "msg=failing queue=q error=down"); got != c.warnings || time.Since(began) != c.wait*time.Duration(len(c.passes)) {
				t.Errorf("%s: %d warnings in %v", name, got, time.Since(began))
			}
		})
	}
}

func TestInsistEndsAtASuccessOrWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for failures, want := range map[int]bool{2: true, 99: false} {
			ctx, stop := context.WithTimeout(t.Context(), 2500*time.Millisecond)
			tries := 0
			got := Insist(ctx, time.Second, func() error {
				if tries++; tries <= failures {
					return errors.New("down")
				}
				return nil
			}, "failing")
			if stop(); got != want || tries != 3 {
				t.Errorf("with %d failures: got %t after %d tries", failures, got, tries)
			}
		}
	})
}
