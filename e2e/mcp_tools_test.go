package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

const (
	mcpSecret    = "s3cr3t"
	mcpStdioWord = "serve-mcp-on-stdio"
)

// The test's binary is the stdio server too.
func init() {
	if len(os.Args) < 2 || os.Args[1] != mcpStdioWord {
		return
	}
	_ = mockmcp.ServeStdio(context.Background(),
		mockmcp.Tool{Name: "env", Run: func(context.Context, mockmcp.Call) (string, error) {
			return fmt.Sprintf("key=%s other=%s", os.Getenv("LOCAL_KEY"), os.Getenv("CRM_KEY")), nil
		}},
		mockmcp.Tool{Name: "pid", Run: func(context.Context, mockmcp.Call) (string, error) { return strconv.Itoa(os.Getpid()), nil }},
		mockmcp.Tool{Name: "crash", Run: func(context.Context, mockmcp.Call) (string, error) { panic(os.Getenv("LOCAL_KEY")) }},
	)
	if len(os.Args) > 2 {
		time.Sleep(10 * harness.Patience) // It lingers, so that only a kill explains its end.
	}
	os.Exit(0)
}

// mcpCallingModel configures a provider, mock, that makes the call on each line of its input,
// written as a tool's name and its arguments, and then answers with all their results.
func mcpCallingModel(t *testing.T) string {
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if bytes.Contains(r.Body, []byte(mcpSecret)) {
			t.Errorf("the model was sent a secret: %s", r.Body)
		}
		var results []string
		for _, message := range r.Messages {
			if message.Role == "tool" {
				results = append(results, message.Text)
			}
		}
		if calls := strings.Split(r.Input(), "\n"); len(results) < len(calls) {
			name, args, _ := strings.Cut(calls[len(results)], " ")
			a.ToolCall(fmt.Sprint("call_", len(results)), name, args)
			return
		}
		a.Text(strings.Join(results, "\n"))
	})
	return "providers: {mock: {kind: openai-chat, baseUrl: '" + model.BaseURL(mockmodel.Chat) + "'}}\n"
}

func TestMCPServersAreToolsAndKeepTheirSecrets(t *testing.T) {
	t.Parallel()
	crm := mockmcp.Start(t, mockmcp.Tool{Name: "whoami", Description: "Uses " + mcpSecret + "-crm.", Run: func(_ context.Context, call mockmcp.Call) (string, error) {
		return "you sent " + call.Header.Get("Authorization"), nil
	}})
	server := harness.Serve(t, mcpCallingModel(t)+fmt.Sprintf(`
mcpServers:
  crm: {url: %q, bearerTokenEnv: CRM_KEY}
  local: {command: [%q, %s], env: [LOCAL_KEY]}
  broken: {command: [sh, -c, 'echo "bad key $LOCAL_KEY" >&2; exit 1'], env: [LOCAL_KEY]}`, crm.URL, os.Args[0], mcpStdioWord),
		"CRM_KEY="+mcpSecret+"-crm", "LOCAL_KEY="+mcpSecret+"-local")

	agent := server.CreateAgent("Caller", "--model", "mock/m", "--mcp", "crm", "--mcp", "local")
	mission := server.Finish(server.Start(agent, "crm__whoami {}\nlocal__crash {}\nlocal__env {}"))
	if !strings.HasPrefix(mission.Result, "you sent Bearer [$CRM_KEY]\n") || !strings.Contains(mission.Result, "unknown") || !strings.HasSuffix(mission.Result, "key=[$LOCAL_KEY] other=") {
		t.Errorf("got %+v", mission)
	}
	if calls := crm.Calls("whoami"); len(calls) != 1 || calls[0].ID == "" || calls[0].Header.Get("Authorization") != "Bearer "+mcpSecret+"-crm" {
		t.Errorf("the server got %+v", calls)
	}
	failed := server.Finish(server.Start(server.CreateAgent("Broken", "--model", "mock/m", "--mcp", "broken"), "hello"))
	if failed.Status != api.Failed || !strings.Contains(failed.Error, "bad key [$LOCAL_KEY]") {
		t.Errorf("got %+v", failed)
	}
	if all := string(openStorage(t, server.NATSURL()).dump()) + server.Output(); strings.Contains(all, mcpSecret) || !strings.Contains(all, "Bearer [$CRM_KEY]") {
		t.Errorf("the streams and the output hold the secret at byte %d, or lack the result", strings.Index(all, mcpSecret))
	}
}

func TestMCPNoiseIsLoggedAndResultsArriveWhole(t *testing.T) {
	t.Parallel()
	const script = `echo "Orders v1, key $LOCAL_KEY"
answer() { echo '{"jsonrpc":"2.0","id":'$1',"result":'"$2}"; }
read -r _; answer 1 '{"protocolVersion":"2025-11-25","capabilities":{}}'
read -r _; read -r _; answer 2 '{"tools":[{"name":"find","inputSchema":{}}]}'
read -r _; printf 'searching... '
answer 3 '{"content":[{"type":"text","text":"Found 1 order."}],"structuredContent":{"id":9007199254740993}}'
read -r _`
	server := harness.Serve(t, mcpCallingModel(t)+fmt.Sprintf("mcpServers: {orders: {command: [sh, -c, %q], env: [LOCAL_KEY]}}", script), "LOCAL_KEY="+mcpSecret)
	mission := server.Finish(server.Start(server.CreateAgent("Clerk", "--model", "mock/m", "--mcp", "orders"), "orders__find {}"))
	if mission.Result != "Found 1 order.\n"+`{"id":9007199254740993}` {
		t.Errorf("got %+v", mission)
	}
	if log := server.Output(); !strings.Contains(log, "no message server=orders") || strings.Contains(log, "Orders v1") || strings.Contains(log, mcpSecret) {
		t.Errorf("the log is %s", log)
	}
}

func TestMCPStdioServerDiesWithTheRunner(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	crm := mockmcp.Start(t, mockmcp.Tool{Name: "wait", Run: gate.Run})
	server := harness.Serve(t, mcpCallingModel(t)+fmt.Sprintf("mcpServers: {crm: {url: %q}, local: {command: [%q, %s, linger]}}", crm.URL, os.Args[0], mcpStdioWord))
	mission := server.Start(server.CreateAgent("Caller", "--model", "mock/m", "--mcp", "crm", "--mcp", "local"), "local__pid {}\ncrm__wait {}")
	var ended struct{ Content string }
	if err := json.Unmarshal(server.Events(mission, 0).Until("tool_end").Data, &ended); err != nil {
		t.Fatal(err)
	}
	pid, err := strconv.Atoi(ended.Content)
	if err != nil || processIsGone(pid) {
		t.Fatalf("the server's process is %q, and not running", ended.Content)
	}
	harness.Receive(t, gate.Arrived)
	server.Kill()
	harness.Eventually(t, "the server's process is gone", func() bool { return processIsGone(pid) })
}
