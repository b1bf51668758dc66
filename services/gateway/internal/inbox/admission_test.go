package inbox_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestAccessIsCheckedWhenAQueuedTurnStarts(t *testing.T) {
	r := rig.New(t)
	agent, member := r.Team()
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, true))
	rig.Refused(t, "a member's pause", r.Missions.Pause(t.Context(), member, agent.ID, false), http.StatusForbidden)
	if _, err := r.Missions.Start(t.Context(), member, agent.ID, rig.Input("no")); refusal.Of(err).Code != api.CodeAgentBusy || !strings.Contains(err.Error(), "paused") {
		t.Errorf("a paused agent answers %v", err)
	}
	theirs, ours := rig.Must(r.Missions.Start(t.Context(), member, agent.ID, rig.When(api.Queue, rig.Input("theirs")))), agent.Send(rig.When(api.Queue, rig.Input("ours")))
	rig.Must(r.Directory.Unassign(t.Context(), r.Owner, agent.ID, member.UserID))
	rig.Check(r.Another().Missions.Pause(t.Context(), r.Owner, agent.ID, false))
	agent.Claim(ours)
	if got := agent.Get(theirs.Mission.ID); got.Status != api.Failed || !strings.Contains(got.Error, "no longer has access") || frames(t, r, agent, got.ID)() != "error" {
		t.Errorf("got %+v", got)
	}
}

func TestQueuedRequestsCountTowardsTheLimitOnce(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		r := rig.On(t, cluster)
		agent, limit := queueing(r, 1), directory.Limit{Messages: 25, Per: "month"}
		rig.Must(r.Directory.SetLimit(t.Context(), r.Owner, "", &limit))
		accepted, gateways := make(chan missions.Started, 40), []*rig.Rig{r, r.Another()}
		var clients sync.WaitGroup
		for i := range cap(accepted) {
			clients.Go(func() {
				if started, err := gateways[i%2].Missions.Start(t.Context(), r.Owner, agent.ID, rig.Input("go")); err == nil {
					accepted <- started
				} else if refusal.Of(err).Code != api.CodeMessageLimit {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		count := len(accepted)
		for range count {
			clients.Go(func() { agent.Claim(<-accepted).Complete("") })
		}
		clients.Wait()
		if used, _, err := r.Missions.Used(t.Context(), r.Owner, limit); count != limit.Messages || used != count || err != nil {
			t.Errorf("%d were accepted, and %d counted: %v", count, used, err)
		}
	})
}

func TestAScopedTokenHasOnlyItsScope(t *testing.T) {
	r := rig.New(t)
	ctx, agent, browser := t.Context(), queueing(r, 1), r.KeyHolder()
	browser.Grant = directory.Grant{AgentID: agent.ID, Scope: "ann"}
	keyed := func(request missions.Request) missions.Request {
		request.IdempotencyKey = "same"
		return request
	}
	theirs := agent.Begin(keyed(rig.In("bob", "b")))
	waiting := agent.Send(rig.Input("w"))
	own := rig.Must(r.Missions.Start(ctx, browser, agent.ID, keyed(rig.When(api.Interrupt, rig.Input("a")))))
	if got := listed(t, r, browser, agent, missions.Query{}) + listed(t, r, browser, agent, missions.Query{Scope: "bob"}); got != "a" || own.Mission.Scope != "ann" {
		t.Errorf("it lists %q, and started %+v", got, own.Mission)
	}
	for _, id := range []string{theirs.ID, waiting.Mission.ID} {
		for what, err := range map[string]error{
			"get":     second(r.Missions.Poll(ctx, browser, agent.ID, id, time.Second)),
			"cancel":  second(r.Missions.Cancel(ctx, browser, agent.ID, id)),
			"message": second(r.Missions.Start(ctx, browser, agent.ID, rig.Message(id, "hello"))),
			"stream":  second(r.Streams.Follow(ctx, browser, agent.ID, id, 0)),
			"file":    second(r.Files.OpenOfMission(ctx, browser, agent.ID, id, "a")),
		} {
			if !errors.Is(err, refusal.ErrMissionNotFound) {
				t.Errorf("%s: got %v", what, err)
			}
		}
	}
	theirs.Complete("")
	agent.Claim(waiting).Complete("") // Its interrupt had nothing to cancel, and overtook nobody.
	agent.Claim(own).Complete("", rig.Approval("call"))
	for what, change := range map[string]func(*missions.Request){
		"model":   func(q *missions.Request) { q.Model = "large" },
		"webhook": func(q *missions.Request) { q.Webhook = &api.Webhook{URL: "https://example.com"} },
		"scope":   func(q *missions.Request) { q.Scope = "bob" },
		"approval": func(q *missions.Request) {
			q.MissionID, q.Approvals = own.Mission.ID, []api.Approval{{ID: "call", Approved: true}}
		},
	} {
		request := rig.Input("hello")
		change(&request)
		rig.Refused(t, what, second(r.Missions.Start(ctx, browser, agent.ID, request)), http.StatusForbidden)
		if approver := browser; what == "approval" {
			approver.Grant.Approve = true
			rig.Must(r.Missions.Start(ctx, approver, agent.ID, request))
		}
	}
}

func TestOneMissionOrOneBrowserCannotFillTheQueue(t *testing.T) {
	r := rig.New(t)
	agent, browser := queueing(r, 1), r.KeyHolder()
	browser.Grant = directory.Grant{AgentID: agent.ID, Scope: "ann"}
	turn := agent.Begin(rig.In("ann", "go"))
	for range events.MaxWaitingMessages {
		agent.Send(rig.Message(turn.ID, "more"))
	}
	for _, err := range []error{
		second(r.Missions.Start(t.Context(), r.Owner, agent.ID, rig.Message(turn.ID, "more"))),
		second(r.Missions.Start(t.Context(), browser, agent.ID, rig.Input("more"))),
	} {
		if refused := refusal.Of(err); refused.Code != api.CodeQueueFull || refused.Status != http.StatusTooManyRequests {
			t.Errorf("got %v", err)
		}
	}
	agent.Send(rig.In("ann", "a key may"))
}

func TestABrowserCannotKeepOtherScopesWaiting(t *testing.T) {
	for _, when := range []api.WhenBusy{api.Steer, api.Interrupt} {
		t.Run(string(when), func(t *testing.T) {
			r := rig.New(t)
			agent, browser := queueing(r, 1), r.KeyHolder()
			browser.Grant = directory.Grant{AgentID: agent.ID, Scope: "ann"}
			turn, other := agent.Begin(rig.In("ann", "go")), agent.Send(rig.Input("other"))
			overtake := func() missions.Started {
				started := rig.Must(r.Missions.Start(t.Context(), browser, agent.ID, rig.When(when, rig.Message(turn.ID, "again"))))
				if when == api.Steer {
					turn.Complete("")
				}
				return started
			}
			turn = agent.Claim(overtake())
			stands(t, agent, "queued", other)
			yielding := overtake()
			agent.Claim(other).Complete("")
			agent.Claim(yielding)
		})
	}
}
