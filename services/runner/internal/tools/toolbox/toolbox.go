// Package toolbox gives each turn the tools that its agent's settings name.
package toolbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/remote"
	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/tools/clock"
	"github.com/houston/houston/services/runner/internal/tools/delegate"
	"github.com/houston/houston/services/runner/internal/tools/fetch"
	"github.com/houston/houston/services/runner/internal/tools/files"
	"github.com/houston/houston/services/runner/internal/tools/mcptools"
	"github.com/houston/houston/services/runner/internal/tools/shell"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Box holds what a runner's turns share.
type Box struct {
	fetch  tool.Tool
	shell  config.Shell
	fence  *supervise.Fence
	mcp    *mcptools.Pool
	agents *remote.Agents
}

var _ tool.Box = (*Box)(nil)

// New returns a box, which the caller closes. getenv reads the secrets of MCP servers.
func New(file *config.File, getenv func(string) string, fence *supervise.Fence, agents *remote.Agents) (*Box, error) {
	fetchTool, err := fetch.New(file.Fetch)
	if err != nil {
		return nil, err
	}
	return &Box{fetch: fetchTool, shell: file.Shell, fence: fence, mcp: mcptools.New(file.MCPServers, getenv, fence), agents: agents}, nil
}

// Close ends the sessions and processes of MCP servers.
func (b *Box) Close() { b.mcp.Close() }

// Open implements [tool.Box].
func (b *Box) Open(ctx context.Context, turn runtimes.Turn) (*tool.Kit, error) {
	info := turn.Info()
	settings := info.Command.GetSettings()
	groups := groupsOf(settings.GetTools())
	ws := workspace.Resume(turn, info.Command, turn.Recorded())
	builtIn, err := b.builtIn(groups, ws)
	if err != nil {
		return nil, err
	}
	if len(info.Command.GetDelegates()) > 0 {
		builtIn = append(builtIn, delegate.New(b.agents.Described(ctx, info.Command)))
	}
	served, release, err := b.mcp.Tools(ctx, info, settings.GetMcpServers())
	if err != nil {
		return nil, err
	}
	if err := checkApprovals(settings, served); err != nil {
		release()
		return nil, err
	}
	return &tool.Kit{
		Tools: append(builtIn, served...), Workspace: ws, Close: release,
		Briefing: func(ctx context.Context) (string, error) { return briefing(ctx, groups, ws) },
		Send: func(ctx context.Context, agent, messageID, input string) (remote.Task, error) {
			return b.agents.Send(ctx, agent, info.Command.GetGuest(), messageID, input)
		},
	}, nil
}

func briefing(ctx context.Context, groups []string, ws *workspace.Workspace) (_ string, err error) {
	var notes, skills string
	if slices.Contains(groups, "notes") {
		notes, err = files.Notes(ctx, ws)
	}
	if slices.Contains(groups, "skills") && err == nil {
		skills, err = files.SkillIndex(ctx, ws)
	}
	return strings.TrimSpace(notes + "\n\n" + skills), err
}

// groupsOf sorts the groups, so that the order in which they are named does not change the prompt.
func groupsOf(named []string) []string {
	if len(named) == 0 {
		named = directory.DefaultTools
	}
	var groups []string
	for _, group := range named {
		groups = append(groups, strings.ToLower(strings.TrimSpace(group)))
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func (b *Box) builtIn(groups []string, ws *workspace.Workspace) ([]tool.Tool, error) {
	if slices.Equal(groups, []string{"none"}) {
		return nil, nil
	}
	tools := []tool.Tool{tool.Ask}
	for _, group := range groups {
		first := len(tools)
		switch group {
		case "files":
			tools = append(tools, files.Tools(ws)...)
		case "notes":
			tools = append(tools, files.NoteTools(ws)...)
		case "skills":
			tools = append(tools, files.SkillTools(ws)...)
		case "fetch":
			tools = append(tools, b.fetch)
		case "time":
			tools = append(tools, clock.Sleep, clock.WaitForSignal)
		case "shell":
			if b.shell.Enabled {
				tools = append(tools, shell.New(b.shell, b.fence, ws))
			}
		default:
			return nil, fmt.Errorf("the agent's tools name %.80q: choose among files, notes, skills, fetch, shell and time, or none alone", group)
		}
		for i := first; i < len(tools); i++ {
			tools[i].Group = group
		}
	}
	return tools, nil
}
