package rest

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/web"
)

func (s surface) createSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	request, err := web.ReadJSON[api.ScheduleRequest](w, r)
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Create(r.Context(), caller, r.PathValue("agent"), request, r.Header.Get("Idempotency-Key"))
}

func (s surface) listSchedules(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.ScheduleList, error) {
	return s.schedules.List(r.Context(), caller, r.PathValue("agent"))
}

// lostPlus finds the space that a query makes of an offset's unescaped plus sign.
var lostPlus = regexp.MustCompile(`(:\d\d[.,\d]*) +(\d\d(:?\d\d)?)$`)

func (s surface) getSchedule(_ http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	after, err := timeOf("after", lostPlus.ReplaceAllString(strings.TrimSpace(r.URL.Query().Get("after")), "$1+$2"))
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Get(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule"), after)
}

func (s surface) changeSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) (api.Schedule, error) {
	change, err := web.ReadJSON[api.ScheduleChange](w, r)
	if err != nil {
		return api.Schedule{}, err
	}
	return s.schedules.Change(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule"), change)
}

func (s surface) deleteSchedule(w http.ResponseWriter, r *http.Request, caller directory.Caller) error {
	return web.NoContent(w, s.schedules.Delete(r.Context(), caller, r.PathValue("agent"), r.PathValue("schedule")))
}
