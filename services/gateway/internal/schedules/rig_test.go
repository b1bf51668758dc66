package schedules_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// scene is a team's agent, which its owner manages and a member uses. No runner ends its missions.
type scene struct {
	*rig.Rig
	t      *testing.T
	agent  rig.Agent
	member directory.Caller
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{Rig: rig.New(t), t: t}
	s.agent, s.member = s.Team()
	return s
}

// run has a gateway fire schedules until the test ends, or stop is called.
func (s *scene) run(gateway *rig.Rig) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { gateway.Schedules.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	s.t.Cleanup(stop)
	return stop
}

func (s *scene) create(caller directory.Caller, request api.ScheduleRequest) api.Schedule {
	return rig.Must(s.Schedules.Create(s.t.Context(), caller, s.agent.ID, request, ""))
}

func (s *scene) change(caller directory.Caller, id string, change api.ScheduleChange) api.Schedule {
	return rig.Must(s.Schedules.Change(s.t.Context(), caller, s.agent.ID, id, change))
}

func (s *scene) get(id string) api.Schedule {
	return rig.Must(s.Schedules.Get(s.t.Context(), s.Owner, s.agent.ID, id, time.Time{}))
}

// overdue stores an hourly schedule that has missed so many ticks, the last of them half an hour ago.
func (s *scene) overdue(ticks int, catchUp api.CatchUp, paused bool) (id string, last time.Time) {
	last = time.Now().Add(-30 * time.Minute).Truncate(time.Millisecond)
	origin := timestamppb.New(last.Add(-time.Duration(ticks) * time.Hour))
	return rig.Must(s.Directory.CreateSchedule(s.t.Context(), s.Owner, &controlv1.Schedule{
		AgentId: s.agent.ID, Id: ids.New(ids.Long), CreatedAt: origin, Origin: origin, Since: origin, Every: "1h", TimeZone: "UTC",
		CatchUp: string(catchUp), Overlap: string(api.OverlapSkip), Input: "late", Mode: "auto", Paused: paused,
	})).GetId(), last
}

// runs lists a schedule's missions, in the order that they were stored.
func (s *scene) runs(id string) (runs []api.Mission) {
	page := rig.Must(s.Missions.List(s.t.Context(), s.Owner, s.agent.ID, missions.Query{Limit: 100}))
	for mission, err := range page.Missions {
		if rig.Must(mission, err).ScheduleID == id {
			runs = append(runs, mission)
		}
	}
	slices.Reverse(runs)
	return runs
}

func (s *scene) awaitRuns(id string, count int) []api.Mission {
	s.t.Helper()
	s.await("the schedule's missions", func() bool { return len(s.runs(id)) >= count })
	return s.runs(id)
}

// awaitTick returns once a new schedule has ticked, by when any that was due earlier has too.
func (s *scene) awaitTick() {
	s.t.Helper()
	clock := s.NewAgent()
	id := rig.Must(s.Schedules.Create(s.t.Context(), s.Owner, clock.ID, everySecond, "")).ID
	s.await("a tick", func() bool {
		return rig.Must(s.Schedules.Get(s.t.Context(), s.Owner, clock.ID, id, time.Time{})).LastRun != nil
	})
}

func (s *scene) await(what string, holds func() bool) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	for !holds() {
		if !pace.Pause(ctx, 50*time.Millisecond) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var (
	daily       = api.ScheduleRequest{Cron: "@daily", Input: "go"}
	everySecond = api.ScheduleRequest{Every: "1s", Overlap: api.OverlapQueue, Input: "go"}
)
