package e2e

import (
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// queueCLIProgram hangs on the input "hang". Any other it saves and repeats.
const queueCLIProgram = `programs: {keep: {command: [sh, -c, 'tee said.txt; if grep -q hang said.txt; then exec sleep 600; fi'], workspace: true, orgs: all}}`

func TestTheCommandLineFollowsAQueue(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, queueCLIProgram).Client
	agent := c.CreateAgent("Keeper", "--program", "keep")
	watch := func(says string, args ...string) (*harness.Process, api.Mission) {
		run := harness.Start(t, c.Variables(), append(args, "--agent", agent, "--watch")...)
		return run, api.Mission{AgentSlug: agent, ID: run.Await(`\[mission (\w+)\]\n\[` + says)}
	}
	ends := func(run *harness.Process, code int, want string) {
		t.Helper()
		if got := run.Wait(); got != code || !strings.HasSuffix(run.Output(), want) {
			t.Errorf("got %d and %q, want %d and %q", got, run.Output(), code, want)
		}
	}
	first := c.Start(agent, "hang")
	complains(c, "use --when-busy queue", "mission", "start", "--agent", agent, "more")
	complains(c, "invalid --when-busy", "mission", "start", "--agent", agent, "--when-busy", "steer", "more")

	kept, _ := watch("queued", "mission", "start", "--when-busy", "queue", "kept")
	withdrawn, second := watch("queued", "mission", "start", "--when-busy", "Queue", "withdrawn")
	prints(c, second.ID+" queued", "mission", "list", "--agent", agent, "--status", "queued")
	prints(c, "status canceled", "mission", "cancel", second.ID)
	ends(withdrawn, 1, "the mission was canceled\n")

	behind, _ := watch("1 message queued", "mission", "reply", first.ID, "--when-busy", "queue", "behind")
	prints(c, "status running, 1 message queued", "mission", "get", first.ID)
	whole := harness.Start(t, c.Variables(), "mission", "watch", first.ID)
	whole.Await("hang")
	prints(c, "urgent", "mission", "reply", first.ID, "--when-busy", "interrupt", "--watch", "urgent")
	ends(kept, 0, "kept\n")
	ends(behind, 0, "behind\n")
	ends(whole, 0, "[turn 1 was canceled]\nurgent\nbehind\n")
}

func TestTheCommandLineReadsAndErasesAScope(t *testing.T) {
	t.Parallel()
	const scope, shown = "a&b  /..\x1b[2J\n", `"a&b \x20/..\x1b[2J\n"`
	c := harness.Serve(t, queueCLIProgram).Client
	agent := c.CreateAgent("Keeper", "--program", "keep")
	scoped := c.Finish(harness.Command[api.Mission](c, "mission", "start", "--agent", agent, "--scope", scope, "mine"))
	alone := c.Finish(c.Start(agent, "other"))
	prints(c, "scope "+shown, "mission", "get", scoped.ID)
	prints(c, shown+" mine", "mission", "list", "--agent", agent, "--scope", scope)
	prints(c, "4 said.txt", "file", "list", "--agent", agent, "--scope", scope)
	prints(c, "mine", "file", "download", "--agent", agent, "--scope", scope, "said.txt")
	prints(c, "other", "file", "download", "--agent", agent, "--scope-of", alone.ID, "said.txt")
	if result := c.CLI("file", "list", "--agent", agent, "--scope", ""); result.Code == 0 || !strings.Contains(result.Stderr, "a scope has 1 to 256 bytes") {
		t.Errorf("an empty scope gave %+v", result)
	}

	running := harness.Command[api.Mission](c, "mission", "start", "--agent", agent, "--scope", scope, "hang")
	complains(c, "--status running", "scope", "erase", "--agent", agent, scope)
	c.Cancel(running)
	prints(c, "Erased scope "+shown, "scope", "erase", "--agent", agent, scope)
	complains(c, "not found", "file", "download", "--agent", agent, "--scope", scope, "said.txt")
	if got := batchTitles(c, agent); len(got) != 1 || got[0] != "other" {
		t.Errorf("the agent still has %q", got)
	}
}

func TestTheCommandLineShowsWhatAMissionWaitsFor(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__send"}}))
	c := harness.Serve(t, loopConfig(model, loopCRM(t))).Client
	agent := loopAgent(c, mockmodel.Anthropic, "--approvals", "crm__send")
	mission := c.Finish(c.Start(agent, "go"))
	prints(c, mission.ID+" waiting for approval", "mission", "list", "--agent", agent, "--status", "waiting")
	prints(c, "approval "+approvalPending(t, mission, "approval").ID+" (crm__send)", "mission", "get", mission.ID)
	prints(c, "status canceled", "mission", "cancel", mission.ID)
}
