package toolbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// List connects to an MCP server only to learn the names of its tools.
func (b *Box) List(ctx context.Context, server string) (names []approvals.Tool, err error) {
	tools, release, err := b.mcp.Tools(ctx, runtimes.Info{}, []string{server})
	if err != nil {
		return nil, err
	}
	release()
	for _, t := range tools {
		names = append(names, t.Names())
	}
	return names, nil
}

// checkApprovals refuses a name that no tool has: it is misspelt, or the server has renamed the
// tool, which would then run unasked. A built-in tool counts even where the agent lacks it.
func checkApprovals(settings *eventsv1.Settings, remote []tool.Tool) error {
	if len(settings.GetApprovals()) == 0 {
		return nil
	}
	known := append([]tool.Tool{tool.Ask}, remote...)
	for group, names := range approvals.BuiltIn {
		for _, name := range names {
			known = append(known, tool.Tool{Name: name, Group: group})
		}
	}
	for _, server := range settings.GetMcpServers() {
		known = append(known, tool.Tool{Group: server}) // It may have no tool today.
	}
	for _, entry := range settings.GetApprovals() {
		if !strings.Contains(entry, "*") && !slices.ContainsFunc(known, func(t tool.Tool) bool { return t.Matches(entry) }) {
			return fmt.Errorf("the agent's approvals name %.80q, which is none of its tools: correct or remove that entry", entry)
		}
	}
	return nil
}
