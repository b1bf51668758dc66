package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// approvalPending returns the one step of a kind that a completed mission waits on.
func approvalPending(t *testing.T, mission api.Mission, kind string) api.Interaction {
	t.Helper()
	pending := mission.PendingInteraction
	if mission.Status != api.Completed || pending == nil || len(pending.Steps) != 1 || pending.Steps[0].Kind != kind || pending.Steps[0].ID == "" {
		t.Fatalf("got %s, want one pending %s", harness.JSON(mission), kind)
	}
	return pending.Steps[0]
}

func approvalAnswer(c *harness.Client, mission api.Mission, step api.Interaction, approved bool) harness.Response {
	return c.Do(http.MethodPost, harness.Path(mission)+"/messages", harness.JSON(api.MessageRequest{Approvals: []api.Approval{{ID: step.ID, Approved: approved}}}))
}

func TestApproval(t *testing.T) {
	t.Parallel()
	const args = `{"cents":1250,"to":"ada"}`
	crm := loopCRM(t)
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__look"}, {Name: "crm__send", Args: args}}))
	loopEachFormat(t, harness.Serve(t, loopConfig(model, crm)), func(t *testing.T, c *harness.Client, format string) {
		agent := loopAgent(c, format, "--approvals", "crm__s*")
		// Each can start only because the one before has freed the agent.
		approved, declined, ignored := c.Finish(c.Start(agent, "go")), c.Finish(c.Start(agent, "go")), c.Finish(c.Start(agent, "go"))
		step := approvalPending(t, approved, "approval")
		if step.Tool != "crm__send" || string(step.Args) != args || !strings.Contains(approved.Result, "crm__send") || len(loopCalls(crm, "send", approved)) != 0 {
			t.Fatalf("got %s", harness.JSON(approved))
		}

		harness.Decode[api.Mission](approvalAnswer(c, approved, step, true), http.StatusAccepted)
		loopWant(t, c.Finish(approved), "look done", "send done")
		if again := approvalAnswer(c, approved, step, true); again.Status != http.StatusBadRequest {
			t.Errorf("a second approval got %d %s", again.Status, again.Body)
		}
		loopWant(t, c.Finish(c.Reply(approved, "Thanks.")), "look done", "send done")
		if calls := loopCalls(crm, "send", approved); len(calls) != 1 || string(calls[0].Args) != args || calls[0].ID != step.ID {
			t.Errorf("got the calls %v", calls)
		}

		harness.Decode[api.Mission](approvalAnswer(c, declined, approvalPending(t, declined, "approval"), false), http.StatusAccepted)
		loopWant(t, c.Finish(declined), "look done", "Denied")
		loopWant(t, c.Finish(c.Reply(ignored, "Yes, I approve.")), "look done", "Denied")
		if len(loopCalls(crm, "send", declined))+len(loopCalls(crm, "send", ignored)) != 0 {
			t.Error("a call ran without approval")
		}
	})
}

func TestApprovalSurvivesAKillInTheApprovedCall(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	crm := loopCRM(t, mockmcp.Tool{Name: "pay", Run: gate.Run})
	server := harness.Serve(t, loopConfig(mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__pay"}})), crm))
	mission := server.Finish(server.Start(loopAgent(server.Client, mockmodel.Anthropic, "--approvals", "crm__pay"), "go"))
	harness.Decode[api.Mission](approvalAnswer(server.Client, mission, approvalPending(t, mission, "approval"), true), http.StatusAccepted)
	harness.Receive(t, gate.Arrived)
	server.Restart()
	gate.Open()
	loopWant(t, server.Finish(mission), "Outcome unknown")
	if calls := crm.Calls("pay"); len(calls) != 1 {
		t.Errorf("got the calls %v", calls)
	}
}

func TestApprovalOfAMendedOrMisspeltName(t *testing.T) {
	t.Parallel()
	crm := loopCRM(t, mockmcp.Tool{Name: "accounts/delete"})
	name := fmt.Sprintf("crm__accounts_delete_%.4x", sha256.Sum256([]byte("crm/accounts/delete")))
	deployment := harness.Deploy(t, 1, loopConfig(mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: name}})), crm))
	runner, server := deployment.Runner(), deployment.Gateway()
	agent := func(entry string) string {
		return loopAgent(server.Client, mockmodel.Anthropic, "--approvals", "files", "--approvals", entry)
	}
	for _, entry := range []string{"accounts/delete", "crm"} {
		if asked := server.Finish(server.Start(agent(entry), "go")); approvalPending(t, asked, "approval").Tool != name {
			t.Errorf("got %s", harness.JSON(asked))
		}
	}
	complains(server.Client, name, "agent", "create", "--name", "A", "--model", "anthropic/m", "--mcp", "crm", "--approvals", "acounts/delete")

	// With no runner to list the server's tools, the mistake is found by the first turn.
	runner.Stop()
	unchecked := server.Start(agent("acounts/delete"), "go")
	deployment.Runner()
	if misspelt := server.Finish(unchecked); misspelt.Status != api.Failed || !strings.Contains(misspelt.Error, `"acounts/delete"`) {
		t.Errorf("got %s", harness.JSON(misspelt))
	}
	if len(crm.Calls("accounts/delete")) != 0 {
		t.Error("a call ran without approval")
	}
}
