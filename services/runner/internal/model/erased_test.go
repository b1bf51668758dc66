package model

import (
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// A reply is signed over the turns before it, so each choice of those needs its own fingerprint.
func TestEachSetOfErasedTurnsHasItsOwnFingerprint(t *testing.T) {
	const turns = 5
	after := func(end uint64) *eventsv1.Started { return &eventsv1.Started{Previous: &eventsv1.Span{End: end}} }
	seen := map[string]int{}
	for erased := range 1 << turns {
		var history []runtimes.Past
		for turn := range uint64(turns) {
			if erased>>turn&1 == 0 {
				history = append(history, runtimes.Past{Command: after(turn), End: turn + 1})
			}
		}
		gaps := erasedBefore(history, after(turns))
		if other, taken := seen[gaps]; taken || (gaps == "") != (erased == 0) {
			t.Errorf("erasing %05b gives %q, as does %05b", erased, gaps, other)
		}
		seen[gaps] = erased
	}
}

func TestTurnsThatWereErasedBeforeAFreshStartLeaveTheFingerprint(t *testing.T) {
	after := func(end uint64) *eventsv1.Started { return &eventsv1.Started{Previous: &eventsv1.Span{End: end}} }
	compacted := &eventsv1.Event{Body: &eventsv1.Event_Compacted{Compacted: &eventsv1.Compacted{Standing: &eventsv1.Standing{}}}}
	history := []runtimes.Past{{Command: after(4), Steps: []*eventsv1.Event{compacted}, End: 5}}
	if before, since := erasedBefore(history, after(5)), erasedBefore(history, after(6)); before != "" || since == "" {
		t.Errorf("got %q, and %q with a later turn erased", before, since)
	}
}
