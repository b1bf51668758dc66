package spending_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/spend"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/spending"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// table has a line for each row, and one for the total.
func table(t *testing.T, r *rig.Rig, caller directory.Caller, query spending.Query) string {
	report := rig.Must(r.Spending.Usage(t.Context(), caller, query))
	var lines []string
	for _, row := range append(report.Rows, report.Total) {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %d missions %d tokens %d unpriced %v", row.Day, row.Scope, row.Key,
			row.Missions, row.Usage.OutputTokens, row.UnpricedTokens, row.Cost)), " "))
	}
	return strings.Join(lines, "; ")
}

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func run(agent rig.Agent, scope string, costs ...string) string {
	turn := agent.Begin(rig.In(scope, "work"))
	for _, cost := range costs {
		turn.Pay(cost, time.Now())
	}
	turn.Complete("done")
	return turn.ID
}

// until is patient, since a delete on three replicas writes megabytes to cut their Raft logs.
func until(t *testing.T, what string, holds func() bool) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	for !holds() {
		if !pace.Pause(ctx, 50*time.Millisecond) {
			t.Fatal("never saw " + what)
		}
	}
}

func stored(t *testing.T, r *rig.Rig, agent rig.Agent, subject string) (count uint64) {
	for _, messages := range rig.Must(r.Log.Partition(agent.Partition).Counts(t.Context(), subject)) {
		count += messages
	}
	return count
}

func TestUsageIsGroupedAndKeptToThoseWhoSeeTheAgent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	shared, member := r.Team()
	hidden, today := r.NewAgent(), books.Day(time.Now())
	run(shared, "ann", "0.1", "0.2")
	run(shared, "bob", "")
	run(shared, "")
	run(hidden, "ann", "5")

	expect(t, "by default", table(t, r, r.Owner, spending.Query{}), today+" 4 missions 4 tokens 1 unpriced 5.3; 4 missions 4 tokens 1 unpriced 5.3")
	expect(t, "a member's", table(t, r, member, spending.Query{By: []string{"scope"}}),
		"1 missions 0 tokens 0 unpriced <nil>; ann 1 missions 2 tokens 0 unpriced 0.3; bob 1 missions 1 tokens 1 unpriced <nil>; 3 missions 3 tokens 1 unpriced 0.3")
	expect(t, "one scope of one agent", table(t, r, r.Owner, spending.Query{By: []string{"key"}, Agents: []string{hidden.ID}, Scope: "ann"}),
		r.Owner.CredentialID+" 1 missions 1 tokens 0 unpriced 5; 1 missions 1 tokens 0 unpriced 5")
	expect(t, "another key", table(t, r, r.Owner, spending.Query{Key: member.CredentialID}), "0 missions 0 tokens 0 unpriced <nil>")
	expect(t, "until yesterday", table(t, r, r.Owner, spending.Query{To: time.Now().AddDate(0, 0, -1)}), "0 missions 0 tokens 0 unpriced <nil>")
	expect(t, "a stranger's", table(t, r, r.Stranger(), spending.Query{}), "0 missions 0 tokens 0 unpriced <nil>")

	_, err := r.Spending.Usage(t.Context(), member, spending.Query{Agents: []string{hidden.ID}})
	rig.Refused(t, "a hidden agent", err, http.StatusNotFound)
	_, err = r.Spending.Usage(t.Context(), r.ScopedTo(shared, "ann"), spending.Query{})
	rig.Refused(t, "a scoped token", err, http.StatusForbidden)
	_, err = r.Spending.Usage(t.Context(), member, spending.Query{By: []string{"colour"}})
	rig.Refused(t, "an unknown grouping", err, http.StatusBadRequest)
}

func TestNoErasureRefundsAnythingEvenOnANewIndex(t *testing.T) {
	t.Parallel()
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprintf("replicas=%d", replicas), func(t *testing.T) {
			t.Parallel()
			r, ctx := rig.On(t, natstest.Start(t, replicas)), t.Context()
			eraser := erase.New(r.Log, r.Index, r.Desk)
			var running sync.WaitGroup
			running.Go(func() { eraser.Run(ctx, r.Directory, 0) })
			t.Cleanup(running.Wait)
			agent, removed := r.NewAgent(), r.NewAgent()
			deleted := run(agent, "", "1")
			run(agent, "", "2")
			run(agent, "ann", "4")
			run(removed, "", "8")
			rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, deleted))
			rig.Check(r.Missions.DeleteScope(ctx, r.Owner, agent.ID, "ann"))
			run(agent, "", "16")
			rig.Check(r.Index.Sync(ctx, agent.Agent))
			rig.Must(r.Directory.RemoveAgent(ctx, r.Owner, removed.ID))
			until(t, "the removed agent's turn freed", func() bool { return stored(t, r, agent, removed.LaneSubject(1, "ended")) == 0 })
			rig.Check(eraser.Expire(ctx, time.Now().Add(time.Hour)))
			until(t, "every turn freed", func() bool { return stored(t, r, agent, agent.Subject("command")) == 0 })
			run(agent, "", "32")

			const want = "5 missions 5 tokens 0 unpriced 59; named-49915e0d7d4b402e3017d010bc1c0e83 1 missions 1 tokens 0 unpriced 4; 6 missions 6 tokens 0 unpriced 63"
			for name, gateway := range map[string]*rig.Rig{"followed": r, "rebuilt": r.Another()} {
				expect(t, name, table(t, gateway, r.Owner, spending.Query{By: []string{"scope"}}), want)
			}
		})
	}
}

