package e2e

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

const (
	aDay      = 24 * 60 * 60
	sleepOver = "The sleep is over."
)

func TestSleepSurvivesAKillAsOneTurn(t *testing.T) {
	t.Parallel()
	server, receiver := serveObedient(t), newWebhookReceiver(t)
	mission := receiver.start(server.Client, waiter(server.Client, "Sleeper"), orders(sleeping(1.5), awaiting("go")))
	before := server.Events(mission, 0)
	var wait api.Wait
	if err := json.Unmarshal(before.Until(api.FrameWaiting).Data, &wait); err != nil || wait.Kind != api.WaitSleep || wait.Until.IsZero() {
		t.Fatalf("got %+v, %v", wait, err)
	}
	server.Restart()
	after := server.Events(mission, before.LastID)
	if after.Until(api.FrameToolEnd); time.Now().Before(wait.Until.Time) {
		t.Errorf("it woke before %v", wait.Until)
	}
	after.Until(api.FrameWaiting)
	sendSignal(server.Client, mission, "go", "1")
	frames := slices.Concat(before.Frames, after.Rest())

	mission = server.Get(mission)
	loopWant(t, mission, sleepOver, "1")
	var story []string
	for _, frame := range frames {
		if frame.TurnID != mission.ID+"-1" {
			t.Errorf("a frame of another turn: %s", harness.JSON(frame))
		} else if !slices.Contains([]api.FrameType{api.FrameText, api.FrameThinking, api.FrameUsage}, frame.Type) {
			story = append(story, string(frame.Type))
		}
	}
	if got := strings.Join(story, " "); got != "user tool_start waiting tool_end tool_start waiting tool_end done" || harness.Fold(t, frames) != "Step 1. Step 2. "+mission.Result {
		t.Errorf("the stream was %s, with the text %q", got, harness.Fold(t, frames))
	}
	if replayed := server.Events(mission, 0).Rest(); len(replayed) != len(frames) || mission.Turn != 1 || mission.Waiting != nil {
		t.Errorf("%d frames were followed, and %d replayed, of %s", len(frames), len(replayed), harness.JSON(mission))
	}
	delivered := receiver.answer(http.StatusOK)
	if awaitWebhook(server.Client, mission); !strings.Contains(string(delivered.body), sleepOver) || len(receiver.arrived) > 0 {
		t.Errorf("got the webhook %s, and %d more", delivered.body, len(receiver.arrived))
	}
}

