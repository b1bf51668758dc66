package console

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/schedules"
)

// ruleOf names the zone for an interval too, since its next runs are given in it.
func ruleOf(request api.ScheduleRequest, timing schedules.Timing) string {
	zone := request.TimeZone
	if timing.Zone != nil {
		zone = timing.Zone.String()
	}
	if request.Every != "" {
		return cmp.Or(timing.Words, "Every "+request.Every) + " (times in " + zone + ")"
	}
	return cmp.Or(timing.Words, "Cron "+request.Cron) + ", " + zone
}

// runInWords says how far off a time is, and when it is in its own zone: "in 3 h, tomorrow at 09:00".
func runInWords(at, now time.Time) string {
	const day = 24 * time.Hour
	now = now.In(at.Location())
	date := func(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC) }
	days := int((date(at).Unix() - date(now).Unix()) / int64(day/time.Second))
	distance := "in " + counted(days, "day")
	switch left := at.Sub(now); {
	case left < time.Minute:
		distance = "in under a minute"
	case left.Round(time.Minute) < time.Hour:
		distance = fmt.Sprintf("in %d min", left.Round(time.Minute)/time.Minute)
	case left < 2*day && days < 2:
		distance = fmt.Sprintf("in %d h", left.Round(time.Hour)/time.Hour)
	}
	when := at.Format("Mon 2 Jan 2006")
	switch {
	case days < 2:
		when = []string{"today", "tomorrow"}[max(days, 0)]
	case days < 7:
		when = at.Format("Monday")
	case at.Year() == now.Year():
		when = at.Format("Mon 2 Jan")
	}
	return distance + ", " + when + " at " + strings.TrimSuffix(at.Format("15:04:05"), ":00")
}

// timingIn reads the fields that say when, and leaves those that the choice of "repeat" hides.
func timingIn(form url.Values) (api.ScheduleRequest, error) {
	request := api.ScheduleRequest{TimeZone: form.Get("zone")}
	dates := map[string]string{"day": "* * *", "weekday": "* * MON-FRI", "week": "* * " + form.Get("weekday"), "month": form.Get("date") + " * *"}
	at, valid := timeOfDay(form.Get("time"))
	switch repeat := form.Get("repeat"); {
	case repeat == "cron":
		if request.Cron = strings.TrimSpace(form.Get("cron")); request.Cron == "" {
			return request, refusal.Invalid("type a cron expression, such as 0 9 * * MON-FRI")
		}
	case repeat == "interval":
		if request.Every = strings.TrimSpace(form.Get("every")); request.Every == "" {
			return request, refusal.Invalid("type an interval, such as 90m or 1d12h")
		}
	case dates[repeat] == "":
		return request, refusal.Invalid("choose how often it runs")
	case !valid:
		return request, refusal.Invalid("type a time of day, such as 09:00, 17:30 or 5:30 pm")
	default:
		request.Cron = fmt.Sprintf("%d %d %s", at.Minute(), at.Hour(), dates[repeat])
	}
	return request, nil
}

// timeOfDay reads one as people type it.
func timeOfDay(typed string) (time.Time, bool) {
	typed = strings.ToLower(strings.Join(strings.Fields(typed), ""))
	for _, layout := range []string{"15:04", "15.04", "15", "3:04pm", "3.04pm", "3pm"} {
		if at, err := time.Parse(layout, typed); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
