package inbox_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func queueing(r *rig.Rig, concurrency uint32) rig.Agent {
	return r.NewAgentWith(&eventsv1.Settings{Concurrency: concurrency, WhenBusy: "queue"})
}

// stands tells how each mission stands, as "status" or "status+queued messages".
func stands(t *testing.T, agent rig.Agent, want string, all ...missions.Started) {
	t.Helper()
	var got []string
	for _, started := range all {
		mission := agent.Get(started.Mission.ID)
		got = append(got, strings.TrimSuffix(fmt.Sprint(mission.Status, "+", mission.QueuedMessages), "+0"))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func listed(t *testing.T, r *rig.Rig, caller directory.Caller, agent rig.Agent, query missions.Query) (titles string) {
	for mission, err := range rig.Must(r.Missions.List(t.Context(), caller, agent.ID, query)).Missions {
		rig.Check(err)
		titles += mission.Title
	}
	return titles
}

// frames follows a mission to its end in the background, and gives each frame's type and a user's words.
func frames(t *testing.T, r *rig.Rig, agent rig.Agent, missionID string) func() string {
	follower, done := rig.Must(r.Streams.Follow(t.Context(), r.Owner, agent.ID, missionID, 0)), make(chan string, 1)
	go func() {
		var seen []string
		err := follower.Send(t.Context(), func(batch []follow.Frame) error {
			for _, frame := range batch {
				var user api.UserData
				_ = json.Unmarshal(frame.Data, &user)
				seen = append(seen, cmp.Or(user.Content, string(frame.Type)))
			}
			return nil
		})
		done <- strings.TrimSuffix(fmt.Sprint(strings.Join(seen, " "), " ", err), " <nil>")
	}()
	return func() string { return <-done }
}

func TestABlockedScopeHoldsUpNoOther(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		r := rig.On(t, cluster)
		agent := queueing(r, 2)
		a1, a2, b1 := agent.Begin(rig.In("a", "1")), agent.Send(rig.In("a", "2")), agent.Begin(rig.In("b", "3"))
		c, d := agent.Send(rig.Input("4")), agent.Send(rig.Input("5"))
		stands(t, agent, "running queued running queued queued", a1.Started, a2, b1.Started, c, d)
		if got := listed(t, r, r.Owner, agent, missions.Query{Status: api.Queued}) + listed(t, r, r.Owner, agent, missions.Query{Scope: "a"}); got != "54221" {
			t.Errorf("the lists have %s", got)
		}
		_, err := r.Missions.Start(t.Context(), r.Owner, agent.ID, rig.When(api.Reject, rig.Input("no")))
		if refused := refusal.Of(err); refused.Code != api.CodeAgentBusy || refused.RetryAfter == 0 {
			t.Errorf("got %+v", refused)
		}

		b1.Complete("")
		third := agent.Claim(c)
		stands(t, agent, "queued queued", a2, d)
		a1.Complete("")
		agent.Claim(a2)
		stands(t, agent, "queued", d)

		// A lower concurrency stops no turn, and a higher one starts those that wait.
		agent.Change(func(s *eventsv1.Settings) { s.Concurrency = 1 })
		third.Complete("")
		late := agent.Send(rig.Input("6"))
		stands(t, agent, "running queued queued", a2, d, late)
		agent.Change(func(s *eventsv1.Settings) { s.Concurrency = 3 })
		agent.Claim(d)
		agent.Claim(late)
	})
}

func TestGatewaysShareOneCapAndOneKey(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		const concurrency, keys = 5, 60
		first := rig.On(t, cluster)
		agent, gateways := queueing(first, concurrency), []*rig.Rig{first, first.Another(), first.Another()}
		var clients sync.WaitGroup
		var byKey, claimed, scopes sync.Map
		var running atomic.Int32
		for i := range 3 * keys {
			clients.Go(func() {
				via, request := agent.Via(gateways[i%3]), rig.In(fmt.Sprint(i/3%8), "go")
				request.IdempotencyKey = fmt.Sprint(i / 3)
				started := via.Send(request)
				if other, _ := byKey.LoadOrStore(request.IdempotencyKey, started.Mission.ID); other != started.Mission.ID {
					t.Errorf("key %s started two missions", request.IdempotencyKey)
				}
				if _, again := claimed.LoadOrStore(started.Mission.ID, nil); again {
					return
				}
				turn := via.Claim(started)
				if _, runs := scopes.LoadOrStore(request.Scope, nil); running.Add(1) > concurrency || runs {
					t.Errorf("a turn runs beside %d others; one of its scope: %t", running.Load()-1, runs)
				}
				turn.Say("text")
				running.Add(-1)
				scopes.Delete(request.Scope)
				turn.Complete("")
			})
		}
		clients.Wait()
		if got := listed(t, first, first.Owner, agent, missions.Query{Limit: 200, Status: api.Completed}); got != strings.Repeat("go", keys) {
			t.Errorf("%d missions completed", len(got)/2)
		}
	})
}

