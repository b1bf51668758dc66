package timetable_test

import (
	"go/build"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/timetable"
)

const minutes = "2006-01-02T15:04Z07:00"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func cronIn(expression, zone string) timetable.Cron {
	return must(timetable.ParseCron(expression, must(timetable.Zone(zone))))
}

func TestCronTicks(t *testing.T) {
	const newYork, lordHowe = "America/New_York", "Australia/Lord_Howe"
	// Each case's first time is the one to start after.
	for name, c := range map[string]struct{ cron, zone, times string }{
		"weekdays":             {"0 9 * * MON-FRI", "", "2027-01-01T09:00Z 2027-01-04T09:00Z 2027-01-05T09:00Z"},
		"day or weekday":       {"0 0 13 * FRI", "", "2027-01-07T00:00Z 2027-01-08T00:00Z 2027-01-13T00:00Z 2027-01-15T00:00Z"},
		"last day":             {"0 0 L * *", "", "2027-01-31T00:00Z 2027-02-28T00:00Z 2027-03-31T00:00Z"},
		"third Friday":         {"0 0 * * FRI#3", "", "2027-01-01T00:00Z 2027-01-15T00:00Z 2027-02-19T00:00Z"},
		"leap day":             {"0 0 29 2 *", newYork, "2027-01-01T00:00Z 2028-02-29T00:00-05:00 2032-02-29T00:00-05:00"},
		"leap day across 2100": {"0 0 29 2 *", newYork, "2096-01-01T00:00Z 2096-02-29T00:00-05:00 2104-02-29T00:00-05:00"},
		"a leap year's end":    {"0 12 * * *", newYork, "2040-12-30T12:00-05:00 2040-12-31T12:00-05:00 2041-01-01T12:00-05:00"},

		"skipped":               {"30 2 * * *", newYork, "2027-03-13T02:30-05:00 2027-03-14T03:00-04:00 2027-03-15T02:30-04:00"},
		"several skipped":       {"0,30 2,3 * * *", newYork, "2027-03-14T01:59-05:00 2027-03-14T03:00-04:00 2027-03-14T03:30-04:00"},
		"twice":                 {"30 1 * * *", newYork, "2027-11-06T01:30-04:00 2027-11-07T01:30-04:00 2027-11-08T01:30-05:00"},
		"asked in the repeat":   {"30 1,2 * * *", newYork, "2027-11-07T01:10-05:00 2027-11-07T02:30-05:00"},
		"hourly over a gap":     {"30 * * * *", newYork, "2027-03-14T01:30-05:00 2027-03-14T03:30-04:00"},
		"hourly over a repeat":  {"@hourly", newYork, "2027-11-07T00:00-04:00 2027-11-07T01:00-04:00 2027-11-07T01:00-05:00 2027-11-07T02:00-05:00"},
		"quarters over it":      {"*/15 * * * *", newYork, "2027-11-07T01:30-04:00 2027-11-07T01:45-04:00 2027-11-07T01:00-05:00 2027-11-07T01:15-05:00"},
		"half an hour skipped":  {"15 2 * * *", lordHowe, "2027-10-02T02:15+10:30 2027-10-03T02:30+11:00 2027-10-04T02:15+11:00"},
		"half an hour twice":    {"45 1 * * *", lordHowe, "2027-04-03T01:45+11:00 2027-04-04T01:45+11:00 2027-04-05T01:45+10:30"},
		"midnight skipped":      {"@daily", "America/Santiago", "2027-09-04T00:00-04:00 2027-09-05T01:00-03:00 2027-09-06T00:00-03:00"},
		"before midnight twice": {"30 23 * * SAT", "America/Santiago", "2027-04-03T00:00-03:00 2027-04-03T23:30-03:00 2027-04-10T23:30-04:00"},
		"midnight twice":        {"@daily", "America/Havana", "2027-11-06T00:00-04:00 2027-11-07T00:00-04:00 2027-11-08T00:00-05:00"},
		"a day skipped":         {"0 9 * * *", "Pacific/Apia", "2011-12-29T09:00-10:00 2011-12-31T00:00+14:00 2011-12-31T09:00+14:00"},
	} {
		times := strings.Fields(c.times)
		got := timetable.Coming(cronIn(c.cron, c.zone), must(time.Parse(minutes, times[0])), len(times)-1)
		for i, want := range times[1:] {
			if i >= len(got) || !got[i].Equal(must(time.Parse(minutes, want))) {
				t.Errorf("%s: got %v, want %v", name, got, times[1:])
				break
			}
		}
	}
}

func TestADailyTimeTicksOnceEachDayInAnyZone(t *testing.T) {
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Europe/Dublin", "Africa/Casablanca"} {
		zone := must(timetable.Zone(name))
		for _, expression := range []string{"0 0 * * *", "30 0 * * *", "30 1 * * *", "0 2 * * *", "15 2 * * *"} {
			day := time.Date(2039, 12, 1, 0, 0, 0, 0, time.UTC)
			for _, tick := range timetable.Coming(cronIn(expression, name), time.Date(2039, 11, 30, 12, 0, 0, 0, zone), 800) {
				if got, want := tick.In(zone).Format(time.DateOnly), day.Format(time.DateOnly); got != want {
					t.Fatalf("%s in %s ticks on %s, want %s", expression, name, got, want)
				}
				day = day.AddDate(0, 0, 1)
			}
		}
	}
}

