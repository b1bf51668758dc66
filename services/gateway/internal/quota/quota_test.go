package quota

import (
	"errors"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestLimitResetsWithItsWindow(t *testing.T) {
	for _, test := range []struct{ per, now, resets string }{
		{"day", "2028-02-28T23:59:59Z", "2028-02-29T00:00:00Z"},
		{"day", "2026-07-12T01:00:00+05:00", "2026-07-12T00:00:00Z"},
		{"week", "2026-07-12T23:00:00Z", "2026-07-13T00:00:00Z"},
		{"week", "2026-07-13T00:00:00Z", "2026-07-20T00:00:00Z"},
		{"month", "2026-12-31T12:00:00Z", "2027-01-01T00:00:00Z"},
		{"month", "2027-01-31T12:00:00Z", "2027-02-01T00:00:00Z"},
	} {
		now, _ := time.Parse(time.RFC3339, test.now)
		resets, _ := time.Parse(time.RFC3339, test.resets)
		limit := directory.Limit{Messages: 2, Per: test.per}
		fill := func(count *eventsv1.Count, times ...time.Time) (_ *eventsv1.Count, err error) {
			for _, at := range times {
				if err == nil {
					count, err = countOneMore(count, limit, at)
				}
			}
			return count, err
		}
		full, err := fill(nil, now, now)
		if err != nil {
			t.Fatalf("%v: %v", test, err)
		}
		_, err = fill(full, resets.Add(-time.Millisecond))
		if refused, _ := errors.AsType[*api.Error](err); refused == nil || !refused.ResetsAt.Equal(resets) || *refused.Limit != 2 {
			t.Errorf("%v: the third turn got %+v", test, refused)
		}
		// The second of these comes from a gateway whose clock is behind.
		if full, err = fill(full, resets, now); err != nil {
			t.Errorf("%v: in the next window: %v", test, err)
		}
		if _, err = fill(full, resets); err == nil {
			t.Errorf("%v: a slow clock reopened the window", test)
		}
	}
}