func TestWaiting(t *testing.T) {
	t.Parallel()
	eachOn(t, serveObedient(t), map[string]func(*testing.T, *harness.Client){
		"frees the scope, and sees its files afterwards": func(t *testing.T, c *harness.Client) {
			agent := waiter(c, "Sharer")
			write := func(path, content string) []mockmodel.ToolCall {
				return calling("write_file", `{"path":%q,"content":%q}`, path, content)
			}
			sleeper := send(c, agent, api.StartRequest{Scope: "s", Input: orders(write("a", "old"), awaiting("go"), calling("read_file", `{"path":"a"}`), write("b", "mine"))})
			suspended(c, sleeper, api.WaitSignal)
			loopWant(t, c.Finish(send(c, agent, api.StartRequest{Scope: "s", Input: orders(write("a", "new"))})), "Wrote")
			sendSignal(c, sleeper, "go", "1")
			loopWant(t, c.Finish(sleeper), "Wrote", "1", "new", "Wrote")
			both := orders(calling("read_file", `{"path":"a"}`), calling("read_file", `{"path":"b"}`))
			loopWant(t, c.Finish(send(c, agent, api.StartRequest{Scope: "s", Input: both})), "new", "mine")
		},
		"for signals that come early, late and never": func(t *testing.T, c *harness.Client) {
			soon := func(name string) []mockmodel.ToolCall {
				return calling("wait_for_signal", `{"name":%q,"timeoutSeconds":0}`, name)
			}
			mission := c.Start(waiter(c, "Listener"), orders(awaiting("Late"), awaiting("early"), soon("early"), soon("early")))
			if waiting := suspended(c, mission, api.WaitSignal).Waiting; waiting.Name != "late" || !waiting.Until.IsZero() {
				t.Errorf("got %+v", waiting)
			}
			sendSignal(c, mission, "early", `{"n":1}`, "Idempotency-Key", "once")
			sendSignal(c, mission, "early", `{"n":1}`, "Idempotency-Key", "once")
			sendSignal(c, mission, "EARLY", `{"n":2}`)
			sendSignal(c, mission, "late", `{"n":3}`)
			loopWant(t, c.Finish(mission), `{"n":3}`, `{"n":1}`, `{"n":2}`, "Timed out")
		},
		"ends at a steer, with the reply's other waits": func(t *testing.T, c *harness.Client) {
			mission := suspended(c, c.Start(waiter(c, "Steered"), orders(slices.Concat(sleeping(aDay), awaiting("go")))), api.WaitSleep)
			sendTo(c, mission, api.Steer, "Stop.")
			loopWant(t, awaitTurn(c, mission, 1), "A message from the user ended the wait early, with 86", "A message from the user", "Stop.")
		},
		"is cut short by an interrupt or a cancel": func(t *testing.T, c *harness.Client) {
			agent := waiter(c, "Roused")
			interrupted, canceled := suspended(c, c.Start(agent, orders(sleeping(aDay))), api.WaitSleep), suspended(c, c.Start(agent, orders(sleeping(aDay))), api.WaitSleep)
			sendTo(c, interrupted, api.Interrupt, "Up!")
			loopWant(t, awaitTurn(c, interrupted, 2), "Cut short", "Up!")
			if got := c.Cancel(canceled); got.Status != api.Canceled || got.Waiting != nil || got.Turn != 1 {
				t.Errorf("got %s", harness.JSON(got))
			}
			loopWant(t, c.Finish(c.Reply(canceled, "And?")), "Cut short", "And?")
		},
		"keeps a message until the turn is over": func(t *testing.T, c *harness.Client) {
			mission := suspended(c, c.Start(waiter(c, "Patient"), orders(awaiting("go"))), api.WaitSignal)
			sendTo(c, mission, api.Queue, "Next.")
			sendSignal(c, mission, "go", "1")
			loopWant(t, awaitTurn(c, mission, 2), "1", "Next.")
		},
		"counts steps over all legs, and no time": func(t *testing.T, c *harness.Client) {
			mission := c.Finish(c.Start(waiter(c, "Bounded", "--max-steps", "2", "--max-seconds", "2"), orders(sleeping(2.1), sleeping(0.05))))
			if mission.Status != api.Failed || !strings.Contains(mission.Error, "step limit of 2") || mission.Usage.OutputTokens != 20 {
				t.Errorf("got %s", harness.JSON(mission))
			}
		},
		"counts tokens over all legs": func(t *testing.T, c *harness.Client) {
			// Each reply costs 110 tokens, so no leg alone reaches the limit.
			mission := c.Finish(c.Start(waiter(c, "Thrifty", "--max-tokens", "200"), orders(sleeping(0.5), sleeping(0.5))))
			if mission.Status != api.Failed || !strings.Contains(mission.Error, "token limit of 200") || mission.Usage.OutputTokens != 20 {
				t.Errorf("got %s", harness.JSON(mission))
			}
		},
		"for an approval ends at its timeout": func(t *testing.T, c *harness.Client) {
			mission := c.Start(waiter(c, "Timid", "--approvals", "sleep", "--approval-timeout", "1s"), orders(sleeping(aDay)))
			asked := *c.Events(mission, 0).Until(api.FrameDone).Mission
			step := approvalPending(t, asked, api.InteractionApproval)
			declined := awaitTurn(c, mission, 2)
			if loopWant(t, declined, "Declined: nobody answered"); declined.CompletedAt.Before(asked.PendingInteraction.ExpiresAt.Time) || asked.PendingInteraction.ExpiresAt.IsZero() {
				t.Errorf("%s became %s", harness.JSON(asked), harness.JSON(declined))
			}
			if late := approvalAnswer(c, mission, step, true); late.Status != http.StatusBadRequest {
				t.Errorf("a late approval got %d %s", late.Status, late.Body)
			}
		},
	})
}

