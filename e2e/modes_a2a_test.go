package e2e

import (
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
)

func TestModesOverA2A(t *testing.T) {
	t.Parallel()
	for dialect, waiting := range map[a2aDialect]string{a2aOld: "completed", a2aNew: "TASK_STATE_INPUT_REQUIRED"} {
		t.Run(dialect.name, func(t *testing.T) {
			t.Parallel()
			gate := mockmcp.NewGate()
			crm := loopCRM(t, mockmcp.Tool{Name: "slow", Run: gate.Run})
			model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
				if r.Input() == "work" {
					mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__slow"}})(r, a)
				} else {
					modesAsker(r, a)
				}
			})
			p := a2aNewPeer(t, harness.Serve(t, loopConfig(model, crm)).Client, dialect, "--model", "anthropic/m", "--mcp", "crm")

			// The text before the call is shown, and then is no part of the result.
			stream := p.open(p.stream, a2aMessage("work", "{}")).until("Step 1. ")
			gate.Open()
			stream.ends(p.completed, "slow done")

			asked := p.open(p.stream, a2aMessage("ask", "{}")).ends(waiting, "Step 2. \n\nWhich quarter?")
			p.open(p.stream, a2aMessage("The third.", "{}", a2aMember("taskId", asked.task.ID))).ends(p.completed, "You said: The third.")
		})
	}
}
