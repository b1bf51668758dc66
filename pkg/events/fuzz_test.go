package events_test

import (
	"testing"

	"github.com/houston/houston/pkg/events"
)

func FuzzParseLaneSubject(f *testing.F) {
	for _, seed := range []string{"0.org.agent.command", "63.org~7.agent.ended", "0.org~.agent.queue", "0.org~4294967296.agent.queue", "0.a.b", "+1.o~0.a.c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		agent, lane, class, ok := events.ParseLaneSubject(events.SubjectPrefix + rest)
		if !ok {
			return
		}
		subject := agent.LaneSubject(lane, class)
		if a, l, c, ok := events.ParseLaneSubject(subject); !ok || a != agent || l != lane || c != class {
			t.Fatalf("%v, %d and %s are written as %s, and read as %v, %d and %s", agent, lane, class, subject, a, l, c)
		}
	})
}
