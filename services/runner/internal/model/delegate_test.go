package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/remote"
)

func leadTurn(approvals ...string) *runtimetest.Turn {
	start := command(mockmodel.Anthropic, "go")
	start.Settings.Approvals = approvals
	start.Delegates = []*eventsv1.Delegate{{Agent: "a1", Name: "near"}, {Agent: "far", Remote: true}}
	return runtimetest.New(start)
}

func handTo(agent, input string) string {
	return fmt.Sprintf(`delegate {"agent":%q,"input":%q}`, agent, input)
}

// sending makes send the remote agents, and returns how often each input has been sent.
func (r *rig) sending(send func(ctx context.Context, input string) (remote.Task, error)) map[string]int {
	sent, b := map[string]int{}, r.toolbox.(box)
	b.send = func(ctx context.Context, _, _, input string) (remote.Task, error) {
		r.mu.Lock()
		sent[input]++
		r.mu.Unlock()
		return send(ctx, input)
	}
	r.toolbox = b
	return sent
}

// answered wakes a turn whose children each answer with their input or their task's id.
func answered(turn *runtimetest.Turn, wait *eventsv1.Wait) *runtimetest.Turn {
	var answers []runtimes.Awaited
	for _, child := range wait.GetChildren() {
		answers = append(answers, runtimes.Awaited{Content: "did " + child.GetInput() + child.GetId()})
	}
	return turn.Wake(wait, events.WokenByChildren, answers...)
}

func TestDelegationsOfOneReplyShareOneWait(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("near", "a"), "send", handTo("nobody", "b"), handTo("a1", "c"), handTo("a1", "d"), nap)), leadTurn()
	wait := r.suspend(turn, api.WaitChildren)
	if len(wait.GetChildren()) != 3 || len(r.runs["send"]) != 1 {
		t.Fatalf("it waits for %v after %v", wait, r.runs)
	}
	turn = turn.Wake(wait, events.WokenByChildren, runtimes.Awaited{Content: strings.Repeat("x", 1<<20)}, runtimes.Awaited{Content: "It broke.", IsError: true})
	r.finish(turn.Wake(r.suspend(turn, api.WaitSleep), events.WokenByTime))
	r.wantResults("[This output of 1048576 bytes is clipped. All of it is in", "send done", `Not started: "nobody"`, "It broke.", "[The agent ended with no text.]", napIsOver)
	if failures := count(turn, func(step *eventsv1.Event) bool { return step.GetToolEnded().GetIsError() }); failures != 2 {
		t.Errorf("%d results are errors", failures)
	}
}

func TestChildrensAnswersOutliveALegThatCannotGetItsTools(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("a1", "a"), handTo("a1", "b"))), leadTurn()
	turn = turn.Wake(r.suspend(turn, api.WaitChildren), events.WokenByChildren, runtimes.Awaited{Content: "First."}, runtimes.Awaited{Content: strings.Repeat("x", 1<<20)})
	working, down := r.toolbox, errors.New("the MCP server is down")
	r.toolbox = box{broken: down}
	if _, err := r.Run(t.Context(), turn); !errors.Is(err, down) {
		t.Fatalf("got %v", err)
	}
	r.toolbox = working
	r.finish(reply(turn, &eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED}, &eventsv1.Started{Input: "Go on."}))
	r.wantResults("First.", "[This output of 1048576 bytes is clipped. All of it is in")
}

func TestChildrenAreCountedOverAllLegs(t *testing.T) {
	t.Parallel()
	var many []string
	for i := range events.MaxChildren - 1 {
		many = append(many, handTo("near", fmt.Sprint(i)))
	}
	r, turn := waitingRig(t, calls(many...), calls(handTo("near", "last"), handTo("near", "over"))), leadTurn()
	turn = answered(turn, r.suspend(turn, api.WaitChildren))
	r.suspend(turn, api.WaitChildren)
	turn = turn.TakeOver()
	r.finish(answered(turn, r.suspend(turn, api.WaitChildren)))
	if got := r.last().Results()[len(many):]; got[0] != "did last" || !strings.Contains(got[1], "limit of 100 children") {
		t.Errorf("got %q", got)
	}
}

