package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

const helperID = "00000000000000d4"

func nap() *eventsv1.Wait {
	return &eventsv1.Wait{Kind: api.WaitSleep, CallId: "nap", Until: timestamppb.New(time.Now().Add(time.Hour))}
}

func children(each ...*eventsv1.Child) *eventsv1.Wait {
	return &eventsv1.Wait{Kind: api.WaitChildren, Children: each}
}

func child(call string) *eventsv1.Child {
	return &eventsv1.Child{CallId: call, Agent: helperID, Input: "help"}
}

// beginLead begins a turn that may delegate to helperID, with any changes to its command.
func beginLead(t *testing.T, log *store.Log, changes *eventsv1.Started) *mission {
	m, start := newMission(t, log, ids.New(ids.Short)), firstTurn("test")
	start.Started.Delegates = []*eventsv1.Delegate{{Agent: helperID}}
	proto.Merge(start.Started, changes)
	return m.follow(m.inbox.Begin(start))
}

func (m *mission) last() events.Record { return m.records[len(m.records)-1] }

// suspension waits for the leg to end in a wait.
func (m *mission) suspension() *eventsv1.Wait {
	m.t.Helper()
	ended := m.ending()
	if ended.GetStatus() != eventsv1.Status_STATUS_SUSPENDED {
		m.t.Fatalf("got %v after %s", ended, m.types())
	}
	return ended.GetWait()
}

// wake begins the next leg, once suspension has returned. The command gets what a gateway always gives it.
func (m *mission) wake(started *eventsv1.Started) {
	m.t.Helper()
	before, last := m.command.Event.GetStarted(), m.last()
	started.Mission, started.Delegates = last.Event.GetEnded().GetMission(), before.GetDelegates()
	started.Settings, started.Woken = cmp.Or(started.GetSettings(), before.GetSettings()), cmp.Or(started.GetWoken(), &eventsv1.Woken{Cause: events.WokenByTime})
	started.Woken.Leg, started.Woken.First = &eventsv1.Span{Start: m.command.Position, End: last.Position}, cmp.Or(before.GetWoken().GetFirst(), m.command.Position)
	m.follow(m.inbox.Begin(events.Start{MissionID: last.Event.GetMissionId(), Turn: last.Event.GetTurn(), AfterSeq: last.Event.GetSeq(), Started: started}))
}

// tell stores an event of the mission in its agent's inbox.
func (m *mission) tell(event *eventsv1.Event) events.Record {
	m.t.Helper()
	event.MissionId = m.command.Event.GetMissionId()
	return m.inbox.Must(func(plan *events.Plan) error {
		event.Number = plan.Number + 1
		plan.Events = append(plan.Events, event)
		return nil
	})
}

func (m *mission) erase(position uint64) {
	m.t.Helper()
	if err := m.inbox.Log.Stream.Erase(m.t.Context(), position); err != nil {
		m.t.Fatal(err)
	}
}

