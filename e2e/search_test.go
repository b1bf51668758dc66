package e2e

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// searchProgram fails or hangs if its input says so.
const searchProgram = `programs: {triage: {command: [sh, -c, 'case $(cat) in *fail*) echo no such printer >&2; exit 3;; *hang*) exec sleep 600;; esac; echo done'], orgs: all}}`

func searchTitles(c *harness.Client, query string) (titles []string) {
	c.T.Helper()
	for _, mission := range harness.Decode[api.MissionList](c.Do(http.MethodGet, "/v1/missions?"+query, ""), http.StatusOK).Missions {
		titles = append(titles, mission.Title)
	}
	return titles
}

func TestFiltersAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, searchProgram).Client
	agent := c.CreateAgent("Triage", "--program", "triage")
	start := func(agent, body string) api.Mission {
		return c.Finish(harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), body), http.StatusAccepted))
	}
	first := start(agent, `{"input": "fail", "metadata": {"ticket": 4711, "vip": true, "a.b c": "x&y=é"}}`)
	second := start(c.Echo(), `{"input": "echo", "metadata": {"ticket": "4712"}}`)
	if !maps.Equal(first.Metadata, api.Metadata{"ticket": "4711", "vip": "true", "a.b c": "x&y=é"}) {
		t.Errorf("the metadata is %v", first.Metadata)
	}
	between := second.CreatedAt.In(time.FixedZone("", 2*3600)).Format(time.RFC3339Nano)
	for query, want := range map[string]string{
		"":                                       "echo fail",
		"metadata.ticket=4711&metadata.vip=true": "fail",
		"metadata.a.b+c=x%26y%3D%C3%A9":          "fail",
		"metadata.ticket=":                       "",
		"status=FAILED&status=canceled":          "fail",
		"createdBefore=" + between:               "fail",
		"agent=" + c.Echo():                      "echo",
	} {
		if got := strings.Join(searchTitles(c, query), " "); got != want {
			t.Errorf("?%s found %q, want %q", query, got, want)
		}
	}
	replies(t, c.Do(http.MethodGet, harness.Missions(agent)+"?metadata.ticket=4712", ""), http.StatusOK, `{"missions":[]}`)
	for query, want := range map[string]string{
		"createdAfter=2027-01-01": "'createdAfter'", "metadata.a=1&metadata.a=2": "given twice", "metadata.a=1;status=failed": "invalid query",
	} {
		replies(t, c.Do(http.MethodGet, "/v1/missions?"+query, ""), http.StatusBadRequest, want)
	}
	replies(t, c.Do(http.MethodPost, harness.Missions(agent), `{"input": "go", "metadata": {"tags": ["a"]}}`), http.StatusBadRequest, "must be a text")
}

func TestTheCommandLineActsOnWhatAFilterMatches(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, searchProgram).Client
	c.CreateAgent("Triage", "--program", "triage", "--when-busy", "queue")
	start := func(input, batch string) api.Mission {
		return harness.Command[api.Mission](c, "mission", "start", "--agent", "triage", "--metadata", "batch="+batch, input)
	}
	kept, failed := c.Finish(start("fine", "other")), c.Finish(start("fail \x1b[2J", "a,b"))
	hanging := start("hang", "a,b")
	start("hang too", "a,b")
	start("hang as well", "a,b")

	listed := c.CLI("mission", "list", "--status", "failed", "--since", "12h").Stdout
	if !regexp.MustCompile(failed.ID+` +failed +Triage .* [\d.]+m?s +fail \[2J +batch=a,b +.*status 3`).MatchString(listed) || strings.Count(listed, "\n") != 2 {
		t.Errorf("last night's failures:\n%s", listed)
	}
	prints(c, kept.ID, "mission", "list", "-q", "FINE", "--until", time.Now().AddDate(0, 0, 2).Format(time.DateOnly), "--all")
	prints(c, "metadata batch=other", "mission", "get", kept.ID)
	prints(c, "fine assistant", "mission", "history", kept.ID)

	filter := []string{"--metadata", "batch=a,b"}
	for want, args := range map[string][]string{
		"3 missions to cancel": append([]string{"cancel"}, filter...), "cannot be empty": {"delete", "--yes", "--status", ""},
		"or filters": {"delete", "--yes"}, "goes with no filter": append([]string{"delete", kept.ID}, filter...),
	} {
		complains(c, want, append([]string{"mission"}, args...)...)
	}
	if got := harness.Command[map[string]int](c, append([]string{"mission", "delete", "--dry-run"}, filter...)...); got["matched"] != 4 || got["skipped"] != 1 || got["done"] != 0 {
		t.Errorf("a dry run gave %v", got)
	}
	if c.Get(hanging).Status != api.Running {
		t.Error("a command that was not confirmed has canceled the mission")
	}
	if got := harness.Run(t, c.Variables(), "yes\r\n", append([]string{"mission", "cancel"}, filter...)...); got.Code != 0 || got.Stdout != "Canceled 3 missions\n" {
		t.Errorf("cancel: %+v", got)
	}
	prints(c, "Deleted 4 missions", append([]string{"mission", "delete", "--yes"}, filter...)...)
	if left := searchTitles(c, ""); !slices.Equal(left, []string{"fine"}) {
		t.Errorf("%q are left", left)
	}
}
