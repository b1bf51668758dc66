//go:build model

package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

const (
	order    = "Get the code of the red door."
	doorTool = "door__get_code"
	doorCode = "The code is 47."
)

type door struct {
	Color string `json:"color"`
}

// doors is an MCP server. Each of its calls arrives on the channel.
type doors chan door

func (d doors) start(t *testing.T) (url string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "door"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_code", Description: "Get the code of a door."},
		func(_ context.Context, _ *mcp.CallToolRequest, asked door) (*mcp.CallToolResult, any, error) {
			d <- asked
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: doorCode}}}, nil, nil
		})
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listening.Close)
	return listening.URL
}

// The agents have this one tool and no built-in ones, so that the prompt stays short, and the
// model's choice does not change with houston's wording.
func TestTools(t *testing.T) {
	t.Parallel()
	d := make(doors, 200)
	r := startRig(t, large, fmt.Sprintf("mcpServers: {door: {url: %q}}", d.start(t)))
	r.eachKind(t, "call", d.callAndResult, "--tools", "none", "--mcp", "door")
	r.eachKind(t, "approval", d.approval, "--tools", "none", "--mcp", "door", "--approvals", doorTool)
}

func (d doors) callAndResult(t *testing.T, r *rig, agent string) {
	_, frames := answered(r.Client, r.Start(agent, order))
	d.requireOneCall(t, r, frames)
}

func (d doors) approval(t *testing.T, r *rig, agent string) {
	mission := r.Finish(r.Start(agent, order))
	if mission.PendingInteraction == nil || len(d) != 0 {
		t.Fatalf("got %s after %d calls, want a pending approval", harness.JSON(mission), len(d))
	}
	step := mission.PendingInteraction.Steps[0]
	approve := harness.JSON(api.MessageRequest{Approvals: []api.Approval{{ID: step.ID, Approved: true}}})
	_, frames := answered(r.Client, harness.Decode[api.Mission](r.Do(http.MethodPost, harness.Path(mission)+"/messages", approve), http.StatusAccepted))
	if call := d.requireOneCall(t, r, frames); step.Kind != "approval" || step.ID != call.ID || step.Tool != call.Name || string(step.Args) != string(call.Args) {
		t.Errorf("approved %s, and ran %s", harness.JSON(step), harness.JSON(call))
	}
}

// requireOneCall follows the model's arguments to the tool, and the tool's result to the model.
func (d doors) requireOneCall(t *testing.T, r *rig, frames []api.Frame) api.ToolStartData {
	t.Helper()
	var start api.ToolStartData
	var end api.ToolEndData
	var asked door
	decode(t, firstOf(t, frames, api.FrameToolStart), &start)
	decode(t, firstOf(t, frames, api.FrameToolEnd), &end)
	decode(t, start.Args, &asked)
	if got := harness.Receive(t, d); got != asked || len(d) != 0 || start.Name != doorTool {
		t.Errorf("the model called %s, and the tool got %+v and %d more", harness.JSON(start), got, len(d))
	}
	if want := (api.ToolEndData{ID: start.ID, Name: doorTool, Content: doorCode}); end != want {
		t.Errorf("got %+v, want %+v", end, want)
	}
	r.requireRead(order, "<tool_call>", doorTool, asked.Color, "</tool_call>", doorCode)
	return start
}

func firstOf(t *testing.T, frames []api.Frame, wanted api.FrameType) json.RawMessage {
	t.Helper()
	i := slices.IndexFunc(frames, func(frame api.Frame) bool { return frame.Type == wanted })
	if i < 0 {
		t.Fatalf("there is no %s in %s", wanted, harness.JSON(frames))
	}
	return frames[i].Data
}

func decode[T any](t *testing.T, data []byte, value *T) {
	t.Helper()
	if err := json.Unmarshal(data, value); err != nil {
		t.Fatalf("%s: %v", data, err)
	}
}
