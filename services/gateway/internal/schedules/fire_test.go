package schedules

import (
	"fmt"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/timetable"
	"github.com/houston/houston/pkg/api"
)

func TestWhichTicksAreOffered(t *testing.T) {
	second := func(n int64) time.Time { return time.Unix(n, 0) }
	table := timetable.Interval{Origin: second(0), Length: 4 * time.Second}
	// It is second 22. A star marks a missed tick.
	for _, c := range []struct {
		catchUp api.CatchUp
		watched int64
		want    string
	}{
		{api.CatchUpAll, 0, "4* 8* 12* 16 20 "},
		{api.CatchUpLatest, 0, "12* 16 20 "},
		{api.CatchUpNone, 0, "16 20 "},
		{api.CatchUpLatest, 21, "20* "},
		{api.CatchUpNone, 17, "20 "},
	} {
		p, got := progress{done: second(0), watched: second(c.watched)}, ""
		for tick, missed := p.due(table, c.catchUp, second(22)); !tick.IsZero(); tick, missed = p.due(table, c.catchUp, second(22)) {
			p.done, got = tick, got+fmt.Sprint(tick.Unix(), map[bool]string{true: "*"}[missed], " ")
		}
		if got != c.want {
			t.Errorf("%s, watched since %d: got %q, want %q", c.catchUp, c.watched, got, c.want)
		}
	}
}
