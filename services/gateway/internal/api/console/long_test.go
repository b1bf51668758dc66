package console

import (
	"strings"
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
)

func TestAStoryKeepsOnlyWhatAPageShowsOfALongText(t *testing.T) {
	piece := strings.Repeat("x", keptLength/2)
	whole := strings.Repeat(piece, 6)
	for synced, stands := range map[string]bool{whole: true, whole[1:] + "y": false, whole[1:]: false} {
		s := newStory("a")
		for range 6 {
			s.apply(&eventsv1.Event{Body: &eventsv1.Event_Text{Text: piece}})
		}
		first := s.entries[0]
		s.apply(&eventsv1.Event{Body: &eventsv1.Event_Sync{Sync: synced}})
		if len(s.entries) != 1 || len(s.entries[0].text) != keptLength || (s.entries[0] == first) != stands {
			t.Errorf("got %d entries, the first of %d bytes; it should stand: %v", len(s.entries), len(s.entries[0].text), stands)
		}
		s.apply(&eventsv1.Event{Body: &eventsv1.Event_Ended{Ended: &eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: synced}}})
		if len(s.entries) != 1 {
			t.Error("the result is shown twice")
		}
	}
}

func TestVeryLongStoriesCountAgainstTheBudget(t *testing.T) {
	s, text, shared := newStory("a"), strings.Repeat("x", 1<<20), budget.New()
	for range 12 {
		s.add(&eventsv1.Event{}, kindText, text)
	}
	for i, fits := range []bool{true, false} {
		ctx, _ := shared.Open(t.Context(), "org")
		if err := new(footprint).grow(ctx, s, len(text)); (err == nil) != fits {
			t.Errorf("view %d got %v", i, err)
		}
	}
}
