package provider_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/provider"
	"github.com/houston/houston/services/runner/internal/provider/anthropic"
	"github.com/houston/houston/services/runner/internal/provider/openai"
)

func newClient(format, baseURL string) provider.Client {
	return map[string]func(provider.Endpoint) provider.Client{
		mockmodel.Anthropic: anthropic.New, mockmodel.Responses: openai.NewResponses, mockmodel.Chat: openai.NewChat,
	}[format](provider.Endpoint{BaseURL: baseURL, APIKey: "key", HTTP: provider.NewHTTPClient(time.Minute)})
}

type sink struct{ text, thinking string }

func (s *sink) Text(piece string) error     { s.text += piece; return nil }
func (s *sink) Thinking(piece string) error { s.thinking += piece; return nil }
func (*sink) Count(*eventsv1.Usage)         {}
func (*sink) Hold(int) error                { return nil }

func ask(input string) provider.Request {
	return provider.Request{Model: "m", Messages: []provider.Message{{Role: provider.User, Text: input}}}
}

func stream(t *testing.T, client provider.Client, request provider.Request) (*eventsv1.Reply, sink) {
	t.Helper()
	var streamed sink
	reply, err := client.Stream(t.Context(), request, &streamed)
	if err != nil {
		t.Fatal(err)
	}
	return reply, streamed
}

func calls(reply *eventsv1.Reply) (list []mockmodel.ToolCall) {
	for _, call := range reply.GetToolCalls() {
		list = append(list, mockmodel.ToolCall{ID: call.GetId(), Name: call.GetName(), Args: call.GetArgs()})
	}
	return list
}

var readTool = provider.Tool{
	Name: "read", Description: "Reads a file.",
	Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}`),
}

// Calls made in each format are answered in each: as blocks in their own, and as plain calls in the others.
func TestToolCallsAndResults(t *testing.T) {
	t.Parallel()
	made := []mockmodel.ToolCall{{ID: "c1", Name: "read", Args: `{"path":"a"}`}, {ID: "c2", Name: "read", Args: `{}`}}
	seen := make(chan *mockmodel.Request, 1)
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if len(r.Messages) > 1 {
			seen <- r
			return
		}
		a.Thinking("Two files.")
		a.Text("Reading.")
		a.ToolCall("c1", "read", `{"pa`, `th":"a"}`)
		a.ToolCall("c2", "read", `{}`)
	})
	for _, from := range mockmodel.Formats {
		first := ask("read them")
		first.Tools = []provider.Tool{readTool}
		reply, _ := stream(t, newClient(from, server.BaseURL(from)), first)
		if !reflect.DeepEqual(calls(reply), made) {
			t.Fatalf("%s: got calls %v", from, calls(reply))
		}
		for _, to := range mockmodel.Formats {
			answer := provider.Message{Role: provider.Assistant, Text: reply.GetText(), ToolCalls: reply.GetToolCalls()}
			want := []mockmodel.Message{
				{Role: "user", Text: "read them"}, {Role: "assistant", Text: "Reading.", ToolCalls: made},
				{Role: "tool", CallID: "c1"}, {Role: "tool", CallID: "c2", Text: "Error: no path"},
			}
			if to == from {
				answer.Blocks, want[1].Thinking = reply.GetBlocks(), "Two files."
			}
			second := first
			second.Messages = []provider.Message{first.Messages[0], answer, {
				Role: provider.Tools, Results: []*eventsv1.ToolEnded{{Id: "c1"}, {Id: "c2", Content: "no path", IsError: true}},
			}}
			stream(t, newClient(to, server.BaseURL(to)), second)
			got := <-seen
			if to == mockmodel.Anthropic && strings.Contains(string(got.Body), `"is_error":true`) {
				want[3].Text = "no path"
			}
			if !reflect.DeepEqual(got.Messages, want) || !reflect.DeepEqual(got.Tools, []mockmodel.Tool{mockmodel.Tool(readTool)}) {
				t.Errorf("%s to %s: got %s", from, to, got.Body)
			}
		}
	}
}

func TestAnthropicTakesAnotherProvidersCall(t *testing.T) {
	t.Parallel()
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) { a.Text(fmt.Sprint(r.Messages[1].ToolCalls)) })
	request := ask("hi")
	request.Messages = append(request.Messages,
		provider.Message{Role: provider.Assistant, ToolCalls: []*eventsv1.ToolCall{{Id: "functions.read:0", Name: "read", Args: `{"pa`}}},
		provider.Message{Role: provider.Tools, Results: []*eventsv1.ToolEnded{{Id: "functions.read:0", Content: "bad arguments"}}})
	if reply, _ := stream(t, newClient(mockmodel.Anthropic, server.BaseURL(mockmodel.Anthropic)), request); reply.GetText() != "[{functions_read_0 read {}}]" {
		t.Errorf("got %s", reply.GetText())
	}
}

