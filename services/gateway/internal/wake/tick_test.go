package wake_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

const daily = "0123456789abcdef"

func (s scene) tick(agent rig.Agent, second int64, queue bool) error {
	return s.Missions.Tick(s.t.Context(), agent.Agent, missions.Tick{
		ScheduleID: daily, At: time.Unix(second, 0), Creator: s.Owner, Request: api.StartRequest{Input: "tick"}, Queue: queue, Stands: func() bool { return true },
	})
}

func (s scene) lastTick(agent rig.Agent) *eventsv1.Tick {
	ticks, _, err := s.Missions.Ticks(s.t.Context(), agent.Agent, true, daily)
	rig.Check(err)
	return ticks[0]
}

func TestATickIsStoredOnceAndSkippedWhileTheLastRunWaits(t *testing.T) {
	s := newScene(t)
	agent, other := s.NewAgent(), scene{s.Another(), t}
	var all sync.WaitGroup
	var stored atomic.Int32
	for _, gateway := range []scene{s, s, other, other} {
		all.Go(func() {
			if err := gateway.tick(agent, 1, false); err == nil {
				stored.Add(1)
			} else if !errors.Is(err, missions.ErrTickTaken) {
				t.Error(err)
			}
		})
	}
	all.Wait()
	equal(t, "stored", stored.Load(), 1)
	run := agent.Resume(s.lastTick(agent).GetMissionId())
	if m := agent.Get(run.ID); m.ScheduleID != daily || m.ScheduledFor.Unix() != 1 {
		t.Errorf("got %+v", m)
	}
	run.Suspend(signal("go"))
	rig.Check(s.tick(agent, 2, false))
	if tick := other.lastTick(agent); tick.GetSkipped() != 1 || tick.GetSkippedFor().GetSeconds() != 2 || tick.GetMissionId() != run.ID {
		t.Errorf("got %v", tick)
	}
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, run.ID))
	rig.Must(s.Directory.SetLimit(t.Context(), s.Owner, "", &directory.Limit{Messages: 1, Per: "month"}))
	rig.Check(other.tick(agent, 3, false))
	agent.Resume(s.lastTick(agent).GetMissionId()).Complete("")
	rig.Check(other.tick(agent, 4, false))
	equal(t, "the reason", s.lastTick(agent).GetSkipReason(), "the organization had reached its message limit")
}

func TestQueuedRunsOfAScheduleNeverOverlap(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgentWith(&eventsv1.Settings{Concurrency: 9})
	var runs []string
	for second := range int64(5) {
		rig.Check(s.tick(agent, second, true))
		runs = append(runs, s.lastTick(agent).GetMissionId())
	}
	agent.Resume(runs[0]).Suspend(signal("go"))
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, runs[1]))
	rig.Check(s.Missions.Delete(t.Context(), s.Owner, agent.ID, runs[2]))
	agent.Run("no run of the schedule")
	equal(t, "held", rig.Must(s.Index.Inbox(agent.Agent)).Held, 2)
	rig.Check(s.signal(agent, runs[0], "go", "", ""))
	agent.Resume(runs[0]).Complete("")
	fourth := agent.Resume(runs[3])
	equal(t, "held", rig.Must(s.Index.Inbox(agent.Agent)).Held, 1)
	fourth.Complete("")
	agent.Resume(runs[4])
}

func TestARunWaitsForAnEarlierOneThoughTheLastWasWithdrawn(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		t.Run(fmt.Sprint("deleted: ", deleted), func(t *testing.T) {
			s := newScene(t)
			agent := s.NewAgentWith(&eventsv1.Settings{Concurrency: 9})
			run := func(second int64) string {
				rig.Check(s.tick(agent, second, true))
				return s.lastTick(agent).GetMissionId()
			}
			first, last := agent.Resume(run(1)), run(2)
			if deleted {
				rig.Check(s.Missions.Delete(t.Context(), s.Owner, agent.ID, last))
			} else {
				rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, last))
			}
			rig.Check(s.tick(agent, 3, false))
			if tick := s.lastTick(agent); tick.GetSkipped() != 1 {
				t.Fatalf("got %v", tick)
			}
			next := run(4)
			equal(t, "held", rig.Must(s.Index.Inbox(agent.Agent)).Held, 1)
			first.Complete("")
			agent.Resume(next).Complete("")

			agent.Begin(rig.Message(first.ID, "an old run that goes on holds up none"))
			agent.Resume(run(5))
		})
	}
}

func TestATickThatWasPickedBeforeTheClockWasSetBackIsNotStored(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	err := s.Missions.Tick(t.Context(), agent.Agent, missions.Tick{
		ScheduleID: daily, At: time.Now(), Picked: time.Now().Add(time.Hour), Creator: s.Owner, Request: api.StartRequest{Input: "tick"}, Stands: func() bool { return true },
	})
	if !errors.Is(err, missions.ErrTickTaken) || s.lastTick(agent) != nil {
		t.Errorf("got %v and %v", err, s.lastTick(agent))
	}
}