func TestMessagesWaitBehindTheirOwnTurn(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 1)
	first := agent.Begin(rig.Input("one"))
	stream, waited := frames(t, r.Another(), agent, first.ID), make(chan api.Mission, 1)
	other := agent.Send(rig.Input("other"))
	second, third := agent.Send(rig.Message(first.ID, "two")), agent.Send(rig.Message(first.ID, "three"))
	go func() { waited <- rig.Must(r.Missions.Poll(t.Context(), r.Owner, agent.ID, first.ID, time.Minute)) }()
	if got := third.Mission; got.Status != api.Running || got.QueuedMessages != 2 || got.Turn != 1 {
		t.Errorf("the reply is %+v", got)
	}
	first.Complete("first")
	between := agent.Claim(other)
	if got := agent.Get(first.ID); got.Status != api.Running || got.QueuedMessages != 2 || got.Result != "" {
		t.Errorf("between its turns it is %+v", got)
	}
	between.Complete("")
	next := agent.Claim(second)
	if next.Command.GetPrevious().GetStart() != first.Lease.Start {
		t.Errorf("the second turn follows %v", next.Command.GetPrevious())
	}
	next.Complete("second")
	agent.Claim(third).Complete("third")
	if got, mission := stream(), <-waited; got != "one done two done three done" || mission.Result != "third" {
		t.Errorf("the stream had %q, and the wait %+v", got, mission)
	}

	busy := agent.Begin(rig.Input("busy"))
	fourth := agent.Send(rig.Message(first.ID, "four"))
	if got := fourth.Mission; got.Status != api.Queued || got.QueuedMessages != 0 || got.Turn != 4 || got.Result != "" || !reflect.DeepEqual(got, agent.Get(first.ID)) {
		t.Errorf("a follow-up is %+v", got)
	}
	busy.Complete("")
	if _, after, err := r.Missions.Begun(t.Context(), r.Owner, fourth); err != nil || after != fourth.After {
		t.Errorf("its turn begins at %d, and not %d: %v", after, fourth.After, err)
	}
}

func TestCancelWithdrawsWhatWaits(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 1)
	cancel := func(id string) error { return second(r.Missions.Cancel(t.Context(), r.Owner, agent.ID, id)) }
	asking, approving := agent.Begin(rig.Input("q")), agent.Send(rig.Input("a"))
	asking.Complete("", &eventsv1.Interaction{Kind: api.InteractionQuestion})
	agent.Claim(approving).Complete("", rig.Approval("call"))
	if got := listed(t, r, r.Owner, agent, missions.Query{Status: api.Waiting}); got != "aq" {
		t.Errorf("%q wait", got)
	}
	rig.Refused(t, "a question", cancel(asking.ID), http.StatusConflict)
	rig.Must(r.Missions.CancelWaiting(t.Context(), r.Owner, agent.ID, asking.ID))
	rig.Check(cancel(approving.Mission.ID))
	answer := rig.Message(approving.Mission.ID, "")
	answer.Approvals = []api.Approval{{ID: "call", Approved: true}}
	rig.Refused(t, "a withdrawn approval", second(r.Missions.Start(t.Context(), r.Owner, agent.ID, answer)), http.StatusBadRequest)

	running := agent.Begin(rig.Input("runs"))
	agent.Send(rig.Message(running.ID, "never"))
	withdrawn, kept := agent.Send(rig.Input("never")), agent.Send(rig.Input("kept"))
	agent.Send(rig.Message(withdrawn.Mission.ID, "never"))
	stands(t, agent, "running+1 queued+1", running.Started, withdrawn)
	ofRunning, ofWithdrawn := frames(t, r, agent, running.ID), frames(t, r, agent, withdrawn.Mission.ID)
	rig.Check(errors.Join(cancel(withdrawn.Mission.ID), cancel(running.ID)))
	rig.Refused(t, "a second cancel", cancel(withdrawn.Mission.ID), http.StatusConflict)
	agent.Claim(kept).Complete("")
	stands(t, agent, "canceled canceled canceled canceled", asking.Started, approving, running.Started, withdrawn)
	if got := ofRunning() + ", " + ofWithdrawn(); got != "runs done, done" || listed(t, r, r.Owner, agent, missions.Query{Status: api.Waiting}) != "" {
		t.Errorf("the streams had %q", got)
	}
	if turn := agent.Begin(rig.Message(withdrawn.Mission.ID, "again")); turn.Mission.Turn != 2 || turn.Command.GetPrevious() != nil {
		t.Errorf("a withdrawn mission goes on with %v", turn.Command)
	}
}