func TestDelegating(t *testing.T) {
	t.Parallel()
	eachOn(t, serveObedient(t), map[string]func(*testing.T, *harness.Client){
		"runs a reply's children at once, and adds up their usage": func(t *testing.T, c *harness.Client) {
			left, right, failing := waiter(c, "Left"), waiter(c, "Right"), waiter(c, "Failing", "--max-steps", "1")
			lead := c.CreateAgent("Lead", "--model", "mock/m", "--tools", "none", "--delegate", left, "--delegate", right, "--delegate", failing)
			mission := c.Start(lead, orders(slices.Concat(
				delegating("left", orders(awaiting("go"))), delegating(right, orders(awaiting("go"))), delegating("Failing", orders(sleeping(0))),
			)))
			suspended(c, mission, api.WaitChildren)
			first, second := suspended(c, childOf(c, mission, left), api.WaitSignal), suspended(c, childOf(c, mission, right), api.WaitSignal)
			sendSignal(c, second, "go", "2")
			sendSignal(c, first, "go", "1")
			mission = c.Finish(mission)
			loopWant(t, mission, "1", "2", "The agent's mission failed: the turn reached its step limit")
			// Each of seven replies has ten tokens.
			if mission.Usage.OutputTokens != 70 || len(mission.Children) != 3 || mission.Children[0] != (api.Relative{AgentSlug: left, ID: first.ID}) {
				t.Errorf("got %s", harness.JSON(mission))
			}
		},
		"to itself with one slot ends at the depth limit": func(t *testing.T, c *harness.Client) {
			agent := waiter(c, "Self", "--concurrency", "1")
			harness.Command[struct{}](c, "agent", "change", "--agent", agent, "--delegate", agent)
			mission := c.Finish(c.Start(agent, passItOn))
			if loopWant(t, mission, "Not started: delegation has reached its depth limit of 8"); mission.Usage.OutputTokens != 20*(events.MaxDepth+1) {
				t.Errorf("got %s", harness.JSON(mission.Usage))
			}
		},
		"in a cycle with one slot each ends": func(t *testing.T, c *harness.Client) {
			ping := waiter(c, "Ping", "--concurrency", "1")
			pong := waiter(c, "Pong", "--concurrency", "1", "--delegate", ping)
			harness.Command[struct{}](c, "agent", "change", "--agent", ping, "--delegate", pong)
			loopWant(t, c.Finish(c.Start(ping, orders(delegating(pong, orders(delegating(ping, orders(delegating(pong, "the rest")))))))), "did the rest")
		},
		"waits on while a child needs approval": func(t *testing.T, c *harness.Client) {
			careful := waiter(c, "Careful", "--approvals", "time")
			mission := c.Start(waiter(c, "Boss", "--delegate", careful), orders(delegating(careful, orders(sleeping(0.01)))))
			child := c.Finish(childOf(c, mission, careful))
			suspended(c, mission, api.WaitChildren)
			harness.Decode[api.Mission](approvalAnswer(c, child, approvalPending(t, child, api.InteractionApproval), true), http.StatusAccepted)
			loopWant(t, c.Finish(mission), sleepOver)
		},
		"reads a steer once the children are done": func(t *testing.T, c *harness.Client) {
			slow := waiter(c, "Slow")
			mission := suspended(c, c.Start(waiter(c, "Chief", "--delegate", slow), orders(delegating(slow, orders(awaiting("go"))))), api.WaitChildren)
			sendTo(c, mission, api.Steer, "Also this.")
			sendSignal(c, childOf(c, mission, slow), "go", "1")
			loopWant(t, awaitTurn(c, mission, 1), "1", "Also this.")
		},
		"is canceled down the tree": func(t *testing.T, c *harness.Client) {
			leaf := waiter(c, "Leaf")
			branch := waiter(c, "Branch", "--delegate", leaf)
			root := c.Start(waiter(c, "Root", "--delegate", branch), orders(delegating(branch, orders(delegating(leaf, orders(sleeping(aDay)))))))
			child := childOf(c, root, branch)
			grandchild := suspended(c, childOf(c, child, leaf), api.WaitSleep)
			c.Cancel(root)
			for _, mission := range []api.Mission{root, child, grandchild} {
				if got := c.Finish(mission); got.Status != api.Canceled {
					t.Errorf("got %s", harness.JSON(got))
				}
			}
			loopWant(t, c.Finish(c.Reply(root, "And?")), "Cut short: the turn ended before the agent answered", "And?")
		},
	})
}
