package inbox_test

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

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
