package schedules_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// ticksFrom fails unless the missions are for one tick each, a step apart.
func ticksFrom(t *testing.T, runs []api.Mission, first time.Time, step time.Duration) {
	t.Helper()
	for i, mission := range runs {
		if want := first.Add(time.Duration(i) * step); !mission.ScheduledFor.Equal(want) {
			t.Errorf("mission %d is for %v, want %v", i, mission.ScheduledFor, want)
		}
	}
}

func TestEachTickStartsOneMissionWithSeveralGateways(t *testing.T) {
	t.Parallel()
	for name, nodes := range map[string]int{"one server": 1, "three servers": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &scene{Rig: rig.On(t, natstest.Start(t, nodes)), t: t}
			s.agent = s.NewAgent()
			stop := s.run(s.Rig)
			s.run(s.Another())
			s.run(s.Another())
			first, second := s.create(s.Owner, everySecond), s.create(s.Owner, everySecond)
			s.awaitRuns(first.ID, 1)
			s.change(s.Owner, first.ID, api.ScheduleChange{Input: new("changed")})
			stop()
			for _, schedule := range []api.Schedule{first, second} {
				ticksFrom(t, s.awaitRuns(schedule.ID, 3), schedule.Next[0].Time, time.Second)
			}
		})
	}
}

func TestATickIsSkippedWhileTheLastRunIsUnfinished(t *testing.T) {
	s := newScene(t)
	s.run(s.Rig)
	created := s.create(s.Owner, api.ScheduleRequest{Every: "1s", Input: "go"})
	s.await("a skip", func() bool { return s.get(created.ID).Skipped > 0 })
	got, runs := s.get(created.ID), s.runs(created.ID)
	if len(runs) != 1 || got.LastRun.MissionID != runs[0].ID || !got.LastRun.ScheduledFor.Equal(created.Next[0].Time) ||
		!got.LastSkip.ScheduledFor.After(got.LastRun.ScheduledFor.Time) || got.LastSkip.Reason == "" {
		t.Fatalf("got %+v and %+v", got, runs)
	}
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, s.agent.ID, runs[0].ID))
	s.awaitRuns(created.ID, 2)
}

func TestCatchingUpAfterDowntime(t *testing.T) {
	s := newScene(t)
	latest, lastOfYear := s.overdue(366*24, api.CatchUpLatest, false)
	all, lastOfAll := s.overdue(4, api.CatchUpAll, false)
	none, _ := s.overdue(4, api.CatchUpNone, false)
	wasPaused, _ := s.overdue(4, api.CatchUpAll, true)
	retimed, _ := s.overdue(4, api.CatchUpAll, false)
	s.change(s.Owner, wasPaused, api.ScheduleChange{Paused: new(false)})
	s.change(s.Owner, retimed, api.ScheduleChange{Every: new("2h")})

	stop := s.run(s.Rig)
	s.awaitRuns(all, 2)
	stop()
	s.run(s.Another())
	s.awaitRuns(all, 4)
	s.awaitTick()
	for id, want := range map[string]int{latest: 1, all: 4, none: 0, wasPaused: 0, retimed: 0} {
		if got := s.get(id); len(s.runs(id)) != want || got.Skipped != 0 {
			t.Errorf("got %d missions, want %d: %+v", len(s.runs(id)), want, got)
		}
	}
	ticksFrom(t, s.runs(latest), lastOfYear, 0)
	ticksFrom(t, s.runs(all), lastOfAll.Add(-3*time.Hour), time.Hour)
}

func TestTicksFromBeforeALossAreNotCaughtUp(t *testing.T) {
	s := newScene(t)
	ctx, ledger := t.Context(), layout.CountSubject(0, "lost")
	id, last := s.overdue(4, api.CatchUpAll, false)
	loss := damage.Loss{Stream: layout.PartitionStream(s.agent.Partition), Found: last.Add(-90 * time.Minute), Messages: 1}
	rig.Must(s.Log.Partition(0).Append(ctx, stream.Write{
		Subject: ledger, Guard: ledger, OperationID: ids.New(ids.Long), Data: rig.Must(json.Marshal(map[string][]damage.Loss{"losses": {loss}})),
	}))
	rig.Check(s.Log.Damage.Check(ctx, ""))
	s.run(s.Rig)
	ticksFrom(t, s.awaitRuns(id, 2), last.Add(-time.Hour), time.Hour)
}

