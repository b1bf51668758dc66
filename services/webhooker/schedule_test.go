package webhooker

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

// The clock is fake and the log is real. Each second the last record is offered as the queue would
// offer it, and each attempt is made by another instance, which knows only what the log holds.
func TestTheDefaultScheduleToTheSecond(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, natstest.Start(t, 1), ""), t.Context()
	start := time.Date(2026, 7, 12, 9, 0, 0, 0, time.UTC)
	now := start
	instance := func() *service {
		s, err := newService(ctx, r.options())
		if err != nil {
			t.Fatal(err)
		}
		s.now = func() time.Time { return now }
		return s
	}
	m := r.mission(serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }), "")
	m.complete("done")
	ending, err := r.log.Partition(0).Last(ctx, m.agent.LaneSubject(1, events.ClassEnded))
	if err != nil {
		t.Fatal(err)
	}
	s := instance()
	if err := s.open(ctx, ending); err != nil {
		t.Fatal(err)
	}

	var attempts, waits []time.Duration
	for head := m.await(1, func(*webhooksv1.Delivery) bool { return true }); now.Sub(start) < time.Hour; now = now.Add(time.Second) {
		if _, due := s.due(head); !due {
			continue
		}
		if _, lastError, _ := deliveries.State(ctx, r.log, m.agent, m.id, 1); lastError != "" {
			t.Fatalf("lastError is %q before attempt %d", lastError, len(attempts)+1)
		}
		// The second time, the job has come again after a lost acknowledgement.
		for range 2 {
			if s.attempt(ctx, head) != jobs.Done {
				t.Fatal("the job was not finished")
			}
		}
		if head, err = deliveries.Head(ctx, r.log, m.key(1)); err != nil || int(head.GetDelivery().GetAttempts()) != len(attempts)+1 {
			t.Fatalf("after attempt %d: %v, %v", len(attempts)+1, head, err)
		}
		s = instance()
		answer, _ := s.due(head)
		wait, _ := time.ParseDuration(strings.TrimPrefix(string(answer), "-NAK "))
		attempts, waits = append(attempts, now.Sub(start)), append(waits, wait)
	}

	const second, minute = time.Second, time.Minute
	if want := []time.Duration{0, 30 * second, 90 * second, 210 * second, 450 * second, 930 * second}; !slices.Equal(attempts, want) {
		t.Errorf("attempts at %v, want %v", attempts, want)
	}
	if want := []time.Duration{30 * second, minute, 2 * minute, 4 * minute, 8 * minute, 0}; !slices.Equal(waits, want) {
		t.Errorf("the queue was told to wait %v, want %v", waits, want)
	}
	if at, lastError, err := deliveries.State(ctx, r.log, m.agent, m.id, 1); at != nil || lastError != "the receiver answered 503" {
		t.Errorf("state: %v, %q, %v", at, lastError, err)
	}
}
