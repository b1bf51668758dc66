package mcptools

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// notRunCodes are the errors with which a server turns a request away before it acts.
var notRunCodes = []int64{jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams}

// call sends one tools/call, on a new session if the last one broke. Calls may run side by side.
func (s *server) call(ctx context.Context, name string, call tool.Call) (tool.Result, error) {
	ctx, end := s.begin(ctx, s.spec.Timeout)
	defer end()
	session, err := s.acquire(ctx)
	if err != nil {
		return s.notRun(err), nil
	}
	defer s.release(session)
	params := &mcp.CallToolParams{Name: name, Meta: mcp.Meta{
		"houston/callId": call.ID, "houston/missionId": s.info.MissionID, "houston/agentId": s.info.AgentID, "houston/orgId": s.info.OrgID,
	}}
	if scope := s.info.Command.GetMission().GetScope(); scope != "" {
		params.Meta["houston/scope"] = scope
	}
	if len(call.Args) > 0 {
		params.Arguments = call.Args
	}
	result, err := session.request(ctx, func(ctx context.Context) error {
		_, err := session.client.CallTool(ctx, params)
		return err
	})
	if err == nil {
		fields, _ := result.(object)
		if fields["resultType"] == "input_required" {
			return tool.Result{}, fmt.Errorf("the MCP server %q stopped the call to ask for input, which houston cannot give", s.name)
		}
		var read reading
		text := s.secrets.Replace(read.textOf(result))
		return tool.Result{Content: text, Files: read.files, IsError: fields["isError"] == true || fields["isError"] == "true"}, nil
	}
	failure := s.failure(session.link, err)
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	if _, refused := errors.AsType[refusedError](err); refused || answered && slices.Contains(notRunCodes, answer.Code) {
		return s.notRun(failure), nil
	}
	return tool.Result{}, fmt.Errorf("the MCP server %q: %w", s.name, failure)
}

func (s *server) notRun(cause error) tool.Result {
	return tool.Errorf("The MCP server %q did not run the call: %v", s.name, cause)
}
