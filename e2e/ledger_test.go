package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// ledgerWrites is every event of the turn below but its text, in order.
var ledgerWrites = strings.Fields(`briefing
	reply tool_started tool_ended tool_started tool_ended
	reply tool_started tool_ended file_changes tool_started tool_ended
	reply ended`)

// ledgerBoundary is a runner's death during one of ledgerWrites, which then is stored or lost.
type ledgerBoundary struct {
	format  string
	write   int
	stored  bool
	mission api.Mission
}

// ranUnrecorded reports whether the tool whose intent is a given write ran and left no result.
func (b *ledgerBoundary) ranUnrecorded(intent int) bool { return b.write == intent+1 && !b.stored }

func TestLedgerKillAtEveryBoundary(t *testing.T) {
	t.Parallel()
	const look, send, set = 2, 4, 10 // Their intents' places in ledgerWrites.
	crm := loopCRM(t)
	model := mockmodel.Start(t, mockmodel.Script(
		[]mockmodel.ToolCall{{Name: "crm__look"}, {Name: "crm__send"}},
		[]mockmodel.ToolCall{{Name: "add_note", Args: `{"text":"once"}`}, {Name: "crm__set"}},
	))
	deployment := harness.Deploy(t, 1, loopConfig(model, crm))
	gateway := deployment.Gateway()

	boundaries, passing, agents := map[string]*ledgerBoundary{}, map[string]int{}, "agents:\n"
	for _, format := range mockmodel.Formats {
		for point := range 2 * len(ledgerWrites) {
			id := fmt.Sprintf("a%015x", len(boundaries))
			boundaries[id], passing[id] = &ledgerBoundary{format: format, write: point / 2, stored: point%2 == 1}, point/2
			agents += fmt.Sprintf("  - {id: %s, name: %[1]s, model: %s/m, mcpServers: [crm], tools: [notes]}\n", id, format)
		}
	}
	trap := newLedgerTrap(t, deployment.NATS.URLs(), passing)
	doomed := deployment.Runner("--nats", trap.URL)
	harness.Command[json.RawMessage](gateway.Client, "apply", "-f", harness.WriteConfig(t, agents))
	var inFlight []*nats.Msg
	for id, b := range boundaries {
		b.mission = harness.Decode[api.Mission](gateway.Do("POST", harness.Missions(id), `{"input":"go","mode":"execute"}`), 202)
		write := harness.Receive(t, trap.Caught)
		if got := events.KindOf(ledgerParts(write.Msg)[write.part]).Name; got != ledgerWrites[b.write] || ledgerAgentOf(write.Msg) != id {
			t.Fatalf("write %d is %s, not %s", b.write, got, ledgerWrites[b.write])
		}
		if b.stored {
			inFlight = append(inFlight, write.upTo(write.part))
		} else if write.part > 0 {
			inFlight = append(inFlight, write.upTo(write.part-1))
		}
	}

	doomed.Kill()
	js, _ := jetstream.New(deployment.NATS.Connect())
	for _, write := range inFlight {
		if _, err := js.PublishMsg(t.Context(), write); err != nil {
			t.Fatal(err)
		}
	}
	deployment.Runner()

	for _, b := range boundaries {
		t.Run(fmt.Sprintf("%s/%d-%s/stored=%t", b.format, b.write, ledgerWrites[b.write], b.stored), func(t *testing.T) {
			c := *gateway.Client
			c.T = t
			frames, sent := c.Events(b.mission, 0).Rest(), "send done"
			want := map[string]int{"look": 1, "send": 1, "set": 1}
			switch {
			case b.write == send && b.stored:
				sent, want["send"] = "Outcome unknown", 0
			case b.ranUnrecorded(send):
				sent = "Outcome unknown"
			case b.ranUnrecorded(look):
				want["look"] = 2
			case b.ranUnrecorded(set):
				want["set"] = 2
			}
			mission := c.Get(b.mission)
			loopWant(t, mission, "look done", sent, "Saved. The notes use 5 of", "set done")
			if got := harness.Fold(t, frames); got != "Step 1. Step 2. "+mission.Result {
				t.Errorf("the text folds to %q", got)
			}
			started, ended := ledgerIDs(frames, api.FrameToolStart), ledgerIDs(frames, api.FrameToolEnd)
			if len(started) != 4 || !slices.Equal(started, ended) || len(ledgerIDs(frames, api.FrameFileChanges)) != 1 {
				t.Fatalf("got frames %s", harness.JSON(frames))
			}
			for tool, id := range map[string]string{"look": started[0], "send": started[1], "set": started[3]} {
				calls := loopCalls(crm, tool, mission)
				if len(calls) != want[tool] || slices.ContainsFunc(calls, func(call mockmcp.Call) bool { return call.ID != id }) {
					t.Errorf("%s got the calls %v, want %d with the id %s", tool, calls, want[tool], id)
				}
			}
		})
	}
}