func TestClosingADayFreesItsCallsAndChangesNoFigure(t *testing.T) {
	t.Parallel()
	r, ctx, now := rig.New(t), t.Context(), time.Now()
	agent, past := r.NewAgent(), now.AddDate(0, 0, -3)
	turn := agent.Begin(rig.In("ann", "work"))
	for range 20 {
		turn.Pay("0.1", past)
	}
	turn.Pay("7", now)
	want := table(t, r, r.Owner, spending.Query{})
	if !strings.HasPrefix(want, books.Day(past)+" 0 missions 20 tokens 0 unpriced 2; ") {
		t.Fatal(want)
	}
	var closing sync.WaitGroup
	for _, gateway := range []*rig.Rig{r, r.Another()} {
		closing.Go(func() { rig.Check(gateway.Spending.CloseDays(ctx, now.AddDate(0, 0, -1))) })
	}
	closing.Wait()
	rig.Check(r.Spending.CloseDays(ctx, now.AddDate(0, 0, -1)))
	if calls := stored(t, r, agent, books.Calls(agent.Agent, "*")); calls != 1 {
		t.Errorf("%d calls are stored, want only today's", calls)
	}
	for name, gateway := range map[string]*rig.Rig{"followed": r, "rebuilt": r.Another()} {
		expect(t, name, table(t, gateway, r.Owner, spending.Query{}), want)
	}

	// The runner's next call finds its subject's head gone.
	rig.Check(r.Spending.CloseDays(ctx, now.AddDate(0, 0, 1)))
	turn.Pay("1", now)
	for name, gateway := range map[string]*rig.Rig{"followed": r, "rebuilt": r.Another()} {
		expect(t, name, table(t, gateway, r.Owner, spending.Query{By: []string{"scope"}}), "ann 1 missions 22 tokens 0 unpriced 10; 1 missions 22 tokens 0 unpriced 10")
	}
}

func TestASpentBudgetRefusesStartsAndHoldsTheQueueUntilItIsRaised(t *testing.T) {
	t.Parallel()
	for _, level := range []string{api.LevelOrg, api.LevelAgent, api.LevelScope} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			r, ctx := rig.New(t), t.Context()
			agent, other, second := r.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"}), r.NewAgent(), r.Another()
			rig.Check(second.Spending.Answer(ctx))
			agent.SetBudget(level, 1)
			first := agent.Begin(rig.In("ann", "first"))
			queued := agent.Send(rig.In("ann", "queued"))
			ask := func() spend.Answer {
				return rig.Must(spend.Afford.Ask(ctx, second.Log.Conn, spend.Question{Partition: agent.Partition, Org: agent.Org, Agent: agent.ID, ScopeKey: first.Command.GetMission().GetScopeKey()}, time.Minute))
			}
			rig.Check(second.Directory.Confirm(ctx))
			first.Pay("5", time.Now().AddDate(0, -2, 0))
			if first.Pay("0.999999999999", time.Now()); !first.Command.GetBudgeted() || ask() != (spend.Answer{Bound: true}) {
				t.Errorf("just short of the budget, the command is budgeted: %t, and a runner hears %+v", first.Command.GetBudgeted(), ask())
			}
			if first.Pay("0.000000000001", time.Now()); !strings.HasPrefix(ask().Refusal, "budget exceeded") {
				t.Errorf("at the budget, a runner hears %+v", ask())
			}
			first.Complete("done")

			_, err := second.Missions.Start(ctx, r.Owner, agent.ID, rig.In("ann", "refused"))
			year, month, _ := time.Now().UTC().Date()
			if got := refusal.Of(err); got.Status != http.StatusTooManyRequests || got.Code != "budget_exceeded" || got.Budget.Level != level ||
				!got.ResetsAt.Equal(time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)) || got.RetryAfter <= 0 {
				t.Errorf("got %+v", got)
			}
			if _, err = r.Missions.Start(ctx, r.ScopedTo(agent, "ann"), agent.ID, rig.Input("refused")); refusal.Of(err).Code != "budget_exceeded" || refusal.Of(err).Budget != nil {
				t.Errorf("a browser got %+v", refusal.Of(err))
			}
			if _, err := r.Missions.Start(ctx, r.Owner, other.ID, rig.In("ann", "another agent's")); (err != nil) != (level == api.LevelOrg) {
				t.Errorf("another agent's start: %v", err)
			}
			if level == api.LevelScope {
				run(agent, "bob", "0.5")
			}
			// The refused starts' rounds would have dispatched it.
			if got := agent.Get(queued.Mission.ID); got.Status != api.Queued || got.Waiting == nil || got.Waiting.Kind != api.WaitBudget {
				t.Errorf("the queued mission is %s, and waits for %+v", got.Status, got.Waiting)
			}
			agent.SetBudget(level, 2)
			agent.Claim(queued)
		})
	}
}

