package gateway

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/houston/houston/pkg/api"
)

const (
	schedulesPath = "/v1/agents/{agent}/schedules"
	schedulePath  = schedulesPath + "/{schedule}"
)

var _ = addRows(
	row{route: "POST " + schedulesPath, body: `{"cron": "@yearly", "input": "go"}`, keys: true, may: seers, ok: `201 "next":["`, hidden: noAgent},
	row{route: "GET " + schedulesPath, keys: true, may: seers, ok: `200 {"schedules":[]}`, hidden: noAgent},
	row{route: "GET " + schedulePath, prepare: (*scene).addSchedule, keys: true, may: seers, ok: "200 {schedule}", hidden: noAgent},
	row{route: "PATCH " + schedulePath, body: `{"paused": true}`, prepare: (*scene).addSchedule, keys: true, may: managers, ok: `200 "paused":true`, refused: "403 creator", hidden: noAgent},
	row{route: "DELETE " + schedulePath, prepare: (*scene).addSchedule, keys: true, may: managers, ok: "204", refused: "403 creator", hidden: noAgent},
)

// addSchedule gives the scene's agent a schedule of the owner's.
func (s *scene) addSchedule() {
	s.schedule = must(s.schedules.Create(s.t.Context(), s.manager, s.agent, api.ScheduleRequest{Cron: "@yearly", Input: "go"}, "")).ID
}

func TestAScheduleIsPreviewedAfterATime(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	path := "…/schedules/" + must(s.client.CreateSchedule(t.Context(), s.ID, api.ScheduleRequest{Cron: "@hourly", Input: "go"}, "")).ID
	const next = `200 "next":["2090-01-01T09:00:00.000Z",`
	for after, want := range map[string]string{
		"2090-01-01T08:00:00Z": next, "2090-01-01T10:00:00%2B02:00": next, "2090-01-01T10:00:00.000+02:00": next, "2090-01-01+10:00+0200": next,
		"2090-01-01T03:00-05:00": next, "2090-01-01+08:00": "400 invalid 'after'", "soon": "400 invalid 'after'",
	} {
		s.ask("GET "+path+"?after="+after, "").require(t, after, want)
	}
	if got := s.ask("PUT "+path, "{}"); got.header.Get("Allow") != "GET, PATCH, DELETE" {
		t.Errorf("a PUT got %v", got)
	}
}

func TestAMistypedScheduleIsToldTheFix(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	path := "…/schedules/" + must(s.client.CreateSchedule(t.Context(), s.ID, api.ScheduleRequest{Cron: "@yearly", Input: "go"}, "")).ID
	for field, want := range map[string]string{
		`"startAt": "2090-01-01T00:00:00Z"`: "400 a schedule has no 'startAt'", `"time_zone": "Asia/Tokyo"`: "400 write 'timeZone'",
		`"pause": true`: "400 write 'paused'", `"every": 90`: "400 'every' cannot be of type number (want a string", `"paused": "true"`: "400 want true or false",
	} {
		body := `{"cron": "@yearly", "input": "go", ` + field + "}"
		s.ask("POST …/schedules", body).require(t, body, want)
		s.ask("PATCH "+path, body).require(t, body, want)
	}
	s.ask("POST …/schedules", `{"cron": "@yearly", "input": "go", "startAt": null, "tz": "", "note": 1}`).require(t, "harmless fields", `201 "timeZone":"UTC"`)
}

func TestAPageOfAnotherOriginMayPatch(t *testing.T) {
	const origin = "https://app.example"
	preflight, reply := httptest.NewRequestWithContext(t.Context(), http.MethodOptions, "/", nil), httptest.NewRecorder()
	preflight.Header = http.Header{"Origin": {origin}, "Access-Control-Request-Method": {http.MethodPatch}}
	allowOrigins([]string{origin}, http.NotFoundHandler()).ServeHTTP(reply, preflight)
	if reply.Header().Get("Access-Control-Allow-Methods") != http.MethodPatch {
		t.Errorf("got %v", reply.Header())
	}
}
