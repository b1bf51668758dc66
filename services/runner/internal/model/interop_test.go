//go:build interop

package model

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/provider"
)

const llmock = "../../../../e2e/interop/node_modules/.bin/llmock"

// startLLMock starts a model server that others wrote, and returns its address.
func startLLMock(t *testing.T) string {
	t.Helper()
	server := exec.CommandContext(t.Context(), llmock, "--port", "0", "--fixtures", "testdata/llmock.json", "--validate-on-load")
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "AIMOCK_API_KEYS=" + testKey, "AIMOCK_STRICT_TURN_INDEX=1"}
	server.Stderr = t.Output()
	stdout, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatalf("%v: run npm ci in e2e/interop", err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // The test's context has killed it.
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if _, address, ok := strings.Cut(lines.Text(), "listening on "); ok {
			return address
		}
	}
	t.Fatal("llmock ended before it listened")
	return ""
}

func TestInteropLLMock(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		baseURL := startLLMock(t)
		if format != config.KindAnthropic {
			baseURL += "/v1"
		}
		runtime := connect(t, map[string]config.Provider{
			"good": {Kind: format, BaseURL: baseURL, APIKeyEnv: "GOOD_KEY", DefaultModel: "m"},
			"bad":  {Kind: format, BaseURL: baseURL, APIKeyEnv: "BAD_KEY", DefaultModel: "m"},
		}, map[string]string{"GOOD_KEY": testKey, "BAD_KEY": "wrong"})

		t.Run("conversation", func(t *testing.T) {
			first := command("good", "greet me")
			first.Settings.Effort = "high"
			turn := runtimetest.New(first)
			ended := complete(t, runtime, turn, "Hello, wörld, in several pieces.")
			usage := turn.Steps()[0].GetReply().GetUsage()
			if turn.Thought() != "A greeting is wanted." || usage.GetContextTokens() != 12 || usage.GetOutputTokens() != 7 {
				t.Errorf("got thinking %q and usage %v", turn.Thought(), usage)
			}
			complete(t, runtime, turn.FollowUp(ended, command("good", "once more")), "Hello again.")
		})
		t.Run("retries", func(t *testing.T) {
			complete(t, runtime, runtimetest.New(command("good", "rate limit")), "After the wait.")
			turn := runtimetest.New(command("good", "drop it"))
			complete(t, runtime, turn, "The whole answer.")
			if len(turn.Syncs()) != 1 {
				t.Errorf("got syncs %q, want one", turn.Syncs())
			}
		})
		t.Run("failures", func(t *testing.T) {
			_, err := runtime.Run(t.Context(), runtimetest.New(command("bad", "greet me")))
			wantError(t, err, "BAD_KEY")
			_, err = runtime.Run(t.Context(), runtimetest.New(command("good", "run long")))
			wantError(t, err, "token limit")
		})
		t.Run("tools", func(t *testing.T) {
			client, sink := runtime.connections["good"].client, &meter{total: new(int)}
			request := provider.Request{
				Model:    "m",
				Tools:    []provider.Tool{{Name: "weather", Description: "Tells the weather.", Schema: json.RawMessage(`{"type":"object"}`)}},
				Messages: []provider.Message{{Role: provider.User, Text: "look outside"}},
			}
			reply, err := client.Stream(t.Context(), request, sink)
			calls := reply.GetToolCalls()
			if err != nil || len(calls) != 1 || calls[0].GetName() != "weather" || calls[0].GetArgs() != `{"city":"Oslo"}` {
				t.Fatalf("got calls %v and error %v", calls, err)
			}
			request.Messages = append(request.Messages,
				provider.Message{Role: provider.Assistant, Blocks: reply.GetBlocks(), ToolCalls: calls},
				provider.Message{Role: provider.Tools, Results: []*eventsv1.ToolEnded{{Id: calls[0].GetId(), Content: "sunny"}}})
			if reply, err = client.Stream(t.Context(), request, sink); err != nil || reply.GetText() != "It is sunny." {
				t.Errorf("got %q and error %v", reply.GetText(), err)
			}
		})
	})
}
