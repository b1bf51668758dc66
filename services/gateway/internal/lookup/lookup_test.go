package lookup_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/budget"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

var large = strings.Repeat("x", 2*budget.Free)

func rowsOf(t *testing.T, r *rig.Rig, agent rig.Agent, missionIDs ...string) (rows []index.Mission) {
	for _, id := range missionIDs {
		rows = append(rows, rig.Must(r.Reader().FreshRow(t.Context(), agent.Agent, id)))
	}
	return rows
}

func TestAMissionIsFoundOnlyThroughItsOwnAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, read, agent, other := t.Context(), r.Reader(), r.NewAgent(), r.NewAgent()
	id := agent.Run("go")
	_, row, err := read.Find(ctx, r.Owner, agent.ID, id)
	if row.Status != api.Completed || err != nil {
		t.Fatalf("got %+v, %v", row, err)
	}
	_, _, err = read.Find(ctx, r.Stranger(), agent.ID, id)
	rig.Refused(t, "a stranger", err, http.StatusNotFound)
	_, _, err = read.Find(ctx, r.Owner, other.ID, id)
	rig.Refused(t, "its id under another agent", err, http.StatusNotFound)
	_, err = read.At(ctx, other.Agent, row.Latest())
	rig.Refused(t, "its position under another agent", err, http.StatusNotFound)
}

func TestOnlyALargeEventThatIsReadWholeIsBorrowedFor(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	read, agent := r.Reader(), r.NewAgent()
	rows := rowsOf(t, r, agent, agent.Run(large), agent.Run("small"))
	ctx, account := budget.New().Open(t.Context(), agent.Org)
	defer account.Close()
	if outline := rig.Must(read.Outline(ctx, agent.Agent, rows[0].Latest())); outline.GetEnded().GetResult() == large || account.InDebt() {
		t.Error("an outline was read whole, or borrowed for")
	}
	if whole := rig.Must(read.At(ctx, agent.Agent, rows[0].Latest())); whole.Event.GetEnded().GetResult() != large || !account.InDebt() {
		t.Error("a large event was not read whole, or not borrowed for")
	}
	if rig.Must(read.At(ctx, agent.Agent, rows[1].Latest())); account.InDebt() {
		t.Error("the loan outlasted the next read")
	}
}

func TestAScanHoldsNothingWhenItGivesALargeMessage(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, heavy := r.NewAgent(), strings.Repeat("x", budget.Free/3)
	turn := agent.Begin(rig.Input("go"))
	turn.Say(heavy, heavy, large, "last")
	turn.Complete("done")
	ctx, account := budget.New().Open(t.Context(), agent.Org)
	defer account.Close()
	var got []string
	for message, err := range r.Reader().Scan(ctx, r.Log.Agent(agent.Agent).In(turn.Command.GetLane()), turn.Lease.Start, rowsOf(t, r, agent, turn.ID)[0].Latest()) {
		switch rig.Check(err); {
		case account.InDebt():
			got = append(got, "on loan")
		case lookup.IsLarge(message):
			got = append(got, "large")
		default:
			got = append(got, "free")
		}
	}
	if want := []string{"free", "free", "on loan", "large", "free", "free"}; !slices.Equal(got, want) {
		t.Errorf("from the claim to the ending, got %q, want %q", got, want)
	}
}
