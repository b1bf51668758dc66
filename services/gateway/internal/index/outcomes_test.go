package index

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// outcomesOf applies one mission's events, each "minute turn body", and gives a line for each hour.
func outcomesOf(t *testing.T, lines []string) (sums string) {
	midnight, db := time.Date(2026, 7, 12, 0, 0, 0, 0, time.UTC), openScratch(t)
	x := &Index{alarmed: make(chan struct{})}
	x.file.Store(newFile(db))
	err := db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err })
	for i, line := range lines {
		var minute, turn int
		var body string
		_, _ = fmt.Sscan(line, &minute, &turn, &body)
		data := fmt.Appendf(nil, `{"number":"%d","time":%q,"missionId":%q,"turn":%d,%s}`, i+1, midnight.Add(time.Duration(minute)*time.Minute).Format(time.RFC3339), someMission, turn, body)
		if strings.HasPrefix(body, `"erased"`) {
			data = fmt.Appendf(nil, `{"number":"%d","erased":{"missionId":%q}}`, i+1, someMission)
		}
		event := &eventsv1.Event{}
		if err == nil {
			err = agentlog.Unmarshal(data, event)
		}
		if err == nil {
			err = x.apply(0, []stream.Message{{Subject: someAgent.Subject(events.KindOf(event).Class), Position: uint64(i + 1), Data: data}}, skim)
		}
	}
	if err == nil {
		err = x.View(someAgent, func(s Snapshot) {
			for o := range s.Outcomes(midnight, midnight.AddDate(0, 0, 1), func(string) bool { return true }) {
				sums += fmt.Sprintf("%dh: %d/%d/%d, queued %d min, asked %d min. ", o.At.UTC().Hour(), o.Completed, o.Failed, o.Canceled, o.Queued.Millis/60_000, o.Answered.Millis/60_000)
			}
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(sums)
}

func TestATurnCountsWithItsWaitsInTheHourOfItsEnding(t *testing.T) {
	const (
		started, queued             = `"started":{}`, `"queued":{}`
		completed, failed, canceled = `"ended":{"status":"STATUS_COMPLETED"}`, `"ended":{"status":"STATUS_FAILED"}`, `"ended":{"status":"STATUS_CANCELED"}`
		asks                        = `"ended":{"status":"STATUS_COMPLETED","pending":[{"kind":"approval"}]}`
		sleeps                      = `"ended":{"status":"STATUS_SUSPENDED","wait":{"signal":"paid"}}`
	)
	from := func(entry int) string { return fmt.Sprintf(`"started":{"entry":"%d"}`, entry) }
	for name, c := range map[string]struct {
		log  []string
		want string
	}{
		"running":   {[]string{"0 1 " + started}, ""},
		"queued":    {[]string{"0 0 " + queued, "7 1 " + from(1), "70 1 " + failed}, "1h: 0/1/0, queued 7 min, asked 0 min."},
		"withdrawn": {[]string{"0 0 " + queued, "9 1 " + canceled}, "0h: 0/0/1, queued 9 min, asked 0 min."},
		"delayed":   {[]string{`0 0 "queued":{"startAt":"2026-07-12T00:30:00Z"}`, "32 1 " + from(1), "33 1 " + completed}, "0h: 1/0/0, queued 2 min, asked 0 min."},
		"answered while the agent is busy": {
			[]string{"0 1 " + started, "1 1 " + asks, "91 0 " + queued, "95 2 " + from(3), "96 2 " + completed},
			"0h: 1/0/0, queued 0 min, asked 0 min. 1h: 1/0/0, queued 4 min, asked 90 min.",
		},
		"followed up, with nothing asked": {[]string{"0 1 " + started, "1 1 " + completed, "30 2 " + started, "31 2 " + completed}, "0h: 2/0/0, queued 0 min, asked 0 min."},
		"asleep between two legs": {
			[]string{"0 0 " + queued, "3 1 " + from(1), "4 1 " + sleeps, `120 0 "queued":{"woken":{}}`, "122 1 " + from(4), "123 1 " + completed},
			"2h: 1/0/0, queued 5 min, asked 0 min.",
		},
		"a rehearsal": {[]string{`0 1 "started":{"mission":{"rehearsal":{"sourceId":"` + ids.New(ids.Long) + `"}}}`, "1 1 " + failed}, ""},
		"erased":      {[]string{"0 0 " + queued, "7 1 " + from(1), "8 1 " + asks, "70 2 " + started, "71 2 " + failed, `72 0 "erased"`}, ""},
	} {
		if got := outcomesOf(t, c.log); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