func TestCronAsPeopleTypeIt(t *testing.T) {
	after := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for typed, plain := range map[string]string{
		"\ufeff  0\t9 * *  mon-Fri\r\n": "0 9 * * 1-5", "0 9 * * Monday, thursday": "0 9 * * 1,4", "0 0 1 JAN,july ?": "0 0 1 1,7 *",
		"0 0 * * 7": "0 0 * * 0", "0 0 * * 5-7": "0 0 * * 0,5,6", "0 0 * * 3,7": "0 0 * * 0,3", "0 0 * * 0-7": "0 0 * * *", "0 0 * * SAT-SUN": "0 0 * * 0,6",
		" @Daily ": "0 0 * * *", "@midnight": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *", "@annually": "0 0 1 1 *",
		"*/60 */24 * * *": "0 0 * * *", "0 9–17 * * MON–FRI": "0 9-17 * * 1-5", "00 09 * * *": "0 9 * * *", "0 22-1 * * *": "0 0,1,22,23 * * *",
	} {
		want := timetable.Coming(cronIn(plain, ""), after, 10)
		for i, got := range timetable.Coming(cronIn(typed, ""), after, 10) {
			if !got.Equal(want[i]) {
				t.Errorf("%q: tick %d is %v, want %v", typed, i, got, want[i])
			}
		}
	}
}

func TestBadCronIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "0 fields", "* * * *": "4 fields", "0 * * * * *": "6 fields", "daily": "@daily", "*/0 * * * *": "step",
		"61 * * * *": `minute cannot be "61" (want 0-59`, "0 9am * * *": `hour cannot be "9am"`, "0 0 0 * *": `day of month cannot be "0"`,
		"0 0 1 13 *": `the month cannot be "13"`, "0 0 * * 8": `day of week cannot be "8"`, "0 0 * * FUN": `"fun" (want 0-7 or SUN-SAT`,
		"0 0 30 2 *": "never fires", "0 0 31 4,6 *": "never fires", "@reboot": "@hourly", "@every 1h": "'every'", "*/90 * * * *": "'every'",
		"TZ=UTC": "'timeZone'", "CRON_TZ=Asia/Tokyo 0 9 * * *": "'timeZone'", ", * * * *": "fields", "0 0 * * ,": "fields",
	} {
		if _, err := timetable.ParseCron(text, time.UTC); err == nil || !strings.Contains(err.Error(), `"`+text+`"`) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error that names it and %s", text, err, want)
		}
	}
}

func TestZones(t *testing.T) {
	for _, name := range []string{"UTC", "Europe/Paris", "America/Argentina/Buenos_Aires", "America/Port-au-Prince", "Europe/Isle_of_Man", "US/Eastern", "Etc/GMT+5", "CET"} {
		for _, typed := range []string{name, strings.ToLower(name), " " + strings.ToUpper(strings.ReplaceAll(name, "_", " ")) + "\r\n"} {
			if zone, err := timetable.Zone(typed); err != nil || !strings.EqualFold(zone.String(), name) {
				t.Errorf("%q: got %v, %v", typed, zone, err)
			}
		}
	}
	for _, name := range []string{"Local", "local", "localtime", "posix/UTC", "Mars/Olympus", "Europe", "+02:00", "../UTC"} {
		if _, err := timetable.Zone(name); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%q: got %v, want an error that names it", name, err)
		}
	}
}

func TestIntervalKeepsToItsOrigin(t *testing.T) {
	origin := time.Date(2027, 1, 1, 0, 0, 0, 7e6, time.UTC)
	table := timetable.Interval{Origin: origin, Length: must(timetable.ParseEvery("90m"))}
	for after, want := range map[time.Time]time.Time{
		{}: origin.Add(90 * time.Minute), origin: origin.Add(90 * time.Minute), origin.Add(90*time.Minute - 1): origin.Add(90 * time.Minute),
		origin.Add(90 * time.Minute): origin.Add(3 * time.Hour), origin.AddDate(1000, 0, 0).Add(-time.Minute): origin.AddDate(1000, 0, 0),
		time.Date(9999, 12, 31, 23, 0, 0, 0, time.UTC): {},
	} {
		if got := table.Next(after); !got.Equal(want) {
			t.Errorf("after %v: got %v, want %v", after, got, want)
		}
	}
	if _, err := timetable.ParseEvery("999ms"); err == nil || !strings.Contains(err.Error(), "999ms") {
		t.Errorf("got %v, want an error that names it", err)
	}
}

// counted counts the steps of a search.
type counted struct {
	timetable.Timetable
	steps int
}

func (c *counted) Next(after time.Time) time.Time {
	c.steps++
	return c.Timetable.Next(after)
}

func TestLatestTickOfYearsIsFoundInFewSteps(t *testing.T) {
	after, random := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC), rand.New(rand.NewPCG(1, 2))
	for _, table := range []timetable.Timetable{
		timetable.Interval{Origin: after, Length: time.Second}, cronIn("* * * * *", "Europe/Paris"), cronIn("* * * 1 *", ""), cronIn("0 0 29 2 *", "Europe/Paris"),
	} {
		for range 50 {
			search, upTo := &counted{Timetable: table}, after.Add(time.Duration(random.Int64N(int64(3*365*24*time.Hour))))
			got := timetable.Latest(search, after, upTo)
			if got.IsZero() != table.Next(after).After(upTo) || search.steps > 150 {
				t.Fatalf("up to %v: got %v in %d steps", upTo, got, search.steps)
			}
			if !got.IsZero() && (got.After(upTo) || !table.Next(got).After(upTo) || !table.Next(got.Add(-time.Millisecond)).Equal(got)) {
				t.Fatalf("up to %v: %v is not the last tick", upTo, got)
			}
		}
	}
}

// A machine's own zone files would hide that the binary has none.
func TestZonesAreEmbedded(t *testing.T) {
	if own, err := build.ImportDir(".", 0); err != nil || !slices.Contains(own.Imports, "time/tzdata") {
		t.Errorf("it imports %v (%v)", own.Imports, err)
	}
}