func TestWokenLegHasItsTurnsPastAndTodaysSettings(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, conn, stored := cluster.Log(), cluster.Connect(), make(chan error)
		launch(t, conn, func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			if turn.Info().Command.GetWoken() == nil {
				changes := &eventsv1.FileChanges{Created: []string{"a"}, Workspace: &eventsv1.Blob{Size: 1}}
				err := errors.Join(turn.Text("Good night."), turn.Record(&eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: changes}}))
				return runtimes.Outcome{Wait: &eventsv1.Wait{Kind: api.WaitSignal, CallId: "call", Signal: " Paid"}}, err
			}
			stored <- errors.Join(turn.Text(" Good"), turn.Record(step("woken")))
			<-ctx.Done()
			return runtimes.Outcome{}, ctx.Err()
		})
		m := beginLead(t, log, &eventsv1.Started{Mode: "plan", Approvals: []*eventsv1.Approval{{Id: "yes"}}})
		if wait := m.suspension(); wait.GetSignal() != "paid" {
			t.Errorf("got %v", wait)
		}
		signal := m.tell(&eventsv1.Event{Body: &eventsv1.Event_Signaled{Signaled: &eventsv1.Signaled{Name: "paid", Payload: `{"cents":5}`}}})
		steer := m.tell(&eventsv1.Event{Body: &eventsv1.Event_Queued{Queued: &eventsv1.Queued{Input: "Hurry.", Steers: m.command.Position}}})
		m.wake(&eventsv1.Started{
			Settings: &eventsv1.Settings{Program: "test", Instructions: "new"},
			Woken:    &eventsv1.Woken{Cause: events.WokenBySignal, Answers: map[string]uint64{"call": signal.Position}, Steers: []uint64{steer.Position}},
		})
		if err := <-stored; err != nil {
			t.Fatal(err)
		}
		conn.Close()
		launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			info, recorded := turn.Info(), turn.Recorded()
			if c := info.Command; c.GetInput() != "go" || c.GetMode() != "plan" || len(c.GetApprovals()) != 1 || c.GetSettings().GetInstructions() != "new" || info.Turn != 1 {
				t.Errorf("the command is %v", c)
			}
			if len(recorded) != 2 || len(recorded[0].GetFileChanges().GetCreated()) != 1 || recorded[0].GetFileChanges().GetWorkspace() != nil {
				t.Errorf("it was given %v", recorded)
			}
			if other, err := turn.Awaited(ctx, "woken"); other != nil || err != nil {
				t.Errorf("a call that was not awaited has %v, %v", other, err)
			}
			awaited, err := turn.Awaited(ctx, "call")
			steered, steerErr := turn.Steer(ctx)
			if err = errors.Join(err, steerErr, turn.Sync("Good night. Good")); err != nil || len(steered) != 1 {
				return runtimes.Outcome{}, fmt.Errorf("%d steers: %w", len(steered), err)
			}
			return runtimes.Outcome{Result: awaited.Cause + awaited.Content + steered[0].GetSteered().GetInput()}, nil
		})
		ended := m.ending()
		if ended.GetResult() != `signal{"cents":5}Hurry.` || m.types() != "claimed text file_changes ended claimed text tool_started claimed steered ended" {
			t.Errorf("got %v after %s", ended, m.types())
		}
	})
}

func TestChildrensAnswersAreReadFromTheirOwnLogs(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, calls := cluster.Log(), []string{"large", "failed", "canceled", "erased", "refused", "unanswered", "stranger"}
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (outcome runtimes.Outcome, _ error) {
		if turn.Info().Command.GetWoken() == nil {
			outcome.Wait = children()
			for _, call := range calls {
				outcome.Wait.Children = append(outcome.Wait.Children, child(call))
			}
			return outcome, nil
		}
		for _, call := range calls {
			awaited, err := turn.Awaited(ctx, call)
			if err != nil {
				return outcome, err
			}
			outcome.Result += fmt.Sprintf("%t %.36s\n", awaited.IsError, awaited.Content)
		}
		return outcome, nil
	})
	m := beginLead(t, log, nil)
	started, answers := m.suspension().GetChildren(), map[string]uint64{}
	helper := logtest.InboxOf(t, log, events.Agent{Org: m.agent.Org, ID: helperID})
	for i, end := range []events.End{
		{Status: eventsv1.Status_STATUS_COMPLETED, Result: strings.Repeat("x", 1<<20)},
		{Status: eventsv1.Status_STATUS_FAILED, Error: "no luck"},
		{Status: eventsv1.Status_STATUS_CANCELED},
		{Status: eventsv1.Status_STATUS_COMPLETED, Result: "a secret"},
	} {
		start := firstTurn("held by the test")
		start.MissionID = started[i].GetId()
		turn := helper.Begin(start)
		end.Lease = turn.Lease
		answers[calls[i]] = turn.Must(end).Position
	}
	m.erase(answers["erased"])
	answers["stranger"] = answers["large"]
	answers["refused"] = m.tell(&eventsv1.Event{Body: &eventsv1.Event_Reported{Reported: &eventsv1.Reported{Content: "No access.", IsError: true}}}).Position
	m.wake(&eventsv1.Started{Woken: &eventsv1.Woken{Cause: events.WokenByChildren, Answers: answers}})
	const gone = "true The mission was erased before its an\n"
	want := "false " + strings.Repeat("x", 36) + "\ntrue The agent's mission failed: no luck\ntrue The agent's mission was canceled.\n" + gone + "true No access.\n" + gone + gone
	if ended := m.ending(); ended.GetResult() != want {
		t.Errorf("got %v", ended)
	}
}

