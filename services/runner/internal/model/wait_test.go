package model

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/clock"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	nap        = `sleep {"seconds":3600}`
	awaitPaid  = `wait_for_signal {"name":"paid"}`
	napIsOver  = "The sleep is over."
	waitWasCut = "Cut short: the turn ended before this wait"
)

// waitingRig also has the tools of time, until a test takes sleep away.
func waitingRig(t *testing.T, steps ...[]mockmodel.ToolCall) *rig {
	r := newRig(t, mockmodel.Script(steps...))
	others := r.toolbox.(box).tools
	r.toolbox = box{tools: func(ws *workspace.Workspace) []tool.Tool {
		if r.without == clock.Sleep.Name {
			return others(ws)
		}
		return append(others(ws), clock.Sleep, clock.WaitForSignal)
	}}
	return r
}

// suspend runs a leg that must end in a wait of a kind.
func (r *rig) suspend(turn *runtimetest.Turn, kind string) *eventsv1.Wait {
	r.t.Helper()
	outcome, err := r.Run(r.t.Context(), turn)
	if err != nil || outcome.Wait.GetKind() != kind || outcome.Result != "" || outcome.Pending != nil {
		r.t.Fatalf("got %v, %v, want a wait for %s", outcome, err, kind)
	}
	return outcome.Wait
}

func TestWaitsOfOneReplyGoOneAfterAnother(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r, turn := waitingRig(t, calls("look", nap, "look {\"again\":1}", `sleep {"seconds":0}`, awaitPaid, "send")), runtimetest.New(command(format, "go"))
		wait := r.suspend(turn, api.WaitSleep)
		if len(r.runs["look"]) != 1 {
			t.Errorf("before the sleep, look ran as %v", r.runs["look"])
		}
		turn = turn.Wake(wait, events.WokenByTime)
		turn = turn.Wake(r.suspend(turn, api.WaitSignal), events.WokenBySignal, runtimes.Awaited{Content: `{"cents":5}`})
		ended := r.finish(turn)
		r.wantResults("look done", napIsOver, "look done", "It is now", `{"cents":5}`, "send done")
		r.wantGrowth()
		if turn.Streamed() != "Step 1. "+ended.GetResult() || len(r.seen()) != 2 {
			t.Errorf("streamed %q in %d calls of the model", turn.Streamed(), len(r.seen()))
		}
	})
}

func TestTakeoverDoesNotBeginASleepAnew(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(nap)), runtimetest.New(command(mockmodel.Chat, "go"))
	r.suspend(turn, api.WaitSleep)
	turn, began := turn.TakeOver(), time.Now().Add(-time.Minute)
	turn.Recorded()[1].Time = timestamppb.New(began)
	if until := r.suspend(turn, api.WaitSleep).GetUntil().AsTime(); !until.Equal(began.Add(time.Hour)) || len(turn.Steps()) != 2 {
		t.Errorf("it sleeps until %v, after %d steps", until, len(turn.Steps()))
	}
}

func TestWokenTurnNeedsNeitherItsToolNorItsTime(t *testing.T) {
	t.Parallel()
	start := command(mockmodel.Chat, "go")
	start.Mode = "plan"
	r, turn := waitingRig(t, calls(nap)), runtimetest.New(start)
	turn = turn.Wake(r.suspend(turn, api.WaitSleep), events.WokenByTime)
	r.without = clock.Sleep.Name
	r.finish(turn)
	r.wantResults(napIsOver)
	if i := slices.IndexFunc(turn.Steps(), func(step *eventsv1.Event) bool { return step.GetToolEnded().GetDuration() != nil }); i >= 0 {
		t.Errorf("the wait counts as work: %v", turn.Steps()[i])
	}
}

func TestSteerEndsASleepAndIsRead(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(nap)), runtimetest.New(command(mockmodel.Anthropic, "go"))
	wait := r.suspend(turn, api.WaitSleep)
	turn.Send("Never mind.")
	r.finish(turn.Wake(wait, events.WokenBySteer))
	if r.wantResults("A message from the user ended the wait early"); r.last().Input() != "Never mind." {
		t.Errorf("the model read %q", r.last().Input())
	}
}

func TestWaitThatWasCanceledReadsAsCutShort(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(awaitPaid, nap)), runtimetest.New(command(mockmodel.Anthropic, "go"))
	r.suspend(turn, api.WaitSignal)
	r.finish(reply(turn, canceled, &eventsv1.Started{Input: "And?"}))
	r.wantResults(waitWasCut, "Not started")
}

func TestCallsAfterAWaitAreInDoubtIfEventsWereLostDuringIt(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(nap, "send", "look"), calls("send")), runtimetest.New(command(mockmodel.Chat, "go"))
	turn = turn.Wake(r.suspend(turn, api.WaitSleep), events.WokenByTime)
	turn.About.Doubted = len(turn.Recorded())
	// Just after the second reply, whose call no loss can have hidden.
	r.die(turn, 9)
	r.finish(turn.TakeOver())
	r.wantResults(napIsOver, "Outcome unknown", "look done", "send done")
}

func TestExpiredApprovalReadsAsUnanswered(t *testing.T) {
	t.Parallel()
	start := command(mockmodel.Chat, "go")
	start.Settings.Approvals = []string{"send"}
	r, turn := waitingRig(t, calls("send", "look")), runtimetest.New(start)
	ended := r.finish(turn)
	r.finish(reply(turn, ended, &eventsv1.Started{Approvals: []*eventsv1.Approval{{Id: ended.GetPending()[0].GetId(), Expired: true}}}))
	if r.wantResults("Declined: nobody answered", "Not started"); len(r.runs) != 0 || !strings.Contains(r.last().Results()[0], "in time") {
		t.Errorf("these ran: %v", r.runs)
	}
}

func TestAModelCannotAskForEverWhenNobodyAnswers(t *testing.T) {
	t.Parallel()
	start := command(mockmodel.Chat, "go")
	start.Settings.Approvals = []string{"send"}
	r, turn := waitingRig(t, calls("send"), calls("send"), calls("send"), calls("send")), runtimetest.New(start)
	ended := r.finish(turn)
	for range maxUnattended {
		turn = reply(turn, ended, &eventsv1.Started{Approvals: []*eventsv1.Approval{{Id: ended.GetPending()[0].GetId(), Expired: true}}})
		ended = r.finish(turn)
	}
	if r.wantResults("Declined", "Declined", "Declined", "Not started: it needs approval, and nobody"); len(ended.GetPending()) > 0 || len(r.runs) > 0 {
		t.Errorf("it ended in %v, after %v", ended, r.runs)
	}
}
