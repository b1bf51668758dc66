package missions_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func listed(t *testing.T, r *rig.Rig, agent rig.Agent, query missions.Query) (found []string, next string) {
	page := rig.Must(r.Missions.List(t.Context(), r.Owner, agent.ID, query))
	for mission, err := range page.Missions {
		found = append(found, rig.Must(mission, err).ID)
	}
	return found, page.NextCursor
}

func TestPagesHoldEachMissionOnceWhileMoreArrive(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	var want, got []string
	for range 4 {
		want = slices.Insert(want, 0, agent.Run("go"))
	}
	first, cursor := listed(t, r, agent, missions.Query{Limit: 2})
	agent.Begin(rig.Message(want[3], "again")).Complete("done")
	running := agent.Begin(rig.Input("newer"))
	second, end := listed(t, r.Another(), agent, missions.Query{Limit: 2, Cursor: cursor})
	if got = slices.Concat(first, second); !slices.Equal(got, want) || end != "" {
		t.Errorf("got %v and the cursor %q, want %v", got, end, want)
	}
	if got, _ = listed(t, r, agent, missions.Query{Status: api.Running}); !slices.Equal(got, []string{running.ID}) {
		t.Errorf("the running ones are %v", got)
	}

	_, err := r.Missions.List(t.Context(), r.Owner, r.NewAgent().ID, missions.Query{Cursor: cursor})
	rig.Refused(t, "another agent's cursor", err, http.StatusBadRequest)
	_, err = r.Missions.List(t.Context(), r.Owner, agent.ID, missions.Query{Status: "asleep"})
	rig.Refused(t, "an unknown status", err, http.StatusBadRequest)
}

func TestRecentOrdersByLastChange(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	oldest, middle, newest := agent.Run("1"), agent.Run("2"), agent.Run("3")
	revived := agent.Begin(rig.Message(oldest, "again"))
	revived.Complete("may I?", rig.Approval("call"))

	two, all := missions.Query{Limit: 2}, missions.Query{Limit: 10}
	cursor := rig.Must(r.Missions.Recent(t.Context(), r.Owner, agent.ID, missions.RecentQuery{Query: two})).NextCursor
	for name, test := range map[string]struct {
		query missions.RecentQuery
		want  []string
		total int
	}{
		"first page":   {missions.RecentQuery{Query: two}, []string{oldest, newest}, 3},
		"second page":  {missions.RecentQuery{Query: missions.Query{Limit: 2, Cursor: cursor}}, []string{middle}, 3},
		"waiting":      {missions.RecentQuery{Query: all, Waiting: new(true)}, []string{oldest}, 1},
		"not waiting":  {missions.RecentQuery{Query: all, Waiting: new(false)}, []string{newest, middle}, 2},
		"conversation": {missions.RecentQuery{Query: all, ConversationID: revived.Mission.ConversationID}, []string{oldest}, 1},
		"not yet":      {missions.RecentQuery{Query: all, ChangedSince: time.Now().Add(time.Hour)}, nil, 0},
	} {
		page := rig.Must(r.Missions.Recent(t.Context(), r.Owner, agent.ID, test.query))
		var got []string
		for _, mission := range page.Missions {
			got = append(got, mission.ID)
		}
		if !slices.Equal(got, test.want) || page.Total != test.total {
			t.Errorf("%s: got %v of %d, want %v of %d", name, got, page.Total, test.want, test.total)
		}
	}
}

func TestARecentPageStaysBorrowedForUntilItIsSent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	agent.Run("small, and read last")
	agent.Begin(rig.Input("large")).Complete(strings.Repeat("x", 2*budget.Free))
	ctx, account := budget.New().Open(t.Context(), agent.Org)
	defer account.Close()
	page := rig.Must(r.Missions.Recent(ctx, r.Owner, agent.ID, missions.RecentQuery{Query: missions.Query{Limit: 2}}))
	if len(page.Missions) != 2 || !account.InDebt() {
		t.Errorf("got %d missions, with a loan: %t", len(page.Missions), account.InDebt())
	}
}

func TestLocateFindsOnlyWhatTheCallerMaySee(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shared, member := r.Team()
	seen, hidden := shared.Run("go"), r.NewAgent().Run("go")
	if got, err := r.Missions.Locate(t.Context(), member, seen); got != shared.ID || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, id := range []string{hidden, ids.New(ids.Long), seen[:8]} {
		if _, err := r.Missions.Locate(t.Context(), member, id); !errors.Is(err, refusal.ErrMissionNotFound) {
			t.Errorf("%s got %v", id, err)
		}
	}
}
