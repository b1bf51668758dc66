package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestSchedulesByCommand(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	schedule := func(verb string, args ...string) []string {
		return append([]string{"schedule", verb, "--agent", "echo"}, args...)
	}
	report := harness.Command[api.Schedule](c, schedule("create", "--name", "Report", "--cron", "0 9 * * MON-FRI", "--time-zone", "europe/paris", "--paused", "Write", "it")...)
	prints(c, "next Mon 2030-04-01 09:00:00 CEST Tue 2030-04-02", schedule("get", "report", "--after", "2030-03-29 09:00+01:00")...)
	prints(c, report.ID+" Report 0 9 * * MON-FRI (Europe/Paris) - 0 paused", schedule("list")...)
	prints(c, "when every 2d status paused", schedule("update", report.ID, "--every", "2d", "--title", "Daily")...)
	prints(c, "status active", schedule("resume", "Report")...)
	prints(c, "status paused", schedule("pause", "Report")...)
	if got := harness.Command[api.Schedule](c, schedule("update", "Report", "--title", "")...); got.Title != "" || got.Input != "Write it" || got.Every != "2d" {
		t.Errorf("clearing the title left %+v", got)
	}
	complains(c, "0 9 31 2 *", schedule("create", "--cron", "0 9 31 2 *", "Never")...)
	complains(c, "nothing to change", schedule("update", "Report")...)
	prints(c, "Deleted "+report.ID, schedule("delete", "Report")...)
	complains(c, `no schedule with the id or name "Report"`, schedule("get", "Report")...)

	prints(c, "Paused", "agent", "pause", "Echo")
	often := harness.Command[api.Schedule](c, schedule("create", "--every", "1s", "Tick")...)
	prints(c, "Resumed", "agent", "resume", "Echo")
	harness.Eventually(t, "it has run", func() bool {
		often = harness.Command[api.Schedule](c, schedule("get", often.ID)...)
		return often.LastRun != nil
	})
	prints(c, "schedule "+often.ID+", for 20", "mission", "get", often.LastRun.MissionID)
	prints(c, "schedule "+often.ID+" Tick", "mission", "list", "--agent", "Echo")
}

func TestWaitingMissionsByCommand(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, mockmodel.Script(
		[]mockmodel.ToolCall{{Name: "wait_for_signal", Args: `{"name": "paid/1"}`}},
		[]mockmodel.ToolCall{{Name: "delegate", Args: `{"agent": "Parrot", "input": "Thanks"}`}},
	))
	c := harness.Serve(t, "providers: {mock: {kind: anthropic, apiKeyEnv: MOCK_KEY, baseUrl: '"+model.BaseURL("anthropic")+"'}}", "MOCK_KEY=test").Client
	parrot := c.CreateAgent("Parrot", "--program", "echo")
	lead := c.CreateAgent("Lead", "--model", "mock/model", "--tools", "time", "--delegate", "parrot", "--approval-timeout", "2D")
	prints(c, "approvalTimeout 2d delegates "+parrot, "agent", "show", "--agent", lead)

	mission := c.Start(lead, "Collect")
	harness.Eventually(t, "it waits", func() bool { return c.Get(mission).Waiting != nil })
	prints(c, "waiting for the signal paid/1", "mission", "list", "--agent", lead)
	complains(c, "the payload is not JSON", "mission", "signal", mission.ID, "paid/1", "yes")
	prints(c, mission.ID, "mission", "signal", "--agent", "Lead", mission.ID, "PAID/1", `{"amount": 120}`)
	watched := c.CLI("mission", "watch", mission.ID)
	const notes = "[tool wait_for_signal]\n[waiting for the signal paid/1]\n[tool delegate]\n[waiting for children]\n"
	if watched.Code != 0 || watched.Stderr != "[mission "+mission.ID+"]\n"+notes || !strings.Contains(watched.Stdout, "120") {
		t.Fatalf("watching gave %+v", watched)
	}
	child := c.Get(mission).Children[0]
	prints(c, "child "+child.ID+" of agent "+parrot, "mission", "get", mission.ID)
	prints(c, "parent "+mission.ID+" of agent "+lead, "mission", "get", child.ID)
	read := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "get_mission", "arguments": {"missionId": "%s"}}}`
	replies(t, c.Do(http.MethodPost, "/mcp", fmt.Sprintf(read, mission.ID)), http.StatusOK, `"children":[`+harness.JSON(child))
	replies(t, c.Do(http.MethodPost, "/mcp", fmt.Sprintf(read, child.ID)), http.StatusOK, `"parent":{"agentSlug":"`+lead)
	prints(c, `"delegates":[],"approvalTimeout":""`, "agent", "change", "--agent", lead, "--delegate", "", "--approval-timeout", "", "--json")

	prints(c, "status queued until 20", "mission", "reply", child.ID, "--start-at", "2d", "Again")
	prints(c, `"startAt":"2090-01-01T08:00:00.000Z"`, "mission", "start", "--agent", "Echo", "--start-at", "2090-01-01 09:00+01:00", "--json", "Later")
	complains(c, `--start-at: "soon" is not a time`, "mission", "start", "--agent", "Echo", "--start-at", "soon", "Later")
	batch := []string{"mission", "start", "--agent", "Echo", "--batch", harness.WriteConfig(t, "input,startAt\na,2090-01-01T09:00Z\nb,90m\n")}
	prints(c, "started line 3", batch...)
	prints(c, "existed line 2 - existed line 3", batch...)
}
