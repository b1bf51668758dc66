//go:build interop

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// exampleFixtures is llmock's part. A step matches only if the one before it found what it should.
const exampleFixtures = `{"fixtures": [
  {"match": {"toolCallId": "skill", "toolResultContains": "Read competitors.md"},
   "response": {"toolCalls": [{"id": "list", "name": "read_file", "arguments": {"path": "competitors.md"}}]}},
  {"match": {"toolCallId": "list", "toolResultContains": "http://127.0.0.1:9100/pricing"},
   "response": {"toolCalls": [{"id": "deals", "name": "crm__lost_deals", "arguments": {}}]}},
  {"match": {"toolCallId": "deals", "toolResultContains": "40 seats"},
   "response": {"toolCalls": [{"id": "page", "name": "web_fetch", "arguments": {"url": "http://127.0.0.1:9100/pricing"}}]}},

  {"match": {"userMessage": "W27", "toolCallId": "page", "toolResultContains": "$49"},
   "response": {"toolCalls": [{"id": "first", "name": "write_file", "arguments": {"path": "reports/2026-W27.md", "content": "Acme asks $49."}}]}},
  {"match": {"toolCallId": "first"}, "response": {"content": "This is the first report."}},

  {"match": {"userMessage": "W28", "toolCallId": "page", "toolResultContains": "$59"},
   "response": {"toolCalls": [{"id": "earlier", "name": "list_files", "arguments": {"path": "reports"}}]}},
  {"match": {"toolCallId": "earlier", "toolResultContains": "reports/2026-W27.md"},
   "response": {"toolCalls": [{"id": "last", "name": "read_file", "arguments": {"path": "reports/2026-W27.md"}}]}},
  {"match": {"toolCallId": "last", "toolResultContains": "Acme asks $49."},
   "response": {"toolCalls": [{"id": "second", "name": "write_file", "arguments": {"path": "reports/2026-W28.md", "content": "Acme asks $59, up from $49."}}]}},
  {"match": {"toolCallId": "second"}, "response": {"content": "Acme raised its price."}},

  {"match": {"toolCallId": "post", "toolResultContains": "Posted."}, "response": {"content": "Sales has it."}},
  {"match": {"userMessage": "Post it to sales", "hasToolResult": false},
   "response": {"toolCalls": [{"id": "post", "name": "crm__post_to_sales", "arguments": {"text": "Acme costs more."}}]}},
  {"match": {"userMessage": "weekly-report: How to draft", "systemMessage": "You follow our competitors", "hasToolResult": false},
   "response": {"toolCalls": [{"id": "skill", "name": "load_skill", "arguments": {"name": "weekly-report"}}]}}
]}`

func TestInteropWeeklySummary(t *testing.T) {
	t.Parallel()
	example := filepath.Join(harness.Root, "examples", "weekly-summary")
	standIn := harness.StartProgram(t, "python3", nil, filepath.Join(example, "standin.py"), "0")
	onItsPort := strings.NewReplacer("127.0.0.1:9100", standIn.Await(`listening on (\S+)\n`)).Replace
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(example, name))
		if err != nil {
			t.Fatal(err)
		}
		return onItsPort(string(text))
	}
	fixtures := filepath.Join(t.TempDir(), "fixtures.json")
	if err := os.WriteFile(fixtures, []byte(onItsPort(exampleFixtures)), 0o600); err != nil {
		t.Fatal(err)
	}
	llmock := harness.StartProgram(t, "interop/node_modules/.bin/llmock", nil, "--port", "0", "--fixtures", fixtures)
	deployment := harness.Deploy(t, 1, read("houston.yaml"), "ANTHROPIC_API_KEY=test", "ANTHROPIC_BASE_URL="+llmock.Await(`listening on (\S+)\n`))
	gateway, runner := deployment.Gateway(), deployment.Runner()
	c := gateway.Client
	harness.Command[json.RawMessage](c, "apply", "-f", filepath.Join(example, "agents.yaml"))
	harness.Command[json.RawMessage](c, "file", "upload", "--agent", "Analyst", harness.WriteConfig(t, read("competitors.md")), "competitors.md")
	harness.Command[json.RawMessage](c, "file", "upload", "--agent", "Analyst", filepath.Join(example, "skills"))

	draft := func(week, result, report string) api.Mission {
		mission := c.Finish(harness.Command[api.Mission](c, "mission", "start", "--agent", "Analyst", "Draft the weekly competitor summary for "+week))
		path := "reports/" + week + ".md"
		if mission.Result != result || harness.JSON(mission.Files) != `{"created":["`+path+`"],"modified":[]}` {
			t.Fatalf("got %s after %s", harness.JSON(mission), harness.JSON(c.Events(mission, 0).Rest()))
		}
		if got := c.CLI("file", "download", "--agent", "Analyst", path); strings.TrimSpace(got.Stdout) != report {
			t.Errorf("%s is %+v", path, got)
		}
		return mission
	}
	draft("2026-W27", "This is the first report.", "Acme asks $49.")
	runner.Kill()
	deployment.Runner()
	mission := draft("2026-W28", "Acme raised its price.", "Acme asks $59, up from $49.")

	asked := c.CLI("mission", "reply", mission.ID, "--watch", "Post it to sales")
	step := approvalPending(t, c.Get(mission), "approval")
	if !strings.Contains(asked.Stdout+asked.Stderr, step.ID) || strings.Contains(standIn.Output(), "posted:") {
		t.Errorf("the reply printed %+v, and the CRM %s", asked, standIn.Output())
	}
	if posted := c.CLI("mission", "reply", mission.ID, "--watch", "--approve", step.ID); !strings.Contains(posted.Stdout, "Sales has it.") {
		t.Errorf("the approval printed %+v", posted)
	}
	standIn.Await("posted: Acme costs more.")
}