func TestBadWaitFailsTheTurn(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	var next atomic.Pointer[runtimes.Outcome]
	launch(t, cluster.Connect(), func(context.Context, runtimes.Turn) (runtimes.Outcome, error) { return *next.Load(), nil })
	fails := func(outcome runtimes.Outcome, want string, begin func() *mission) {
		t.Helper()
		next.Store(&outcome)
		if ended := begin().ending(); !strings.Contains(ended.GetError(), want) || ended.GetWait() != nil {
			t.Errorf("got %.300v, want %q", ended, want)
		}
	}
	root, twice := func() *mission { return beginLead(t, log, nil) }, ids.New(ids.Long)
	for want, wait := range map[string]*eventsv1.Wait{
		`its kind is "nap"`:        {Kind: "nap"},
		"a sleep needs a time":     {Kind: api.WaitSleep, CallId: "c"},
		"at most 366 days":         {Kind: api.WaitSleep, CallId: "c", Until: timestamppb.New(time.Now().Add(api.MaxWait + time.Hour))},
		"call id must be 1 to 128": {Kind: api.WaitSignal, CallId: "\xff", Signal: "paid"},
		"name is empty":            {Kind: api.WaitSignal, CallId: "c"},
		"only a wait of the kind":  {Kind: api.WaitSignal, CallId: "c", Signal: "paid", Children: []*eventsv1.Child{child("a")}},
		"has no time limit":        {Kind: api.WaitChildren, Until: timestamppb.Now(), Children: []*eventsv1.Child{child("a")}},
		"it needs a child":         children(),
		"the same call id":         children(child("a"), child("a")),
		"or mission id":            children(&eventsv1.Child{CallId: "a", Agent: helperID, Id: twice, Input: "a"}, &eventsv1.Child{CallId: "b", Agent: helperID, Id: twice, Input: "b"}),
		"not among the agent's":    children(&eventsv1.Child{CallId: "a", Agent: ids.New(ids.Short), Input: "a"}),
		"lowercase hex":            children(&eventsv1.Child{CallId: "a", Agent: helperID, Id: "a.>", Input: "a"}),
		"text in UTF-8":            children(&eventsv1.Child{CallId: "a", Agent: helperID, Input: "\xff"}),
		"recorded as delegated":    children(&eventsv1.Child{CallId: "a", Agent: "far", Id: "task", Remote: true}),
	} {
		fails(runtimes.Outcome{Wait: wait}, want, root)
	}
	fails(runtimes.Outcome{Wait: nap(), Result: "both"}, "comes with a result", root)
	fails(runtimes.Outcome{Wait: children(child("a"))}, "depth 8 may not delegate", func() *mission {
		return beginLead(t, log, &eventsv1.Started{Mission: &eventsv1.Mission{Parent: &eventsv1.Parent{Depth: events.MaxDepth}}})
	})
	many := children()
	for i := range events.MaxChildren/2 + 1 {
		many.Children = append(many.Children, child(fmt.Sprint(i)))
	}
	fails(runtimes.Outcome{Wait: many}, "may have 100 in all", func() *mission {
		m := root()
		m.suspension()
		m.wake(&eventsv1.Started{})
		return m
	})
}

func TestTurnWithAHoleInAnEarlierLegFails(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return runtimes.Outcome{Wait: nap()}, turn.Record(step("intent"))
	})
	// The first leg's command, its step and its suspension.
	for _, lost := range []int{0, 2, 3} {
		m := beginLead(t, log, nil)
		m.suspension()
		firstLeg := append([]events.Record{m.command}, m.records...)
		m.wake(&eventsv1.Started{})
		m.suspension()
		m.erase(firstLeg[lost].Position)
		m.wake(&eventsv1.Started{})
		if ended := m.ending(); !strings.Contains(ended.GetError(), "before it waited is missing") {
			t.Errorf("without event %d: got %v", lost, ended)
		}
	}
}