func second[T any](_ T, err error) error { return err }

func TestAnInterruptCancelsOnlyItsScopesTurnAndRunsNext(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 2)
	mine, theirs := agent.Begin(rig.In("a", "mine")), agent.Begin(rig.In("b", "theirs"))
	waiting, behind := agent.Send(rig.Input("waits")), agent.Send(rig.Message(mine.ID, "behind"))
	mine.Say("half")
	stream := frames(t, r, agent, mine.ID)
	urgent := agent.Claim(agent.Send(rig.When(api.Interrupt, rig.In("a", "urgent"))))
	stands(t, agent, "running+1 running queued", mine.Started, theirs.Started, waiting)

	// With nothing to cancel, it still goes first.
	idle := agent.Send(rig.When(api.Interrupt, rig.Input("idle")))
	urgent.Complete("")
	next := agent.Claim(idle)
	stands(t, agent, "running queued", theirs.Started, waiting)
	next.Complete("")
	theirs.Complete("")
	agent.Claim(behind).Complete("")
	if got := stream(); got != "mine text done behind done" {
		t.Errorf("the stream had %q", got)
	}
}

func TestASteerIsReadOnceOrRunsNext(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 1)
	turn := agent.Begin(rig.Input("one"))
	stream, nudges := frames(t, r, agent, turn.ID), make(chan holder.Question, 64)
	rig.Must(r.Log.Conn.Subscribe(holder.Subject(agent.Agent, turn.Lease.Start), func(msg *nats.Msg) {
		var question holder.Question
		rig.Check(json.Unmarshal(msg.Data, &question))
		nudges <- question
		rig.Check(msg.Respond(nil))
	}))
	other := agent.Send(rig.Input("other"))
	agent.Send(rig.When(api.Steer, rig.Message(turn.ID, "read")))
	unread := agent.Send(rig.When(api.Steer, rig.Message(turn.ID, "unread")))
	if len(nudges) < 2 {
		t.Fatal("the holder had not heard of a steer when it was accepted")
	}
	turn.Steer((<-nudges).Steers[0], "read")
	turn.Complete("")
	next := agent.Claim(unread)
	stands(t, agent, "running queued", turn.Started, other)
	next.Complete("")
	if got := stream(); got != "one read done unread done" {
		t.Errorf("the stream had %q", got)
	}
	rig.Refused(t, "a start", second(r.Missions.Start(t.Context(), r.Owner, agent.ID, rig.When(api.Steer, rig.Input("no")))), http.StatusBadRequest)
}

func TestAnAnswerAlwaysQueuesAndIsCheckedAgain(t *testing.T) {
	r := rig.New(t)
	agent := r.NewAgent()
	answer := func(id string) missions.Request {
		request := rig.Message(id, "")
		request.Approvals = []api.Approval{{ID: "call", Approved: true}}
		return request
	}
	kept := agent.Begin(rig.Input("kept"))
	kept.Complete("", rig.Approval("call"))
	turn := agent.Begin(rig.Input("overtaken"))
	turn.Complete("", rig.Approval("call"))
	busy := agent.Begin(rig.Input("busy"))
	sibling := rig.When(api.Queue, rig.Input("in words"))
	sibling.ConversationID = turn.Mission.ConversationID
	spoke, answered := agent.Send(sibling), agent.Send(answer(kept.ID))
	overtaken := agent.Send(answer(turn.ID))
	rig.Refused(t, "a second answer", second(r.Missions.Start(t.Context(), r.Owner, agent.ID, answer(kept.ID))), http.StatusBadRequest)
	busy.Complete("")
	agent.Claim(spoke).Complete("")
	approved := agent.Claim(answered)
	approved.Complete("")
	if got := rig.Must(r.Missions.Wait(t.Context(), r.Owner, overtaken)); len(approved.Command.GetApprovals()) != 1 || !strings.Contains(got.Error, "no approval") {
		t.Errorf("one turn has %v, and the other is %+v", approved.Command.GetApprovals(), got)
	}
}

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

