package missions_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestOfStartsThatRaceOnTwoGatewaysOneWins(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, gateways, answers := r.NewAgent(), []*rig.Rig{r, r.Another()}, make(chan error, 8)
	for i := range cap(answers) {
		go func() {
			_, err := gateways[i%2].Missions.Start(t.Context(), r.Owner, agent.ID, rig.Input("go"))
			answers <- err
		}()
	}
	accepted := 0
	for range cap(answers) {
		if err := <-answers; err == nil {
			accepted++
		} else if !errors.Is(err, refusal.ErrAgentBusy) {
			t.Errorf("a start that lost got %v", err)
		}
	}
	if accepted != 1 {
		t.Errorf("%d starts were accepted", accepted)
	}
}

func TestAnIdempotencyKeyRunsOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	ctx, request := t.Context(), rig.Input("go")
	request.IdempotencyKey = "once"
	turn := agent.Begin(request)
	repeat := func(want api.Status) {
		t.Helper()
		got, err := r.Another().Missions.Start(ctx, r.Owner, agent.ID, request)
		if err != nil || got.Mission.ID != turn.ID || got.Mission.Status != want || got.After != turn.After {
			t.Errorf("a repeat got %+v, %v; want the first mission, %s", got, err, want)
		}
	}
	repeat(api.Running)
	turn.Complete("done")
	repeat(api.Completed)

	changed := request
	changed.Input = "something else"
	if _, err := r.Missions.Start(ctx, r.Owner, agent.ID, changed); !errors.Is(err, refusal.ErrIdempotencyConflict) {
		t.Errorf("the key with another request got %v", err)
	}
	rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, turn.ID))
	if _, err := r.Missions.Start(ctx, r.Owner, agent.ID, request); !errors.Is(err, refusal.ErrMissionNotFound) {
		t.Errorf("a repeat after the mission was deleted got %v", err)
	}
	if got, err := r.Missions.Start(ctx, member, agent.ID, request); err != nil || got.Mission.ID == turn.ID {
		t.Errorf("another user's request with the same key got %+v, %v", got, err)
	}
}

func TestAFollowUpGoesOnWhereItsMissionEnded(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	first := agent.Begin(rig.Input("  Plan  a trip\nto Io"))
	first.Say("a", "b")
	first.Complete("ab")
	agent.Run("another conversation")

	second := agent.Begin(rig.Message(first.ID, "and back"))
	const firstEvents = 5 // The command, the claim, two texts and the ending.
	if m := second.Mission; m.ID != first.ID || m.Turn != 2 || m.Title != "Plan a trip" || m.ConversationID != first.Mission.ConversationID || second.After != firstEvents {
		t.Errorf("the follow-up is %+v", second.Started)
	}
	if got := second.Command.GetPrevious().GetStart(); got != first.Lease.Start {
		t.Errorf("its previous turn is at %d, want %d", got, first.Lease.Start)
	}
	if current, _, err := r.Missions.Current(t.Context(), r.Owner, second.Mission); err != nil || current.After != firstEvents {
		t.Errorf("its turn starts after %d, %v", current.After, err)
	}
}

func TestStartsThatAreRefusedStoreNothing(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	ended, unknown := agent.Run("go"), ids.New(ids.Long)
	for name, test := range map[string]struct {
		change func(*missions.Request)
		status int
	}{
		"blank input":             {func(q *missions.Request) { q.Input = " \n" }, http.StatusBadRequest},
		"unknown mode":            {func(q *missions.Request) { q.Mode = "dream" }, http.StatusBadRequest},
		"long title":              {func(q *missions.Request) { q.Title = strings.Repeat("é", 1001) }, http.StatusBadRequest},
		"webhook with no URL":     {func(q *missions.Request) { q.Webhook = &api.Webhook{Secret: "s"} }, http.StatusBadRequest},
		"unknown mission":         {func(q *missions.Request) { q.MissionID = unknown }, http.StatusNotFound},
		"long context":            {func(q *missions.Request) { q.ConversationID = strings.Repeat("x", 257) }, http.StatusBadRequest},
		"answer that nobody asks": {func(q *missions.Request) { q.MissionID, q.OnlyIfWaiting = ended, true }, http.StatusConflict},
	} {
		request := rig.Input("go")
		test.change(&request)
		_, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, request)
		rig.Refused(t, name, err, test.status)
	}
	if got, _ := listed(t, r, agent, missions.Query{}); !slices.Equal(got, []string{ended}) {
		t.Errorf("the agent has %v", got)
	}
}

func TestOnlyWhatIsPendingCanBeApproved(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	asked := agent.Begin(rig.Input("tidy up"))
	asked.Complete("may I?", rig.Approval("call"))
	approve := func(calls ...string) missions.Request {
		request := rig.Message(asked.ID, "")
		for _, id := range calls {
			request.Approvals = append(request.Approvals, api.Approval{ID: id, Approved: true})
		}
		return request
	}
	refused := func(what string, request missions.Request) {
		t.Helper()
		_, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, request)
		rig.Refused(t, what, err, http.StatusBadRequest)
	}
	refused("another call", approve("other"))
	refused("one call twice", approve("call", "call"))

	answered := agent.Begin(approve("call"))
	if got := answered.Command.GetApprovals(); len(got) != 1 || got[0].GetId() != "call" || !got[0].GetApproved() {
		t.Errorf("the runner gets %v", got)
	}
	answered.Complete("and this?", rig.Approval("next"))
	refused("a call that was approved before", approve("call"))

	aside := rig.Input("never mind")
	aside.ConversationID = asked.Mission.ConversationID
	agent.Begin(aside).Complete("fine")
	refused("a call that another mission of the conversation declined", approve("next"))
}

func TestTheMessageLimitCountsOnlyAcceptedTurns(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	ctx, agent, limit := t.Context(), r.NewAgent(), directory.Limit{Messages: 2, Per: "month"}
	rig.Must(r.Directory.SetLimit(ctx, r.Owner, r.Owner.OrgID, &limit))
	first := agent.Begin(rig.Input("go"))
	_, err := r.Missions.Start(ctx, r.Owner, agent.ID, rig.Input("while busy"))
	rig.Refused(t, "a busy agent", err, http.StatusConflict)
	first.Complete("done")
	agent.Begin(rig.Message(first.ID, "more")).Complete("done")

	_, err = r.Missions.Start(ctx, r.Owner, r.NewAgent().ID, rig.Input("go"))
	rig.Refused(t, "a third turn, on another agent", err, http.StatusTooManyRequests)
	if used, _, err := r.Missions.Used(ctx, r.Owner, limit); used != 2 || err != nil {
		t.Errorf("%d are used, %v", used, err)
	}
}
