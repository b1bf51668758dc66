package runner

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/runner/internal/supervise"
)

// newFence fails if the file names a command that is to be confined, and this system cannot.
func newFence(file *config.File, options Options) (*supervise.Fence, error) {
	fence := supervise.NewFence(append([]string{options.ConfigFile}, options.Hidden...)...)
	var confined []string
	for _, name := range slices.Sorted(maps.Keys(file.Programs)) {
		if !file.Programs[name].Trusted {
			confined = append(confined, fmt.Sprintf("program %q", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.MCPServers)) {
		if server := file.MCPServers[name]; len(server.Command) > 0 && !server.Trusted {
			confined = append(confined, fmt.Sprintf("MCP server %q", name))
		}
	}
	if len(confined) == 0 {
		return fence, nil
	}
	method, err := fence.Check()
	if err != nil {
		return nil, fmt.Errorf("%s %w", confined[0], err)
	}
	slog.Info("programs and MCP servers are confined", "with", method)
	return fence, nil
}