func TestCancelWinsOverAWaitAndKeepsATaskThatWasJustAccepted(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, claimed := cluster.Log(), make(chan struct{})
	task := &eventsv1.Child{CallId: "call", Agent: "far", Id: "task", Remote: true}
	runtime := work(func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		if err := turn.Record(&eventsv1.Event{Body: &eventsv1.Event_Delegated{Delegated: &eventsv1.Child{CallId: "c", Agent: "other", Id: "t", Remote: true}}}); err == nil {
			t.Error("a task of an agent that is no delegate was stored")
		}
		close(claimed)
		<-ctx.Done()
		_ = turn.Record(&eventsv1.Event{Body: &eventsv1.Event_Delegated{Delegated: task}}) // It reports the cancel.
		return runtimes.Outcome{Wait: children(task)}, nil
	})
	launchWith(t, Options{
		NATS: cluster.Connect(), Runtimes: map[string]runtimes.Runtime{"test": runtime}, lease: testLease,
		ConfigFile: saveConfig(t, `remoteAgents: {far: {url: "http://127.0.0.1:1"}}`),
	})
	// This one lacks the remote agent, and so must leave the turn.
	launch(t, cluster.Connect(), func(context.Context, runtimes.Turn) (runtimes.Outcome, error) { return runtimes.Outcome{}, nil })
	m := beginLead(t, log, &eventsv1.Started{Delegates: []*eventsv1.Delegate{{Agent: "far", Remote: true}}})
	<-claimed
	holder.Cancel(t.Context(), log.Conn, m.agent, m.command.Position, holder.Question{CancelID: "c"})
	if ended := m.ending(); ended.GetCancelId() != "c" || ended.GetWait() != nil || len(ended.GetAbandoned()) != 1 {
		t.Errorf("got %v after %s", ended, m.types())
	}
}

func TestOnlyAResultThatAsksNothingIsHeldToTheSchema(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	outcomes := map[string]runtimes.Outcome{
		"fits": {Result: "[ 1 ]"}, "misfits": {Result: "{}"}, "waits": {Wait: nap()},
		"asks": {Result: "[1]", Pending: []*eventsv1.Interaction{{Kind: api.InteractionQuestion}}},
	}
	launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return outcomes[turn.Info().Command.GetInput()], nil
	})
	for input, want := range map[string]string{
		"fits": "STATUS_COMPLETED [1] ", "asks": "STATUS_COMPLETED  ", "waits": "STATUS_SUSPENDED  ",
		"misfits": "STATUS_FAILED  the result does not fit the output schema: got object, want array",
	} {
		ended := beginLead(t, log, &eventsv1.Started{Input: input, Settings: &eventsv1.Settings{OutputSchema: `{"type":"array"}`}}).ending()
		if got := fmt.Sprintf("%v %s %s", ended.GetStatus(), ended.GetOutput(), ended.GetError()); got != want {
			t.Errorf("%s: got %q, want %q", input, got, want)
		}
	}
}

func TestOnlyAnApprovalGetsADeadline(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return runtimes.Outcome{Pending: []*eventsv1.Interaction{{Kind: turn.Info().Command.GetInput()}}}, nil
	})
	answerBy := func(kind, timeout string) *timestamppb.Timestamp {
		return beginLead(t, log, &eventsv1.Started{Input: kind, Settings: &eventsv1.Settings{ApprovalTimeout: timeout}}).ending().GetAnswerBy()
	}
	if left := time.Until(answerBy(api.InteractionApproval, "2d").AsTime()); left.Round(time.Hour) != 48*time.Hour {
		t.Errorf("%v is left", left)
	}
	if question, untimed := answerBy(api.InteractionQuestion, "2d"), answerBy(api.InteractionApproval, ""); question != nil || untimed != nil {
		t.Errorf("got %v and %v", question, untimed)
	}
}
