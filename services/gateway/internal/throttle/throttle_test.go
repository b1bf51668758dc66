package throttle

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/houston/houston/internal/config"
)

func nothing(context.Context) error { return nil }

func TestEachUserGetsABurstAndThenTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := New(config.Limits{RequestsPerSecond: 10})
		admits := func(user string, want int) {
			t.Helper()
			got := 0
			for range 100 {
				if throttle.Serve(t.Context(), user, nothing) == nil {
					got++
				}
			}
			if got != want {
				t.Errorf("%d requests of %s were admitted, want %d", got, user, want)
			}
		}
		admits("a", 10)
		admits("b", 10)
		time.Sleep(300 * time.Millisecond)
		admits("a", 3)
		time.Sleep(sweepEvery - 400*time.Millisecond)
		admits("a", 10)
		time.Sleep(100 * time.Millisecond)
		admits("a", 1) // The sweep that was due forgave nothing.
	})
}

func TestAStreamIsHeldUntilItsRequestEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := New(config.Limits{RequestsPerSecond: 2000, OpenStreams: 1})
		opens := func(user string, want error) {
			t.Helper()
			if err := throttle.Serve(t.Context(), user, HoldStream); !errors.Is(err, want) {
				t.Errorf("a stream of %s: got %v, want %v", user, err, want)
			}
		}
		err := throttle.Serve(t.Context(), "a", func(ctx context.Context) error {
			err := errors.Join(HoldStream(ctx), HoldStream(ctx))
			for user := range 1000 {
				opens(strconv.Itoa(user), nil)
			}
			time.Sleep(sweepEvery)
			opens("a", throttle.user.errTooMany)
			if len(throttle.usages) != 1 {
				t.Errorf("%d users are remembered, want only the active one", len(throttle.usages))
			}
			return errors.Join(err, throttle.Serve(t.Context(), "a", nothing))
		})
		if err != nil {
			t.Error(err)
		}
		opens("a", nil)
	})
}

func BenchmarkServe(b *testing.B) {
	throttle := New(config.Limits{RequestsPerSecond: 1 << 30})
	for b.Loop() {
		_ = throttle.Serve(b.Context(), "a", nothing)
	}
}
