package console

import (
	"net/url"
	"testing"
	"time"
)

func TestARunIsToldByItsZonesCalendar(t *testing.T) {
	t.Parallel()
	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 3, 26, 22, 30, 0, 0, time.UTC) // 23:30 on the Friday before the clocks change.
	for at, want := range map[string]string{
		"2027-03-26 23:30:20": "in under a minute, today at 23:30:20",
		"2027-03-27 00:00:00": "in 30 min, tomorrow at 00:00",
		"2027-03-27 00:29:50": "in 1 h, tomorrow at 00:29:50",
		"2027-03-27 09:00:00": "in 10 h, tomorrow at 09:00",
		"2027-03-29 00:15:00": "in 3 days, Monday at 00:15",
		"2027-04-02 09:00:00": "in 7 days, Fri 2 Apr at 09:00",
		"2028-02-29 09:00:00": "in 340 days, Tue 29 Feb 2028 at 09:00",
	} {
		tick, _ := time.ParseInLocation(time.DateTime, at, paris)
		if got := runInWords(tick, now); got != want {
			t.Errorf("%s is %q, want %q", at, got, want)
		}
	}
}

func TestATimeOfDayIsReadAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"09:00": "0 9 * * *", " 9:05 ": "5 9 * * *", "17": "0 17 * * *", "17.30": "30 17 * * *", "5:30 PM": "30 17 * * *", "12am": "0 0 * * *",
		"": "", "24:00": "", "9:5": "", "17pm": "", "noon": "",
	} {
		request, err := timingIn(url.Values{"repeat": {"day"}, "time": {typed}})
		if request.Cron != want || (err != nil) != (want == "") {
			t.Errorf("%q gives %q and %v, want %q", typed, request.Cron, err, want)
		}
	}
}
