package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
)

func TestCompaction(t *testing.T) {
	t.Parallel()
	const pages = 12 // Together twice the window.
	crm := loopCRM(t, mockmcp.Tool{Name: "page", Run: func(_ context.Context, call mockmcp.Call) (string, error) {
		return string(call.Args) + strings.Repeat(" words", 1100), nil
	}})
	// This model knows how far it has read only from its context, which summaries must carry on.
	read := regexp.MustCompile(`(?s).*page\\*":(\d+)`)
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if a.Usage.Context = len(r.Body) / 4; a.Usage.Context > 10_000 {
			t.Errorf("a request has %d tokens", a.Usage.Context)
		}
		last := 0
		if match := read.FindSubmatch(r.Body); match != nil {
			_, _ = fmt.Sscan(string(match[1]), &last)
		}
		switch a.Thinking("Hm."); {
		case len(r.Tools) == 0:
			a.Text(fmt.Sprintf(`I have read up to "page":%d.`, last))
		case last < pages:
			a.ToolCall("call", "crm__page", fmt.Sprintf(`{"page":%d}`, last+1))
		default:
			a.Text(fmt.Sprintf("Read %d. Summarized: %t.", last, strings.Contains(r.Messages[0].Text, "I have read up to")))
		}
	})
	loopEachFormat(t, harness.Serve(t, loopConfig(model, crm)), func(t *testing.T, c *harness.Client, format string) {
		const want = "Read 12. Summarized: true."
		mission := c.Start(loopAgent(c, format), "Read it all.")
		if text := harness.Fold(t, c.Events(mission, 0).Rest()); text != want || len(loopCalls(crm, "page", mission)) != pages {
			t.Errorf("got %q after %d calls: %s", text, len(loopCalls(crm, "page", mission)), harness.JSON(c.Get(mission)))
		}
		loopWant(t, c.Finish(c.Reply(mission, "And?")), want)
	})
}

func TestCompactionOfLargeOutput(t *testing.T) {
	t.Parallel()
	whole := strings.Repeat("A line of the export.\n", 100_000)
	crm := loopCRM(t, mockmcp.Tool{Name: "export", Run: func(context.Context, mockmcp.Call) (string, error) { return whole, nil }})
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__export"}}))
	server := harness.Serve(t, strings.ReplaceAll(loopConfig(model, crm), ", contextWindow: 10000", ""))
	mission := server.Finish(server.Start(loopAgent(server.Client, mockmodel.Chat), "go"))
	if mission.Files == nil || len(mission.Result) > 50_000 || !strings.Contains(mission.Result, mission.Files.Created[0]) {
		t.Fatalf("the model read %d bytes: %.300s", len(mission.Result), harness.JSON(mission))
	}
	if file := server.Do(http.MethodGet, harness.Path(mission)+"/files/"+mission.Files.Created[0], ""); file.Body != whole {
		t.Errorf("got %d and %d of %d bytes", file.Status, len(file.Body), len(whole))
	}
}