func TestDelegationObeysApprovalsAndPlanMode(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("near", "a"), handTo("near", "b"))), leadTurn("delegate")
	ended := r.finish(turn)
	turn = reply(turn, ended, &eventsv1.Started{
		Delegates: turn.About.Command.GetDelegates(), Approvals: []*eventsv1.Approval{{Id: ended.GetPending()[1].GetId(), Approved: true}},
	})
	r.finish(answered(turn, r.suspend(turn, api.WaitChildren)))
	r.wantResults("Denied", "did b")

	turn = leadTurn()
	turn.About.Command.Mode = "plan"
	r.finish(turn)
	r.wantResults("Not started: in plan mode", "Not started: in plan mode")
}

func TestRemoteSendsRunTogether(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("far", "slow"), handTo("far", "quick"), handTo("far", "refused"), handTo("far", "lost"))), leadTurn()
	var together sync.WaitGroup
	together.Add(4)
	r.sending(func(_ context.Context, input string) (remote.Task, error) {
		together.Done()
		if together.Wait(); input == "lost" {
			return remote.Task{}, errors.New("the line broke")
		}
		return remote.Task{ID: "task", Done: input != "slow", Content: input, IsError: input == "refused"}, nil
	})
	wait := r.suspend(turn, api.WaitChildren)
	r.finish(answered(turn, wait))
	r.wantResults("did task", "quick", "refused", "Outcome unknown")

	r.finish(reply(turn, canceled, &eventsv1.Started{Input: "And?"}))
	r.wantResults("Cut short: the turn ended before the agent answered", "quick", "refused", "Outcome unknown")
}

func TestHandoverLetsASendFinish(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("far", "a"), handTo("near", "b"))), leadTurn()
	sent := r.sending(func(ctx context.Context, _ string) (remote.Task, error) { return remote.Task{ID: "task"}, ctx.Err() })
	if _, err := r.Run(t.Context(), drainsAtIntent{turn}); !errors.Is(err, runtimes.ErrHandOver) {
		t.Fatal(err)
	}
	turn = turn.TakeOver()
	r.finish(answered(turn, r.suspend(turn, api.WaitChildren)))
	if r.wantResults("did task", "did b"); sent["a"] != 1 {
		t.Errorf("sent %v", sent)
	}
}

func TestCancelGivesASendAMomentToLearnItsTask(t *testing.T) {
	t.Parallel()
	r, turn := waitingRig(t, calls(handTo("far", "stuck"), handTo("far", "prompt"))), leadTurn()
	work, cancel := context.WithCancel(t.Context())
	r.sending(func(ctx context.Context, input string) (remote.Task, error) {
		if input == "stuck" {
			<-ctx.Done()
		}
		cancel()
		return remote.Task{ID: "task"}, ctx.Err()
	})
	if _, err := r.Run(work, turn); !errors.Is(err, context.Canceled) || count(turn, (*eventsv1.Event).GetDelegated) != 1 {
		t.Errorf("got %v after %v", err, turn.Steps())
	}
}

type drainsAtIntent struct{ *runtimetest.Turn }

func (d drainsAtIntent) Record(step *eventsv1.Event) error {
	if step.GetToolStarted() != nil {
		d.Drain()
	}
	return d.Turn.Record(step)
}

func TestCrashAtEveryPointOfDelegating(t *testing.T) {
	t.Parallel()
	// Two for each step: a reply, two intents and a task's id.
	const points = 2 * 4
	for point := range points + 1 {
		r, turn := waitingRig(t, calls(handTo("near", "a"), handTo("far", "b"))), leadTurn()
		sent := r.sending(func(context.Context, string) (remote.Task, error) { return remote.Task{ID: "task"}, nil })
		if died := r.die(turn, point); died != (point < points) {
			t.Fatalf("point %d: died is %t", point, died)
		}
		wantSends, want := 1, "did task"
		if len(turn.Steps()) == 3 {
			wantSends, want = sent["b"], "Outcome unknown"
		}
		turn = turn.TakeOver()
		wait := r.suspend(turn, api.WaitChildren)
		for turn = answered(turn, wait); r.die(turn, 1); {
			turn = turn.TakeOver()
		}
		r.wantResults("did a", want)
		local := slices.DeleteFunc(slices.Clone(wait.GetChildren()), (*eventsv1.Child).GetRemote)
		if intents := count(turn, (*eventsv1.Event).GetToolStarted); sent["b"] != wantSends || len(local) != 1 || intents != 2 {
			t.Errorf("point %d: sent %v after %d intents, and waited for %v", point, sent, intents, wait)
		}
	}
}
