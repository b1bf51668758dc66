package spending_test

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/spending"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestATrendHasTheCostsOfTheReportByStepAgentAndModel(t *testing.T) {
	t.Parallel()
	r, ctx, now := rig.New(t), t.Context(), time.Now()
	shared, member := r.Team()
	hidden, week := r.NewAgent(), rig.Must(spending.Days(now.AddDate(0, 0, -6), now))
	turn := shared.Begin(rig.In("ann", "work"))
	turn.PayFor("large", "8", now.Add(-7*24*time.Hour))
	turn.PayFor("large", "0.1", now.Add(-3*24*time.Hour))
	turn.PayFor("large", "0.2", now.Add(-24*time.Hour))
	turn.PayFor("small", "1", now.Add(-23*time.Hour))
	turn.PayFor("free", "", now)
	turn.Complete("done")
	run(hidden, "", "4")
	rig.Check(r.Missions.Delete(ctx, r.Owner, shared.ID, turn.ID))
	rig.Check(r.Spending.CloseDays(ctx, now.AddDate(0, 0, -1)))

	for name, gateway := range map[string]*rig.Rig{"followed": r, "rebuilt": r.Another()} {
		for caller, want := range map[directory.Caller]string{r.Owner: "free 0, large 0.3, small 5, ", member: "free 0, large 0.3, small 1, "} {
			trend, models := rig.Must(gateway.Spending.Trend(ctx, caller, nil, week)), ""
			for _, model := range slices.Sorted(maps.Keys(trend.Models)) {
				models += fmt.Sprintf("%s %v, ", model[len("local/"):], trend.Models[model].Dollars)
			}
			expect(t, name, models, want)
			report := rig.Must(gateway.Spending.Usage(ctx, caller, spending.Query{From: week.From, To: now}))
			expect(t, name+", in all", fmt.Sprint(trend.Total.Dollars, trend.Total.OutputTokens, trend.Total.UnpricedTokens),
				fmt.Sprint(report.Total.Cost, report.Total.Usage.OutputTokens, report.Total.UnpricedTokens))
			expect(t, name+", three days ago and one agent's", fmt.Sprint(trend.Steps[3].Dollars, trend.Agents[shared.ID].Dollars), "0.1 1.3")
		}
		hours := rig.Must(gateway.Spending.Trend(ctx, r.Owner, []string{shared.ID}, spending.LastHours(now)))
		expect(t, name+", by the hour", fmt.Sprint(hours.Total.Dollars, hours.Steps[0].Dollars, hours.Steps[23].Priced, hours.Steps[23].UnpricedTokens), "1 1 false 1")
	}
	_, err := r.Spending.Trend(ctx, member, []string{hidden.ID}, week)
	rig.Refused(t, "a hidden agent", err, http.StatusNotFound)
}

func TestOutcomesAreThoseOfTheMissionsThatExistOnAnyIndex(t *testing.T) {
	t.Parallel()
	r, ctx := rig.New(t), t.Context()
	agent := r.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"})
	first := agent.Begin(rig.Input("first"))
	queued := agent.Send(rig.Input("second"))
	first.Fail("no luck")
	agent.Claim(queued).Complete("done")
	deleted := agent.Begin(rig.Input("deleted"))
	deleted.Fail("no luck")
	period := spending.LastHours(time.Now())
	expect(t, "failures", fmt.Sprint(rig.Must(r.Spending.Trend(ctx, r.Owner, nil, period)).Total.Failed), "2")

	rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, deleted.ID))
	followed := rig.Must(r.Spending.Trend(ctx, r.Owner, nil, period))
	expect(t, "after a delete", fmt.Sprint(followed.Total.Failed, followed.Total.Completed), "1 1")
	if rebuilt := rig.Must(r.Another().Spending.Trend(ctx, r.Owner, nil, period)); !reflect.DeepEqual(rebuilt, followed) {
		t.Errorf("a new index has %+v, want %+v", rebuilt, followed)
	}
}
