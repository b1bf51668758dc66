package erase_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func (s scene) signal(missionID, name, payload string) {
	rig.Must(s.Missions.Signal(s.t.Context(), s.Owner, s.agent.ID, missionID, missions.Signal{Name: name, Payload: json.RawMessage(`"` + payload + `"`)}))
}

func waitFor(name string) *eventsv1.Wait {
	return &eventsv1.Wait{Kind: api.WaitSignal, CallId: "call", Signal: name}
}

func TestRetentionSparesAllThatWaitsAndGoesPastIt(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	sleeper := s.agent.Begin(rig.Input("go"))
	sleeper.Write("a", "sleepers-file")
	sleeper.Suspend(waitFor("go"))
	s.signal(sleeper.ID, "later", "early-signal")
	later := rig.Input("delayed-start")
	later.StartAt.Time = time.Now().Add(time.Hour)
	delayed := s.agent.Send(later)

	parent, wait := s.agent.Begin(rig.Input("go")), &eventsv1.Wait{Kind: api.WaitChildren}
	for _, call := range []string{"quick", "slow"} {
		wait.Children = append(wait.Children, &eventsv1.Child{CallId: call, Agent: s.agent.ID, Id: ids.Ordered(time.Now()), Input: call})
	}
	parent.Suspend(wait)
	s.agent.AwaitChildren(parent)
	s.agent.Resume(wait.GetChildren()[0].GetId()).Complete("childs-result")
	slow := s.agent.Resume(wait.GetChildren()[1].GetId())
	slow.Suspend(waitFor("go"))

	s.agent.Run("expired-mission")
	s.expire()
	s.awaitGone("expired-mission")

	// A gateway that builds its index from what is left carries all of it on.
	s.StopDispatch()
	s.StopTimers()
	agent := s.agent.Via(s.Another())
	s.signal(sleeper.ID, "go", "")
	leg := agent.Resume(sleeper.ID)
	if got := contents(t, leg.Files()); got != "sleepers-file" {
		t.Errorf("the sleeper has the files %q", got)
	}
	leg.Suspend(waitFor("later"))
	agent.Resume(sleeper.ID).Complete("")
	s.signal(slow.ID, "go", "")
	agent.Resume(slow.ID).Complete("")
	last := agent.Resume(parent.ID)
	if answers := last.Command.GetWoken().GetAnswers(); len(answers) != 2 || !s.stores("childs-result") || agent.Get(delayed.Mission.ID).Status != api.Queued {
		t.Errorf("the parent has the answers %v", answers)
	}
	last.Complete("")
	s.expire()
	s.awaitGone("childs-result", "early-signal", "sleepers-file")
}

func TestADeleteErasesEveryLegAndSignal(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	turn := s.agent.Begin(rig.Input("go"))
	turn.Say("first-leg")
	turn.Suspend(waitFor("go"))
	s.agent.Begin(rig.Input("takes the lane"))
	s.signal(turn.ID, "unread-name", "unread-signal")
	s.signal(turn.ID, "go", "read-signal")
	leg := s.agent.Resume(turn.ID)
	leg.Say("second-leg")
	leg.Suspend(waitFor("never-sent"))
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, s.agent.ID, turn.ID))
	s.delete(turn)
	s.awaitGone("first-leg", "second-leg", "read-signal", "unread-name", "never-sent")
}

func TestAParentGoesOnOnceTheAgentOfAChildThatAsksIsRemoved(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	specialist, parent, childID := s.NewAgent(), s.agent.Begin(rig.Input("go")), ids.Ordered(time.Now())
	parent.Suspend(&eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{{CallId: "call", Agent: specialist.ID, Id: childID, Input: "part"}}})
	s.agent.AwaitChildren(parent)
	specialist.Resume(childID).Complete("childs-question", rig.Approval("a"))
	rig.Must(s.Directory.RemoveAgent(t.Context(), s.Owner, specialist.ID))
	s.awaitGone("childs-question")
	if _, err := s.Reader().FreshRow(t.Context(), specialist.Agent, childID); err == nil {
		t.Fatal("the index still has the child")
	}
	s.agent.Resume(parent.ID)
}

func TestARebuiltIndexKeepsARunBehindTheOneBeforeADeletedOne(t *testing.T) {
	s, schedule := newScene(t, &eventsv1.Settings{}), ids.New(ids.Short)
	var runs []string
	for i, input := range []string{"first", "deleted-run", "third"} {
		rig.Check(s.Missions.Tick(t.Context(), s.agent.Agent, missions.Tick{
			ScheduleID: schedule, At: time.Unix(int64(i), 0), Creator: s.Owner, Request: api.StartRequest{Input: input}, Queue: true, Stands: func() bool { return true },
		}))
		runs = append(runs, s.ticks(schedule)[0].GetMissionId())
	}
	first := s.agent.Resume(runs[0])
	rig.Check(s.Missions.Delete(t.Context(), s.Owner, s.agent.ID, runs[1]))
	s.awaitGone("deleted-run")
	if work := s.work(s.Another()); work.Held != 1 {
		t.Fatalf("got %+v", work)
	}
	first.Complete("")
	s.agent.Resume(runs[2])
}

func TestALastTickOutlivesItsMission(t *testing.T) {
	for name, erase := range map[string]func(scene, ...*rig.Turn){"delete": scene.delete, "retention": func(s scene, _ ...*rig.Turn) { s.expire() }} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, &eventsv1.Settings{})
			tick := missions.Tick{ScheduleID: ids.New(ids.Short), At: time.Now(), Creator: s.Owner, Request: api.StartRequest{Input: "the-run"}, Stands: func() bool { return true }}
			rig.Check(s.Missions.Tick(t.Context(), s.agent.Agent, tick))
			run := s.agent.Resume(s.ticks(tick.ScheduleID)[0].GetMissionId())
			run.Complete("")
			erase(s, run)
			s.awaitGone("the-run")
			for _, text := range []string{"", "later-mission"} { // The event that then holds the tick goes too.
				if text != "" {
					s.agent.Run(text)
					s.expire()
					s.awaitGone(text)
				}
				if err := s.Another().Missions.Tick(t.Context(), s.agent.Agent, tick); !errors.Is(err, missions.ErrTickTaken) {
					t.Errorf("the same tick again gave %v", err)
				}
			}
		})
	}
}

func TestRetentionForgetsOnlyTheTicksOfDeletedSchedules(t *testing.T) {
	s := newScene(t, &eventsv1.Settings{})
	live := rig.Must(s.Directory.CreateSchedule(t.Context(), s.Owner, &controlv1.Schedule{AgentId: s.agent.ID, Id: ids.New(ids.Short)})).GetId()
	schedules := []string{live, ids.New(ids.Short)}
	for _, id := range schedules {
		tick := missions.Tick{ScheduleID: id, At: time.Now().AddDate(-1, 0, 0), Creator: s.Owner, Request: api.StartRequest{Input: "the-run"}, Stands: func() bool { return true }}
		rig.Check(s.Missions.Tick(t.Context(), s.agent.Agent, tick))
	}
	s.agent.Run("expired-mission")
	for _, tick := range s.ticks(schedules...) {
		s.agent.Resume(tick.GetMissionId()).Complete("")
	}
	s.expire()
	if ticks := s.ticks(schedules...); ticks[0] == nil || ticks[1] != nil {
		t.Errorf("got %v", ticks)
	}
}

func (s scene) ticks(scheduleIDs ...string) []*eventsv1.Tick {
	ticks, _, err := s.Missions.Ticks(s.t.Context(), s.agent.Agent, true, scheduleIDs...)
	rig.Check(err)
	return ticks
}
