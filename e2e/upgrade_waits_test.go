package e2e

import (
	"reflect"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// recordedWaits are missions that a release left waiting. The timers are due by the time that they are opened.
type recordedWaits struct {
	Sleeping, Listening, Parent, Child, Delayed, Asking api.Mission
}

func recordWaits(c *harness.Client, frames map[string][]api.Frame) *recordedWaits {
	const soon = 10 * time.Second // After the backup and the kill.
	w, agent, specialist := &recordedWaits{}, waiter(c, "Waiter"), waiter(c, "Specialist")
	lead, careful := waiter(c, "Lead", "--delegate", specialist), waiter(c, "Impatient", "--approvals", "write_file", "--approval-timeout", soon.String())
	w.Parent = suspended(c, c.Start(lead, orders(delegating("Specialist", orders(awaiting("go"))))), api.WaitChildren)
	w.Child = suspended(c, childOf(c, w.Parent, specialist), api.WaitSignal)
	write, read := calling("write_file", `{"path":"a","content":"kept"}`), calling("read_file", `{"path":"a"}`)
	w.Listening = suspended(c, c.Start(agent, orders(write, awaiting("go"), awaiting("early"), read)), api.WaitSignal)
	sendSignal(c, w.Listening, "early", `"before"`)
	w.Sleeping = suspended(c, c.Start(agent, orders(sleeping(soon.Seconds()))), api.WaitSleep)
	w.Delayed = send(c, agent, api.StartRequest{Input: "it later", StartAt: api.Time{Time: time.Now().Add(soon)}})
	w.Asking = c.Finish(c.Start(careful, orders(write)))
	for _, mission := range []api.Mission{w.Sleeping, w.Listening, w.Parent, w.Child} {
		stream := c.Events(mission, 0)
		stream.Until(api.FrameWaiting)
		frames[mission.ID] = stream.Frames
	}
	return w
}

// require wakes each, and sees it go on as the same turn.
func (w *recordedWaits) require(c *harness.Client, frames map[string][]api.Frame) {
	if w == nil {
		return
	}
	t := c.T
	for _, mission := range []api.Mission{w.Listening, w.Parent, w.Child} {
		if got := c.Get(mission); !reflect.DeepEqual(got, mission) {
			t.Errorf("got  %s\nwant %s", harness.JSON(got), harness.JSON(mission))
		}
	}
	sendSignal(c, w.Listening, "go", `"after"`)
	sendSignal(c, w.Child, "go", `"for the child"`)
	loopWant(t, c.Finish(w.Sleeping), sleepOver)
	loopWant(t, c.Finish(w.Listening), "Wrote", `"after"`, `"before"`, "kept")
	loopWant(t, c.Finish(w.Parent), `"for the child"`)
	loopWant(t, c.Finish(w.Delayed), "did it later")
	loopWant(t, awaitTurn(c, w.Asking, 2), "Declined: nobody answered")
	childOf(c, w.Parent, w.Child.AgentSlug)
	for _, mission := range []api.Mission{w.Sleeping, w.Listening, w.Parent, w.Child} {
		all := requireStreamFrom(c, mission, frames[mission.ID])
		if countFrames(all, api.FrameToolStart) != countFrames(all, api.FrameToolEnd) || all[len(all)-1].TurnID != mission.ID+"-1" {
			t.Errorf("it did not go on as one turn: %s", harness.JSON(all))
		}
	}
}