func TestAPausedAgentMissesItsTicks(t *testing.T) {
	s := newScene(t)
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, s.agent.ID, true))
	s.run(s.Rig)
	latest, last := s.overdue(3, api.CatchUpLatest, false)
	none := s.create(s.Owner, api.ScheduleRequest{Every: "1s", CatchUp: api.CatchUpNone, Input: "go"}).ID
	s.awaitTick()
	if got := append(s.runs(latest), s.runs(none)...); len(got) != 0 {
		t.Fatalf("while it was paused: %+v", got)
	}
	resumed := time.Now()
	rig.Check(s.Another().Missions.Pause(t.Context(), s.Owner, s.agent.ID, false))
	ticksFrom(t, s.awaitRuns(latest, 1), last, time.Hour)
	if got := s.awaitRuns(none, 1)[0].ScheduledFor; got.Before(resumed) {
		t.Errorf("the tick of %v ran, though the agent was paused until %v", got, resumed)
	}
}

func TestNoTickFollowsAPauseOrADelete(t *testing.T) {
	s := newScene(t)
	s.run(s.Another())
	// These are in the midst of storing ticks when they are stopped.
	paused, _ := s.overdue(5000, api.CatchUpAll, false)
	deleted, _ := s.overdue(5000, api.CatchUpAll, false)
	s.await("both to run", func() bool { return s.get(paused).LastRun != nil && s.get(deleted).LastRun != nil })
	s.change(s.Owner, paused, api.ScheduleChange{Paused: new(true)})
	rig.Check(s.Schedules.Delete(t.Context(), s.Owner, s.agent.ID, deleted))
	head := rig.Must(s.Log.Agent(s.agent.Agent).Head(t.Context())).Position
	s.awaitTick()
	for record, err := range s.Log.Agent(s.agent.Agent).Read(t.Context(), head, rig.Must(s.Log.Agent(s.agent.Agent).Head(t.Context())).Position) {
		if event := rig.Must(record, err).Event; event.GetQueued() != nil {
			t.Errorf("stored afterwards: %v", event)
		}
	}
}

func TestAScheduleWhoseCreatorLostAccessPausesAndSaysWhy(t *testing.T) {
	t.Parallel()
	for why, takeAway := range map[string]func(*scene, directory.Caller){
		"revoked": func(s *scene, creator directory.Caller) {
			rig.Check(s.Directory.RevokeCredential(s.t.Context(), s.member, directory.Keyring{}, creator.CredentialID))
		},
		"no longer assigned": func(s *scene, creator directory.Caller) {
			rig.Must(s.Directory.Unassign(s.t.Context(), s.Owner, s.agent.ID, creator.UserID))
		},
		"no longer a member": func(s *scene, creator directory.Caller) {
			rig.Check(s.Directory.RemoveMember(s.t.Context(), s.Owner, "", creator.UserID))
		},
	} {
		t.Run(why, func(t *testing.T) {
			s := newScene(t)
			s.run(s.Rig)
			_, key, err := s.Directory.CreateCredential(t.Context(), s.member, directory.Keyring{}, "key")
			creator := rig.Must(s.Directory.Authenticate(t.Context(), rig.Must(key, err), s.member.OrgID))
			id := s.create(creator, api.ScheduleRequest{Every: "300d", Input: "go"}).ID
			takeAway(s, creator)
			s.await("the pause", func() bool { return s.get(id).Paused })
			if got := s.get(id).PausedReason; !strings.Contains(got, why) {
				t.Errorf("got %q", got)
			}
			if got := s.change(s.Owner, id, api.ScheduleChange{Paused: new(false), Every: new("1s")}); got.CreatedBy != s.Owner.UserID || got.PausedReason != "" {
				t.Errorf("once resumed: %+v", got)
			}
			s.awaitRuns(id, 1)
		})
	}
}
