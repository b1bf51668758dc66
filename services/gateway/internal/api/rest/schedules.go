package rest

import (
	"encoding/json"
	"net/http"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

// misleading are the unknown fields that cannot be ignored: the schedule would run at other times than were meant.
var misleading = map[string]string{
	"startAt":   "create it with 'paused' and resume it then, or give 'startAt' to a single start",
	"time_zone": "write 'timeZone'", "tz": "write 'timeZone'", "catch_up": "write 'catchUp'", "pause": "write 'paused'",
}

func readSchedule[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	body, err := web.ReadText(w, r)
	if err != nil {
		return value, err
	}
	fields, _ := web.DecodeJSON[map[string]json.RawMessage](w, body) // What is no object is refused below.
	for name, fix := range misleading {
		if given := string(fields[name]); given != "" && given != "null" && given != `""` {
			return value, refusal.Invalid("a schedule has no '%s': %s", name, fix)
		}
	}
	if effort := ""; json.Unmarshal(fields["effort"], &effort) == nil && directory.IgnoresEffort(effort) {
		web.Ignore(w, "effort")
	}
	return web.DecodeJSON[T](w, body)
}

func (s surface) createSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	request, err := readSchedule[api.ScheduleRequest](w, r)
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Create(r.Context(), caller, r.PathValue("agent"), request, r.Header.Get("Idempotency-Key"))
}

func (s surface) listSchedules(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.ScheduleList, error) {
	return s.schedules.List(r.Context(), caller, r.PathValue("agent"))
}

func (s surface) getSchedule(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	after, err := timeIn(r.URL.Query(), "after")
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Get(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule"), after)
}

func (s surface) changeSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	change, err := readSchedule[api.ScheduleChange](w, r)
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Change(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule"), change)
}

func (s surface) deleteSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	return web.NoContent(w, s.schedules.Delete(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule")))
}
