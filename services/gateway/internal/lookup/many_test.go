package lookup_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestMissionsComeInOrderAcrossReadsAhead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	var want, got []string
	for i := range 20 {
		want = append(want, agent.Run("x"+strings.Repeat("x", i%3*budget.Free/8)))
	}
	for mission, err := range rig.Must(r.Reader().Missions(t.Context(), agent.Partition, rowsOf(t, r, agent, want...))) {
		got = append(got, rig.Must(mission, err).ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLargeResultsEndAPageEarly(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("go"))
	turn.Complete(strings.Repeat("x", 8<<20))
	rows := rowsOf(t, r, agent, agent.Run("before"), turn.ID, agent.Run("after"))
	if taken, err := r.Reader().Reserve(t.Context(), agent.Agent, rows); taken != 2 || err != nil {
		t.Errorf("took %d rows, %v", taken, err)
	}
}

func TestAFilterSeesWhatALargeEndingLeavesPending(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	ask := func(result string) string {
		turn := agent.Begin(rig.Input("go"))
		turn.Complete(result, rig.Approval("call"))
		return turn.ID
	}
	rows := rowsOf(t, r, agent, ask("small"), agent.Run(large), ask(large), agent.Run("small"))
	want := []string{rows[0].ID, rows[2].ID}
	var got []string
	waits := func(_ index.Mission, latest *eventsv1.Event) bool { return len(latest.GetEnded().GetPending()) > 0 }
	for _, row := range rig.Must(r.Reader().Filter(t.Context(), agent.Agent, rows, true, waits)) {
		got = append(got, row.ID)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
