package wake_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func at(from time.Duration, request missions.Request) missions.Request {
	request.StartAt.Time = time.Now().Add(from).Truncate(time.Millisecond)
	return request
}

func TestADelayedStartWaitsForItsTimeAndHoldsUpNothing(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	s.StopTimers()
	request := at(100*time.Millisecond, rig.In("ann", "later"))
	delayed := agent.Send(request)
	if m := agent.Get(delayed.Mission.ID); m.Status != api.Queued || !m.StartAt.Equal(request.StartAt.Time) || !delayed.Mission.StartAt.Equal(m.StartAt.Time) {
		t.Errorf("got %+v, and first %+v", m, delayed.Mission)
	}
	behind := agent.Send(rig.When(api.Queue, rig.Message(delayed.Mission.ID, "behind")))
	agent.Begin(rig.In("ann", "now")).Complete("")
	s.idle(request.StartAt.Add(-time.Millisecond))
	s.Another()
	first := agent.Claim(delayed)
	if first.Command.GetInput() != "later" || time.Now().Before(request.StartAt.Time) {
		t.Errorf("%v began before %v", first.Command, request.StartAt)
	}
	first.Complete("")
	agent.Claim(behind)
}

func TestADelayedMessageLeavesTheMissionFreeUntilThen(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	turn := agent.Begin(rig.Input("hello"))
	request := at(time.Hour, rig.Message(turn.ID, "reminder"))
	agent.Send(request)
	turn.Complete("may I?", rig.Approval("a"))
	if m := agent.Get(turn.ID); m.Status != api.Queued || m.Turn != 2 || m.PendingInteraction == nil || !m.StartAt.Equal(request.StartAt.Time) {
		t.Errorf("got %+v", m)
	}
	agent.Begin(approve(turn.ID)).Complete("")
	equal(t, "a cancel", rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, turn.ID)).Status, api.Canceled)
	s.idle(time.Now().Add(2 * time.Hour))
}

func TestStartAtInThePastIsNowAndCannotInterrupt(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	turn := agent.Begin(at(-time.Hour, rig.Input("late")))
	equal(t, "on a busy agent", agent.Send(at(-time.Hour, rig.Input("late too"))).Mission.Status, api.Queued)
	for _, request := range []missions.Request{rig.When(api.Interrupt, rig.Input("x")), rig.When(api.Steer, rig.Message(turn.ID, "x")), approve(turn.ID)} {
		rig.Refused(t, string(request.WhenBusy), second(s.Missions.Start(t.Context(), s.Owner, agent.ID, at(time.Hour, request))), http.StatusBadRequest)
	}
}

func approve(missionID string) missions.Request {
	return missions.Request{MissionID: missionID, Approvals: []api.Approval{{ID: "a", Approved: true}}}
}

func ask(turn *rig.Turn, by time.Time) {
	turn.End(events.End{Status: eventsv1.Status_STATUS_COMPLETED, Pending: []*eventsv1.Interaction{rig.Approval("a")}, AnswerBy: timestamppb.New(by)})
}

func TestAnApprovalIsDeclinedInTimeOrAnsweredButNeverBoth(t *testing.T) {
	s := newScene(t)
	other, agent := s.Another(), s.NewAgentWith(&eventsv1.Settings{Concurrency: 30})
	var all sync.WaitGroup
	var expired atomic.Int32
	for i := range 30 {
		all.Go(func() {
			turn, by := agent.Begin(rig.Input("hello")), time.Now().Add(200*time.Millisecond)
			ask(turn, by)
			switch i {
			case 0: // This one comes early, and the next too late.
			case 1:
				s.until(agent, turn.ID, func(row index.Mission) bool { return len(row.Entries) > 0 })
			default:
				<-time.After(time.Until(by) + time.Duration(i-15)*time.Millisecond)
			}
			_, refused := other.Missions.Start(t.Context(), other.Owner, agent.ID, approve(turn.ID))
			next := agent.Resume(turn.ID)
			if answer := next.Command.GetApprovals()[0]; answer.GetApproved() != (refused == nil) || answer.GetExpired() == answer.GetApproved() {
				t.Errorf("the person got %v, and the turn %v", refused, answer)
			} else if answer.GetExpired() {
				expired.Add(1)
			}
			next.Complete("")
		})
	}
	all.Wait()
	if expired.Load() == 0 {
		t.Error("none expired")
	}
	s.idle(time.Now().Add(time.Hour))
	equal(t, "turns", s.count(agent, func(e *eventsv1.Event) bool { return e.GetEnded() != nil }), 60)
}

func TestAnApprovalThatAnotherMissionOvertookJustLapses(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	s.StopTimers()
	turn := agent.Begin(rig.Input("hello"))
	ask(turn, time.Now())
	sibling := rig.Input("sibling")
	sibling.ConversationID = turn.Mission.ConversationID
	agent.Begin(sibling).Complete("")
	s.Another()
	s.until(agent, turn.ID, func(row index.Mission) bool { return len(row.Notes) > 0 })
	s.idle(time.Now().Add(time.Hour))
	equal(t, "a wait", rig.Must(s.Missions.Poll(t.Context(), s.Owner, agent.ID, turn.ID, time.Hour)).Turn, 1)
}

func TestAnApprovalLapsesWhileTheTurnThatOvertookItIsOpen(t *testing.T) {
	for _, suspended := range []bool{false, true} {
		t.Run(fmt.Sprint("suspended: ", suspended), func(t *testing.T) {
			s := newScene(t)
			agent := s.NewAgent()
			s.StopTimers()
			turn := agent.Begin(rig.Input("hello"))
			ask(turn, time.Now())
			request := rig.Input("sibling")
			request.ConversationID = turn.Mission.ConversationID
			if sibling := agent.Begin(request); suspended {
				sibling.Suspend(signal("go"))
			}
			s.Another()
			m := s.until(agent, turn.ID, func(row index.Mission) bool { return row.Chore().Kind == 0 })
			equal(t, "the status", m.Status, api.Completed)
		})
	}
}
