package e2e

import (
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestLimitsOfATurn_Long(t *testing.T) {
	t.Parallel()
	crm := loopCRM(t, mockmcp.Tool{Name: "slow", Run: mockmcp.NewGate().Run})
	// This model calls the tool that the input names, for ever.
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Input() == "stop" {
			mockmodel.Script()(r, a)
			return
		}
		a.Thinking("Once more.")
		a.ToolCall("call", "crm__"+r.Input(), "{}")
	})
	loopEachFormat(t, harness.Serve(t, loopConfig(model, crm)), func(t *testing.T, c *harness.Client, format string) {
		for _, limit := range []struct {
			flag, tool, error string
			results           []string
		}{
			{"--max-steps=3", "send", "step limit of 3 steps", []string{"send done", "send done", "send done"}},
			{"--max-tokens=200", "send", "token limit of 200 tokens", []string{"send done", "send done"}}, // A reply counts 110.
			{"--max-seconds=4", "slow", "time limit of 4 seconds", []string{"Outcome unknown"}},
		} {
			mission := c.Finish(c.Start(loopAgent(c, format, limit.flag), limit.tool))
			if calls := len(loopCalls(crm, limit.tool, mission)); mission.Status != api.Failed || !strings.Contains(mission.Error, limit.error) || calls != len(limit.results) {
				t.Errorf("%s gave %s after %d calls", limit.flag, harness.JSON(mission), calls)
			}
			loopWant(t, c.Finish(c.Reply(mission, "stop")), limit.results...)
		}
	})
}
