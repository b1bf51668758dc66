package remote_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/remotetask"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/remote"
	"github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// scene is a gateway whose test answers in the runners' place.
type scene struct {
	*gatewaytest.Rig
	t     *testing.T
	agent gatewaytest.Agent
}

func newScene(t *testing.T) scene {
	t.Parallel()
	rig := gatewaytest.New(t)
	return scene{Rig: rig, t: t, agent: rig.NewAgent()}
}

// poll gives up on a cancel, or on an agent that nobody offers, after patience.
func (s scene) poll(rig *gatewaytest.Rig, patience time.Duration) {
	poller := remote.New(rig.Log.Conn, rig.Index, rig.Directory, rig.Missions)
	poller.CancelFor, poller.MissFor = patience, patience
	var running sync.WaitGroup
	running.Go(func() { poller.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func (s scene) answer(name string, with func(context.Context, remotetask.Question) remotetask.Answer) {
	gatewaytest.Check(remotetask.Questions.Answer(s.t.Context(), s.Log.Conn, name, config.Orgs{}, with))
}

func finished(_ context.Context, question remotetask.Question) remotetask.Answer {
	return remotetask.Answer{Heard: true, Done: true, Content: []byte("result of " + question.TaskID)}
}

// delegate suspends a turn on one task of each remote agent.
func delegate(turn *gatewaytest.Turn, names ...string) string {
	wait := &eventsv1.Wait{Kind: api.WaitChildren}
	for i, name := range names {
		id := fmt.Sprintf("%s-%d", name, i)
		wait.Children = append(wait.Children, &eventsv1.Child{CallId: id, Agent: name, Id: id, Remote: true})
	}
	turn.Suspend(wait)
	return turn.ID
}

func (s scene) begin() *gatewaytest.Turn { return s.agent.Begin(gatewaytest.Input("go")) }

func (s scene) report(woken *gatewaytest.Turn, callID string) *eventsv1.Reported {
	return gatewaytest.Must(s.Reader().At(s.t.Context(), s.agent.Agent, woken.Command.GetWoken().GetAnswers()[callID])).Event.GetReported()
}

func (s scene) cancel(missionID string) {
	gatewaytest.Must(s.Missions.Cancel(s.t.Context(), s.Owner, s.agent.ID, missionID))
}

func (s scene) awaitNoWork() {
	for alarmed := s.Index.Alarmed(); len(s.Index.RemoteWork()) > 0; alarmed = s.Index.Alarmed() {
		<-alarmed
	}
}

func TestTroubleIsWaitedOutLegAfterLeg(t *testing.T) {
	s := newScene(t)
	s.poll(s.Rig, time.Hour)
	s.poll(s.Another(), time.Hour)
	var asked atomic.Int32
	s.answer("flaky", func(ctx context.Context, question remotetask.Question) remotetask.Answer {
		switch asked.Add(1) {
		case 1, 2:
			return remotetask.Answer{Trouble: "it cannot be reached"}
		case 3:
			s.answer("late", finished) // Until now, no runner had this one.
			return remotetask.Answer{Heard: true}
		}
		return finished(ctx, question)
	})
	turn := s.agent.Resume(delegate(s.begin(), "flaky", "late"))
	for _, id := range []string{"flaky-0", "late-1"} {
		if got := s.report(turn, id); got.GetContent() != "result of "+id || got.GetIsError() {
			t.Errorf("%s was answered with %v", id, got)
		}
	}
	if got := s.report(s.agent.Resume(delegate(turn, "late")), "late-0"); got.GetContent() != "result of late-0" {
		t.Errorf("the next leg's task was answered with %v", got)
	}
}

func TestASlowAgentHoldsUpNoOther(t *testing.T) {
	s := newScene(t)
	s.poll(s.Rig, time.Hour)
	stuck, release := make(chan struct{}, 100), make(chan struct{})
	s.answer("quick", finished)
	s.answer("slow", func(ctx context.Context, question remotetask.Question) remotetask.Answer {
		stuck <- struct{}{}
		<-release
		return finished(ctx, question)
	})
	var names []string
	for range 2 * remotetask.AtOnce {
		names = append(names, "slow")
	}
	slow := delegate(s.begin(), names...)
	for range remotetask.AtOnce {
		<-stuck
	}
	began := time.Now()
	s.agent.Resume(delegate(s.begin(), "quick")).Complete("done")
	if took := time.Since(began); took > remotetask.Questions.Timeout/2 || len(stuck) > 0 {
		t.Errorf("the quick one took %v, and the slow one got %d questions too many", took, len(stuck))
	}
	close(release)
	if answers := s.agent.Resume(slow).Command.GetWoken().GetAnswers(); len(answers) != len(names) {
		t.Errorf("%d of %d tasks were answered", len(answers), len(names))
	}
}

func TestACancelIsTriedUntilItIsHeard(t *testing.T) {
	s := newScene(t)
	s.poll(s.Rig, time.Hour)
	followed := make(chan struct{})
	follow := sync.OnceFunc(func() { close(followed) })
	var cancels atomic.Int32
	s.answer("legal", func(_ context.Context, question remotetask.Question) remotetask.Answer {
		follow()
		return remotetask.Answer{Heard: !question.Cancel || cancels.Add(1) > 2}
	})
	mission := delegate(s.begin(), "legal")
	<-followed
	s.cancel(mission)
	if s.awaitNoWork(); cancels.Load() != 3 {
		t.Errorf("the cancel was asked for %d times, and the third was heard", cancels.Load())
	}
}

func TestAnAgentThatNobodyOffersIsGivenUp(t *testing.T) {
	s := newScene(t)
	offer := directory.Offer{RemoteAgents: map[string]config.RemoteAgent{"down": {}}}
	gatewaytest.Check(directory.PublishOffer(t.Context(), s.Log, offer, nil))
	gatewaytest.Check(s.Directory.Confirm(t.Context()))
	s.poll(s.Rig, 0)
	offered := delegate(s.begin(), "down")
	const want = `no runner has the remote agent "gone" for this organization any more, so the outcome of its task "gone-0" is unknown`
	if got := s.report(s.agent.Resume(delegate(s.begin(), "gone")), "gone-0"); got.GetContent() != want || !got.GetIsError() {
		t.Errorf("got %v", got)
	}
	if mission := s.agent.Get(offered); mission.Waiting == nil {
		t.Errorf("the task of an agent that is only down was given up: %+v", mission)
	}
	s.cancel(offered)
	s.awaitNoWork()
}

func TestADeleteJustAfterACancelLetsThatReachTheRemoteTask(t *testing.T) {
	s := newScene(t)
	s.poll(s.Rig, time.Hour)
	var cancels atomic.Int32
	s.answer("legal", func(_ context.Context, question remotetask.Question) remotetask.Answer {
		return remotetask.Answer{Heard: !question.Cancel || cancels.Add(1) > 1}
	})
	mission := delegate(s.begin(), "legal")
	s.cancel(mission)
	if gatewaytest.Check(s.Missions.Delete(t.Context(), s.Owner, s.agent.ID, mission)); cancels.Load() != 2 {
		t.Errorf("the cancel was asked for %d times, and the second would be heard", cancels.Load())
	}
}
