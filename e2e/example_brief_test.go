package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestMorningBriefExample(t *testing.T) {
	t.Parallel()
	// The Researcher answers only once the Skeptic is at work too.
	both := make(chan struct{})
	skepticBegan := sync.OnceFunc(func() { close(both) })
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch {
		case strings.Contains(r.System, "answer from them alone"):
			a.Wait(both)
			a.Text("A release is out.")
		case strings.Contains(r.System, "List only security fixes"):
			skepticBegan()
			a.Text("It changes a default.")
		case r.Steps() == 0:
			for _, specialist := range []string{"Researcher", "Skeptic"} {
				// The model has only the tool's description to find them by.
				id := regexp.MustCompile(`([0-9a-f]{16})\W+` + specialist).FindSubmatch(r.Body)[1]
				a.ToolCall(specialist, "delegate", harness.JSON(map[string]string{"agent": string(id), "input": r.Input()}))
			}
		case r.Steps() == 1:
			a.ToolCall("save", "write_file", harness.JSON(map[string]string{"path": "brief.md", "content": strings.Join(r.Results(), " ")}))
		default:
			a.Text("Saved.")
		}
	})
	c := harness.Serve(t, "", "ANTHROPIC_API_KEY=test", "ANTHROPIC_BASE_URL="+model.BaseURL(mockmodel.Anthropic)).Client
	harness.Command[json.RawMessage](c, "apply", "-f", filepath.Join(harness.Root, "examples", "morning-brief", "agents.yaml"))
	schedule := harness.Command[api.Schedule](c, "schedule", "get", "--agent", "Editor", "weekdays")
	if schedule.TimeZone != "Europe/Berlin" || len(schedule.Next) != 5 {
		t.Errorf("the schedule is %s", harness.JSON(schedule))
	}

	harness.Command[json.RawMessage](c, "schedule", "update", "--agent", "Editor", "weekdays", "--every", "1s")
	var listed []api.Mission
	harness.Eventually(t, "a tick", func() bool {
		listed = harness.Command[struct{ Missions []api.Mission }](c, "mission", "list", "--agent", "Editor").Missions
		return len(listed) > 0
	})
	harness.Command[json.RawMessage](c, "schedule", "pause", "--agent", "Editor", "weekdays")
	if run := c.Finish(listed[0]); run.Result != "Saved." || run.ScheduleID != schedule.ID || len(run.Children) != 2 {
		t.Errorf("the run is %s", harness.JSON(run))
	}
	if got := c.CLI("file", "download", "--agent", "Editor", "brief.md"); strings.TrimSpace(got.Stdout) != "A release is out. It changes a default." {
		t.Errorf("the brief is %+v", got)
	}
}