func TestAChildCountsAgainstTheScopeThatItsRootNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	parent, helper, childID := r.NewAgent(), r.NewAgent(), ids.New(ids.Long)
	parent.SetBudget(api.LevelScope, 1)
	turn := parent.Begin(rig.In("ann", "delegate"))
	turn.Suspend(&eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{{CallId: "call", Agent: helper.ID, Id: childID, Input: "help"}}})
	parent.AwaitChildren(turn)
	child := helper.Resume(childID)
	if child.Pay("1", time.Now()); !child.Command.GetBudgeted() {
		t.Error("no budget binds the child")
	}
	_, err := r.Missions.Start(t.Context(), r.Owner, parent.ID, rig.When(api.Queue, rig.In("ann", "more")))
	rig.Refused(t, "the scope's next start", err, http.StatusTooManyRequests)
	expect(t, "usage", table(t, r, r.Owner, spending.Query{By: []string{"scope"}}), "ann 2 missions 1 tokens 0 unpriced 1; 2 missions 1 tokens 0 unpriced 1")
	parent.Until(turn.ID, index.Mission.Suspended)
}

func TestAnIndexThatIsBuiltDuringAnErasureCountsTheMissionOnce(t *testing.T) {
	t.Parallel()
	r, ctx := rig.New(t), t.Context()
	agent := r.NewAgentWith(&eventsv1.Settings{WhenBusy: "queue"})
	turn := agent.Begin(rig.Input("work"))
	queued := rig.Must(r.Missions.Start(ctx, r.KeyHolder(), agent.ID, rig.Message(turn.ID, "with another key")))
	turn.Complete("done")
	next := agent.Claim(queued)
	next.Complete("done")
	rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, turn.ID))
	for first := turn.Lease.Start; first <= next.Lease.Start; first++ {
		rig.Check(r.Log.Partition(agent.Partition).Delete(ctx, first))
		expect(t, fmt.Sprint("freed up to ", first), table(t, r.Another(), r.Owner, spending.Query{}), table(t, r, r.Owner, spending.Query{}))
	}
}

func TestAGatewayWhoseIndexIsBehindStillSaysThatABudgetBinds(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	agent.SetBudget(api.LevelOrg, 0)
	rig.Check(spending.New(r.Log, nil, r.Directory).Answer(t.Context()))
	got := rig.Must(spend.Afford.Ask(t.Context(), r.Log.Conn, spend.Question{Partition: agent.Partition, Org: agent.Org, Agent: agent.ID, OnlyWhether: true}, time.Minute))
	if !got.Bound {
		t.Errorf("got %+v", got)
	}
}

// It is not parallel, since a process has one set of metrics.
func TestABudgetIsCountedAsAWarningAndThenAsExceeded(t *testing.T) {
	r := rig.New(t)
	agent := r.NewAgent()
	agent.SetBudget(api.LevelAgent, 1)
	var running sync.WaitGroup
	running.Go(func() { r.Spending.Run(t.Context()) })
	t.Cleanup(running.Wait)
	count := func(state string) float64 {
		var gauge dto.Metric
		r.Spending.Measure()
		rig.Check(metrics.Budgets.WithLabelValues(api.LevelAgent, state).Write(&gauge))
		return gauge.GetGauge().GetValue()
	}
	run(agent, "ann", "0.9")
	until(t, "a warning", func() bool { return count("warning") == 1 && count("exceeded") == 0 })
	run(agent, "ann", "0.1")
	until(t, "an exceeded budget", func() bool { return count("warning") == 0 && count("exceeded") == 1 })
}
