package missions

import (
	"errors"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestATrialIsSavedOnlyOntoWhatItWasTriedAgainst(t *testing.T) {
	t.Parallel()
	type settings = eventsv1.Settings
	told := &settings{Model: "default", Instructions: "new"}
	for name, c := range map[string]struct {
		candidate, present *settings
		want               error
	}{
		"unchanged since":       {told, &settings{Instructions: "old"}, nil},
		"saved already":         {told, &settings{Instructions: "new"}, nil},
		"more turns at once":    {told, &settings{Instructions: "old", Concurrency: 4}, nil},
		"other instructions":    {told, &settings{Instructions: "theirs"}, errTrialStale},
		"another model":         {told, &settings{Instructions: "old", Model: "theirs"}, errTrialStale},
		"nothing was tried":     {&settings{Model: "default", Instructions: "old"}, &settings{Instructions: "old"}, errTriedNothing},
		"a model was tried too": {&settings{Model: "other", Instructions: "new"}, &settings{Instructions: "old"}, errTriedMore},
	} {
		trial := Trial{Base: directory.Version{Settings: &settings{Model: "default", Instructions: "old"}}, Candidate: c.candidate, stored: &settings{Instructions: "old"}}
		if got := trial.Unsavable(c.present); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
