// Package mockmcp is an MCP server for tests. It remembers every call that reaches it.
package mockmcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Tool is one that the server offers. It takes any object as its arguments.
type Tool struct {
	Name        string
	Description string
	// ReadOnly and Idempotent become the tool's annotations.
	ReadOnly, Idempotent bool
	// Run may block: ctx ends when the client cancels or the test is over, but not when the
	// client dies. An error becomes an error result. With no Run, the answer is "NAME done".
	Run func(ctx context.Context, call Call) (string, error)
	// Image, if set, follows the text of each answer.
	Image []byte
}

// Call is a request to run a tool.
type Call struct {
	Tool string
	// ID is the id that the runner gave the call, and Meta all that came with it.
	ID   string
	Meta map[string]any
	Args json.RawMessage
	// Session and Header are empty over stdio.
	Session string
	Header  http.Header
}

// Server offers tools over Streamable HTTP on loopback.
type Server struct {
	URL string

	mu    sync.Mutex
	calls []Call
}

// Start serves until the test ends.
func Start(t testing.TB, tools ...Tool) *Server {
	s := &Server{}
	server := s.offer(t.Context(), tools)
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
		for session := range server.Sessions() {
			_ = session.Close()
		}
	})
	s.URL = listening.URL + "/mcp"
	return s
}

// ServeStdio offers tools on the process's standard input and output, until the input ends.
func ServeStdio(ctx context.Context, tools ...Tool) error {
	return new(Server).offer(ctx, tools).Run(ctx, &mcp.StdioTransport{})
}

// Calls returns the calls of a tool that have begun, in order.
func (s *Server) Calls(tool string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(call Call) bool { return call.Tool != tool })
}

func (s *Server) offer(life context.Context, tools []Tool) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "mockmcp", Version: "1"}, nil)
	for _, tool := range tools {
		server.AddTool(&mcp.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: json.RawMessage(`{"type":"object"}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: tool.ReadOnly, IdempotentHint: tool.Idempotent},
		}, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			return tool.answer(ctx, s.note(request)), nil
		})
	}
	return server
}

func (s *Server) note(request *mcp.CallToolRequest) Call {
	call := Call{Tool: request.Params.Name, Meta: request.Params.Meta, Args: request.Params.Arguments, Session: request.Session.ID()}
	call.ID, _ = call.Meta["houston/callId"].(string)
	if request.Extra != nil {
		call.Header = request.Extra.Header
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, call)
	return call
}

func (t Tool) answer(ctx context.Context, call Call) *mcp.CallToolResult {
	text, err := t.Name+" done", error(nil)
	if t.Run != nil {
		text, err = t.Run(ctx, call)
	}
	if err != nil {
		text = err.Error()
	}
	content := []mcp.Content{&mcp.TextContent{Text: text}}
	if t.Image != nil {
		content = append(content, &mcp.ImageContent{Data: t.Image, MIMEType: http.DetectContentType(t.Image)})
	}
	return &mcp.CallToolResult{Content: content, IsError: err != nil}
}

// Gate holds calls for a test. Use its Run as a tool's.
type Gate struct {
	// Arrived gets each call as it begins to wait.
	Arrived chan Call
	// Open lets all calls go on, now and later.
	Open   func()
	opened chan struct{}
}

// NewGate returns a closed gate.
func NewGate() *Gate {
	opened := make(chan struct{})
	return &Gate{Arrived: make(chan Call, 100), Open: sync.OnceFunc(func() { close(opened) }), opened: opened}
}

// Run answers "NAME done" once the gate is open.
func (g *Gate) Run(ctx context.Context, call Call) (string, error) {
	g.Arrived <- call
	select {
	case <-g.opened:
		return call.Tool + " done", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
