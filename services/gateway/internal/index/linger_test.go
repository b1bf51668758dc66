package index

import (
	"testing"
	"time"

	"github.com/houston/houston/pkg/events"
)

func TestOnlyABusyIndexWithNoBacklogLingers(t *testing.T) {
	for _, c := range []struct {
		name                  string
		started, ended, batch int
		waiting               uint64
		want                  time.Duration
	}{
		{"a few turns", 7, 2, 2, 0, time.Millisecond},
		{"many turns", 1000, 0, 2, 0, maxLinger},
		{"an event by itself", 1000, 0, 1, 0, 0},
		{"a backlog", 1000, 0, 2, 1, 0},
		{"turns from before the start", 1, 9, 2, 0, 0},
	} {
		var turns running
		for range c.started {
			turns.see(events.ClassQueue)
			turns.see(events.ClassCommand)
		}
		for range c.ended {
			turns.see(events.ClassEnded)
		}
		if got := turns.linger(c.batch, c.waiting); got != c.want {
			t.Errorf("%s: %v, want %v", c.name, got, c.want)
		}
	}
}