func TestSettingsOnTheWire(t *testing.T) {
	t.Parallel()
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) { a.Text(string(r.Body)) })
	const (
		cached    = `"cache_control":{"type":"ephemeral"},`
		adaptive  = `"thinking":{"type":"adaptive","display":"summarized"}`
		stateless = `"store":false,"include":["reasoning.encrypted_content"]`
		usage     = `"stream_options":{"include_usage":true}`
	)
	for _, c := range []struct {
		format, model, effort string
		limit                 int
		want                  string
	}{
		{mockmodel.Anthropic, anthropic.DefaultModel, "", 0, cached + `"max_tokens":32000`},
		{mockmodel.Anthropic, anthropic.DefaultModel, "minimal", 0, cached + adaptive + `,"max_tokens":32000,"output_config":{"effort":"low"}`},
		{mockmodel.Anthropic, "claude-opus-4-7", "xhigh", 0, cached + adaptive + `,"max_tokens":64000,"output_config":{"effort":"xhigh"}`},
		{mockmodel.Anthropic, "claude-opus-4-7", "xhigh", 9000, cached + adaptive + `,"max_tokens":9000,"output_config":{"effort":"xhigh"}`},
		{mockmodel.Anthropic, "claude-opus-4-1", "xhigh", 0, cached + `"max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":24000}`},
		{mockmodel.Anthropic, "claude-opus-4-6", "xhigh", 0, cached + adaptive + `,"max_tokens":64000,"output_config":{"effort":"max"}`},
		{mockmodel.Anthropic, "claude-haiku-4-5-20251001", "high", 4000, cached + `"max_tokens":4000,"thinking":{"type":"enabled","budget_tokens":3000}`},
		{mockmodel.Anthropic, "claude-haiku-4-5", "high", 1000, cached + `"max_tokens":1000`},
		{mockmodel.Responses, openai.DefaultModel, "", 0, stateless},
		{mockmodel.Responses, openai.DefaultModel, "minimal", 99, stateless + `,"max_output_tokens":99,"reasoning":{"effort":"low","summary":"auto"}`},
		{mockmodel.Responses, openai.DefaultModel, "xhigh", 0, stateless + `,"reasoning":{"effort":"xhigh","summary":"auto"}`},
		{mockmodel.Responses, "gpt-4.1", "high", 0, `"store":false`},
		{mockmodel.Chat, "llama", "", 0, usage},
		{mockmodel.Chat, "llama", "xhigh", 99, usage + `,"max_tokens":99,"reasoning_effort":"high"`},
		{mockmodel.Chat, "o3-mini", "", 99, usage + `,"max_completion_tokens":99`},
		{mockmodel.Chat, "gpt-5.4", "", 99, usage + `,"max_completion_tokens":99`},
		{mockmodel.Chat, openai.DefaultModel, "", 99, usage + `,"max_completion_tokens":99`},
		{mockmodel.Chat, "gpt-oss:20b", "", 99, usage + `,"max_tokens":99`},
	} {
		request := ask("hi")
		request.Model, request.Effort, request.MaxOutputTokens = c.model, c.effort, c.limit
		request.Dialect = provider.KnownDialect(c.format, "127.0.0.1", c.model)
		reply, _ := stream(t, newClient(c.format, server.BaseURL(c.format)), request)
		got, want := decode(t, reply.GetText()), decode(t, "{"+c.want+"}")
		for _, name := range []string{"model", "stream", "messages", "input"} {
			delete(got, name)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s at effort %q: got %v, want %v", c.model, c.effort, got, want)
		}
	}
}

func TestAnthropicCachesTheInstructions(t *testing.T) {
	t.Parallel()
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) { a.Text(string(r.Body)) })
	request := ask("hi")
	request.Instructions = "Be brief."
	reply, _ := stream(t, newClient(mockmodel.Anthropic, server.BaseURL(mockmodel.Anthropic)), request)
	want := decode(t, `{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}`)
	if got := decode(t, reply.GetText())["system"]; !reflect.DeepEqual(got, []any{want}) {
		t.Errorf("got %v, want only %v", got, want)
	}
}

func decode(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}