func TestAConversationRunsOneTurnAcrossAChangeOfWorkspace(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 4)
	private := agent.Begin(rig.Input("private"))
	agent.Change(func(s *eventsv1.Settings) { s.Workspace = api.WorkspaceShared })
	behind, shared, other := agent.Send(rig.Message(private.ID, "behind")), agent.Begin(rig.In("a", "shared")), agent.Send(rig.In("b", "other"))
	stands(t, agent, "running+1 running queued", private.Started, shared.Started, other)
	private.Complete("")
	agent.Claim(behind).Complete("")
	if later := agent.Send(rig.Message(private.ID, "later")); later.Mission.Status != api.Queued {
		t.Errorf("an idle conversation stays out of the shared scope: %+v", later.Mission)
	}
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

func TestAnInboxTellsItsWorkWithNoIndex(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 3)
	work := func() agentlog.Work { return rig.Must(r.Log.Agent(agent.Agent).Work(t.Context())) }
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, true))
	held, ended, unclaimed := agent.Send(rig.Input("held")), agent.Send(rig.Input("ended")), agent.Send(rig.Input("unclaimed"))
	if got := work(); len(got.Running) != 0 || got.Backlog.GetWaiting() != 3 || !got.Backlog.GetPaused() || got.Backlog.GetOldest() == nil {
		t.Errorf("got %v", got)
	}
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, false))
	agent.Claim(held).Say("text")
	turn := agent.Claim(ended)
	for _, after := range []func(){func() {}, func() { agent.Send(rig.Message(turn.ID, "behind")) }} {
		after()
		if got := work().Running; len(got) != 3 || got[0].Holder != "test" || got[2].MissionID != unclaimed.Mission.ID || got[2].Holder != "" {
			t.Errorf("got %v", got)
		}
	}
	// The cancel is in a lane, and takes the message with it. A sweep then corrects the count.
	rig.Must(r.Missions.Cancel(t.Context(), r.Owner, agent.ID, turn.ID))
	for work().Backlog.GetWaiting() != 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if got := work().Running; len(got) != 2 {
		t.Errorf("got %v", got)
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

func TestLargeEntriesStartWholeAndInOrder(t *testing.T) {
	r := rig.New(t)
	agent, large := queueing(r, 8), strings.Repeat("x", 900<<10)
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, true))
	var queued []missions.Started
	for i := range 8 {
		queued = append(queued, agent.Send(rig.Input(fmt.Sprint(i, large))))
	}
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, agent.ID, false))
	var last uint64
	for i, started := range queued {
		turn := agent.Claim(started)
		if turn.Command.GetInput() != fmt.Sprint(i, large) || turn.Command.GetMission().GetTitle() == "" || turn.Lease.Start < last {
			t.Errorf("entry %d starts at %d, after %d, with %.20q", i, turn.Lease.Start, last, turn.Command.GetInput())
		}
		last = turn.Lease.Start
	}
}

func TestWhatWasQueuedAsSharedRunsPrivateOnceTheAgentIs(t *testing.T) {
	r := rig.New(t)
	agent := r.NewAgentWith(&eventsv1.Settings{Concurrency: 4, WhenBusy: "queue", Workspace: api.WorkspaceShared})
	running := agent.Begin(rig.Input("go"))
	ann, again, bob := agent.Send(rig.In("ann", "go")), agent.Send(rig.In("ann", "go")), agent.Send(rig.In("bob", "go"))
	agent.Change(func(s *eventsv1.Settings) { s.Workspace = api.WorkspacePrivate })
	sibling := rig.Input("go")
	sibling.ConversationID = running.Mission.ConversationID
	inConversation := agent.Send(sibling)
	stands(t, agent, "queued", inConversation)
	running.Complete("")
	agent.Claim(inConversation)
	turn := agent.Claim(ann)
	turn.Write("NOTES.md", "ann's")
	stands(t, agent, "queued", again)
	turn.Complete("")
	for started, files := range map[*missions.Started]int{&again: 1, &bob: 0} {
		if got := rig.Must(agent.Claim(*started).Files().List(t.Context())); len(got) != files {
			t.Errorf("a turn of %s sees %v", started.Mission.Scope, got)
		}
	}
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