// ledgerIDs returns the id in each frame of a type.
func ledgerIDs(frames []api.Frame, of api.FrameType) (ids []string) {
	for _, frame := range frames {
		var data struct{ ID string }
		if frame.Type == of && json.Unmarshal(frame.Data, &data) == nil {
			ids = append(ids, data.ID)
		}
	}
	return ids
}

func TestLedgerSlowToolKeepsItsTurn_Long(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	crm := loopCRM(t, mockmcp.Tool{Name: "slow", Run: gate.Run})
	deployment := harness.Deploy(t, 1, loopConfig(mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__slow"}})), crm))
	gateway, first, second := deployment.Gateway(), deployment.Runner(), deployment.Runner()
	mission := gateway.Start(loopAgent(gateway.Client, mockmodel.Chat), "go")
	harness.Receive(t, gate.Arrived)
	time.Sleep(13 * time.Second) // Over three leases, in which nothing may happen.
	gate.Open()
	loopWant(t, gateway.Finish(mission), "slow done")
	if output := first.Output() + second.Output(); len(crm.Calls("slow")) != 1 || strings.Contains(output, "took over") {
		t.Errorf("got %d calls, and the runners said %s", len(crm.Calls("slow")), output)
	}
}

func TestLedgerFollowUpAfterCancel(t *testing.T) {
	t.Parallel()
	crm := loopCRM(t, mockmcp.Tool{Name: "slow", Run: mockmcp.NewGate().Run})
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__look"}, {Name: "crm__slow"}, {Name: "crm__send"}}))
	loopEachFormat(t, harness.Serve(t, loopConfig(model, crm)), func(t *testing.T, c *harness.Client, format string) {
		mission := c.Start(loopAgent(c, format), "go")
		harness.Eventually(t, "the slow tool runs", func() bool { return len(loopCalls(crm, "slow", mission)) == 1 })
		c.Cancel(mission)
		for range 2 {
			loopWant(t, c.Finish(c.Reply(mission, "What happened?")), "look done", "Outcome unknown", "Not started")
		}
		if len(loopCalls(crm, "slow", mission)) != 1 || len(loopCalls(crm, "send", mission)) != 0 {
			t.Error("a follow-up ran a call of the canceled turn")
		}
	})
}

// TestLedgerLogGrowth logs the figures of docs/internals/performance.md.
func TestLedgerLogGrowth(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if fmt.Sprint(r.Steps()+1) == r.Input() {
			a.Text("Done.")
			return
		}
		a.Text("Next.")
		a.ToolCall(fmt.Sprint("call_", r.Steps()), "crm__look", `{"page":1}`)
	})
	deployment := harness.Deploy(t, 1, loopConfig(model, loopCRM(t)))
	gateway := deployment.Gateway()
	deployment.Runner()
	agent := loopAgent(gateway.Client, mockmodel.Anthropic)
	js, _ := jetstream.New(deployment.NATS.Connect())
	stored := func() (bytes uint64) {
		for stream := range js.ListStreams(t.Context()).Info() {
			bytes += stream.State.Bytes
		}
		return bytes
	}
	growth := func(steps string) uint64 {
		before := stored()
		loopWant(t, gateway.Finish(gateway.Start(agent, steps)), "Done.")
		return stored() - before
	}
	short, long := growth("10"), growth("100")
	t.Logf("10 steps stored %d bytes, and 100 steps %d", short, long)
	if model.Calls() != 110 || long < 9*short || long > 11*short {
		t.Errorf("the growth over %d steps is not linear", model.Calls())
	}
}
