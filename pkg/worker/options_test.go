package worker

import (
	"testing"
	"time"
)

func TestPausesBetweenAttemptsGrowToALimit(t *testing.T) {
	for _, c := range []struct {
		retry   Retry
		attempt int
		want    time.Duration
	}{
		{Retry{}, 1, time.Second},
		{Retry{}, 3, 4 * time.Second},
		{Retry{}, 5000, time.Minute},
		{Retry{Delay: time.Hour}, 2, time.Hour},
		{Retry{Delay: time.Millisecond, Factor: 10, MaxDelay: 50 * time.Millisecond}, 2, 10 * time.Millisecond},
		{Retry{Delay: time.Millisecond, Factor: 10, MaxDelay: 50 * time.Millisecond}, 3, 50 * time.Millisecond},
	} {
		if got := c.retry.delay(c.attempt); got != c.want {
			t.Errorf("%+v pauses %s after attempt %d, want %s", c.retry, got, c.attempt, c.want)
		}
	}
}
