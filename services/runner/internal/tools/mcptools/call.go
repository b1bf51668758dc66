package mcptools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/services/runner/internal/tool"
)

// notRunCodes are the errors with which a server turns a request away before it acts.
var notRunCodes = []int64{jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

// call sends one tools/call, on a new session if the last one broke.
func (s *server) call(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	ctx, end := s.begin(ctx, s.spec.Timeout)
	defer end()
	if err := s.connect(ctx); err != nil {
		return s.notRun(err), nil
	}
	params := &mcp.CallToolParams{Name: name, Meta: mcp.Meta{
		"houston/callId": call.ID, "houston/missionId": s.info.MissionID, "houston/agentId": s.info.AgentID, "houston/orgId": s.info.OrgID,
	}}
	if len(call.Args) > 0 {
		params.Arguments = call.Args
	}
	var result *mcp.CallToolResult
	err := s.attempt(ctx, func() (err error) {
		result, err = s.session.CallTool(ctx, params)
		return err
	})
	switch {
	case result != nil && result.NeedsInput():
		return tool.Result{}, fmt.Errorf("the MCP server %q stopped the call to ask for input, which houston cannot give", s.name)
	case result != nil:
		return tool.Result{Content: s.secrets.Replace(textOf(result)), IsError: result.IsError}, nil
	}

	failure := s.failure(err)
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	refused, turnedAway := errors.AsType[refusedError](err)
	if !answered && ctx.Err() == nil || refused.sessionLost {
		s.disconnect()
	}
	if turnedAway || answered && slices.Contains(notRunCodes, answer.Code) {
		return s.notRun(failure), nil
	}
	return tool.Result{}, fmt.Errorf("the MCP server %q: %w", s.name, failure)
}

func (s *server) notRun(cause error) tool.Result {
	return tool.Errorf("The MCP server %q did not run the call: %v", s.name, cause)
}

// textOf is what a model can read of a result.
func textOf(result *mcp.CallToolResult) string {
	var parts []string
	hasText := false
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts, hasText = append(parts, content.Text), true
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[%s](%s)", content.Name, content.URI))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && len(resource.Blob) > 0 {
				parts = append(parts, leftOut(resource.MIMEType, resource.Blob))
			} else if resource != nil {
				parts = append(parts, resource.URI+":\n"+resource.Text)
			}
		case *mcp.ImageContent:
			parts = append(parts, leftOut(content.MIMEType, content.Data))
		case *mcp.AudioContent:
			parts = append(parts, leftOut(content.MIMEType, content.Data))
		}
	}
	// A server should repeat structured content as text, but need not.
	if result.StructuredContent != nil && !hasText {
		structured, _ := json.Marshal(result.StructuredContent) // It was decoded from JSON.
		parts = append(parts, string(structured))
	}
	return strings.Join(parts, "\n")
}

func leftOut(mediaType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, left out: only text is passed on]", len(data), mediaType)
}
