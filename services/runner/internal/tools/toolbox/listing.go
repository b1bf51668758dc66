package toolbox

import (
	"context"

	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/pkg/runtimes"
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
