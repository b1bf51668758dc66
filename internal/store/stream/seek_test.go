package stream_test

import (
	"testing"
	"time"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestBeforeSkipsOnlyWhatIsOlder(t *testing.T) {
	t.Parallel()
	const subject = "houston.delivery.test"
	s := natstest.Start(t, 1).Log().Deliveries
	var times []time.Time
	for head := range uint64(3) {
		times = append(times, time.Now())
		if _, err := s.Append(t.Context(), stream.Write{Subject: subject, Guard: subject, Head: head}); err != nil {
			t.Fatal(err)
		}
	}
	for want, since := range times {
		// A replica that answers too slowly gives 0, which is right but saves nothing.
		got := s.Before(t.Context(), since)
		for try := 0; got == 0 && want > 0 && try < 10; try++ {
			got = s.Before(t.Context(), since)
		}
		if got != uint64(want) {
			t.Errorf("since message %d: got %d", want+1, got)
		}
	}
}
