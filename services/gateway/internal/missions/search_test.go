package missions_test

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// searched gives the titles on all pages, which hold two each.
func searched(t *testing.T, r *rig.Rig, caller directory.Caller, query missions.Query) string {
	var titles []string
	for query.Limit = 2; ; {
		page := rig.Must(r.Missions.Search(t.Context(), caller, query))
		for mission, err := range page.Missions {
			titles = append(titles, strings.Fields(rig.Must(mission, err).Title)[0])
		}
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			return strings.Join(titles, " ")
		}
	}
}

func about(scope, text string, metadata api.Metadata) missions.Request {
	request := rig.In(scope, text)
	request.Metadata = metadata
	return request
}

func TestEachFilterAloneAndWithOthers(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	one, member := r.Team()
	two := r.NewAgent()
	a := one.Begin(about("ann", "a Printer jams", api.Metadata{"ticket": "7", "team": "ops"}))
	a.Complete("done")
	b := two.Begin(about("", "b printer on fire", api.Metadata{"ticket": "8", "team": "ops"}))
	b.End(events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "no"})
	for time.Now().UnixMilli() == b.Mission.CreatedAt.UnixMilli() {
		runtime.Gosched()
	}
	c := one.Begin(about("", "c printers\n"+strings.Repeat("large ", 60_000), api.Metadata{"ticket": "", "te": "amops"}))
	c.Complete(strings.Repeat("large ", 60_000))
	d := two.Begin(about("ann", "d VPN", api.Metadata{"team": "ops"}))
	d.Complete("may I?", rig.Approval("call"))
	e := one.Begin(rig.Input("e asks for help"))
	e.Suspend(&eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{{CallId: "1", Agent: two.ID, Id: strings.Repeat("f", 32), Input: "f helps"}}})
	one.AwaitChildren(e)
	rig.Check(r.Missions.Tick(t.Context(), two.Agent, missions.Tick{
		ScheduleID: "daily", At: time.Now(), Creator: r.Owner, Request: api.StartRequest{Input: "g by the clock"}, Stands: func() bool { return true },
	}))
	ops := api.Metadata{"team": "ops"}

	for _, gateway := range []*rig.Rig{r, r.Another()} {
		for _, test := range []struct {
			query missions.Query
			want  string
		}{
			{missions.Query{}, "g f e d c b a"},
			{missions.Query{Agent: one.ID}, "e c a"},
			{missions.Query{Agent: strings.ToUpper(two.ID) + ", " + one.ID, Status: "Failed,completed, waiting"}, "d c b a"},
			{missions.Query{Status: api.Waiting}, "d"},
			{missions.Query{Scope: "ann"}, "d a"},
			{missions.Query{Metadata: ops}, "d b a"},
			{missions.Query{Metadata: api.Metadata{"team": "ops", "ticket": "7"}}, "a"},
			{missions.Query{Metadata: api.Metadata{"ticket": ""}}, "c"},
			{missions.Query{Metadata: api.Metadata{"team": "Ops"}}, ""},
			{missions.Query{Metadata: ops, Status: api.Failed}, "b"},
			{missions.Query{Metadata: ops, Scope: "ann", Words: "vpn"}, "d"},
			{missions.Query{Words: "PRINTER"}, "b a"},
			{missions.Query{Words: "fire, printer"}, "b"},
			{missions.Query{Words: "printers"}, "c"},
			{missions.Query{CreatedAfter: b.Mission.CreatedAt.Truncate(time.Millisecond)}, "g f e d c"},
			{missions.Query{CreatedBefore: c.Mission.CreatedAt.Truncate(time.Millisecond)}, "b a"},
			{missions.Query{Parent: e.ID}, "f"},
			{missions.Query{ScheduleID: "daily"}, "g"},
		} {
			if got := searched(t, gateway, r.Owner, test.query); got != test.want {
				t.Errorf("%+v found %q, want %q", test.query, got, test.want)
			}
		}
	}
	if got := searched(t, r, member, missions.Query{Metadata: ops}); got != "a" {
		t.Errorf("a member found %q", got)
	}
	browser := member
	browser.Grant = directory.Grant{AgentID: one.ID, Scope: "ann", ExpiresAt: time.Now().Add(time.Hour)}
	if got := searched(t, r, browser, missions.Query{}); got != "a" {
		t.Errorf("a scoped token found %q", got)
	}
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, one.ID, a.ID))
	if got := searched(t, r, r.Owner, missions.Query{Metadata: ops}); got != "d b" {
		t.Errorf("after a delete, found %q", got)
	}
}

func TestAFilterThatCannotMatchAsMeantIsRefused(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, query := range []missions.Query{{Words: "?"}, {Parent: "7"}, {Status: "failed,gone"}, {Metadata: api.Metadata{"": "7"}}, {Cursor: "7"}} {
		_, err := r.Missions.Search(t.Context(), r.Owner, query)
		rig.Refused(t, fmt.Sprintf("%+v", query), err, http.StatusBadRequest)
	}
}

func TestMetadataHasLimitsAndLastsThroughTurns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, most := r.NewAgent(), api.Metadata{}
	for i := range api.MaxMetadataKeys {
		most[fmt.Sprintf("%064d", i)] = strings.Repeat("é", 256)
	}
	first := agent.Begin(about("", "go", most))
	first.Complete("done")
	second := agent.Begin(rig.Message(first.ID, "again"))
	if second.Complete("done"); !maps.Equal(second.Command.GetMission().GetMetadata(), most) || !maps.Equal(agent.Get(first.ID).Metadata, most) {
		t.Errorf("the mission has %v", agent.Get(first.ID).Metadata)
	}
	most["more"] = ""
	for _, metadata := range []api.Metadata{most, {"a": strings.Repeat("x", 513)}, {strings.Repeat("k", 65): ""}, {"a\n": ""}, {"a": "\xff"}} {
		_, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, about("", "go", metadata))
		rig.Refused(t, fmt.Sprintf("%.40v", metadata), err, http.StatusBadRequest)
	}
}
