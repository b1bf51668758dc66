package runner

import (
	"fmt"
	"os"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/model"
	"github.com/houston/houston/services/runner/internal/program"
	"github.com/houston/houston/services/runner/internal/toolbox"
)

// catalog is what this runner can run.
type catalog struct {
	model    runtimes.Runtime
	tools    *toolbox.Box
	programs map[string]runtimes.Runtime
	offer    directory.Offer
}

func newCatalog(file *config.File, options Options) (*catalog, error) {
	registered := options.Runtimes
	fence, err := newFence(file, options)
	if err != nil {
		return nil, err
	}
	tools, err := toolbox.New(file, os.Getenv, fence)
	if err != nil {
		return nil, err
	}
	models, err := model.Connect(file.Providers, os.Getenv, tools)
	if err != nil {
		return nil, err
	}
	c := &catalog{
		model: models,
		tools: tools,
		// Echo spends none of the operator's money or rights, so it is open to all.
		programs: map[string]runtimes.Runtime{"echo": program.Echo()},
		offer: directory.Offer{
			Providers:       map[string]config.Orgs{},
			Programs:        map[string]config.Orgs{"echo": {All: true}},
			MCPServers:      map[string]config.Orgs{},
			DefaultProvider: models.Default(),
		},
	}
	for name, provider := range models.Providers() {
		c.offer.Providers[name] = provider.Orgs
	}
	for name, server := range file.MCPServers {
		c.offer.MCPServers[name] = server.Orgs
	}
	if file.Shell.Enabled {
		c.offer.Shell = &file.Shell.Orgs
	}
	for name, runtime := range registered {
		c.programs[name], c.offer.Programs[name] = runtime, config.Orgs{}
	}
	for name, spec := range file.Programs {
		if registered[name] != nil {
			return nil, fmt.Errorf("%q names both a program in the configuration file and a registered runtime: rename one", name)
		}
		c.programs[name], c.offer.Programs[name] = program.New(name, spec, fence), spec.Orgs
	}
	return c, nil
}

// runtimeFor fails with what this runner lacks, as during a rolling change of configuration.
func (c *catalog) runtimeFor(settings *eventsv1.Settings) (runtimes.Runtime, error) {
	if name := settings.GetProgram(); name != "" {
		if runtime := c.programs[name]; runtime != nil {
			return runtime, nil
		}
		return nil, fmt.Errorf("no runner has the program %q: add it to the runners' configuration", name)
	}
	if _, connected := c.offer.Providers[settings.GetProvider()]; !connected {
		return nil, fmt.Errorf("no runner has the provider %q: add it, or its key, to the runners' configuration", settings.GetProvider())
	}
	for _, name := range settings.GetMcpServers() {
		if _, known := c.offer.MCPServers[name]; !known {
			return nil, fmt.Errorf("no runner has the MCP server %q: add it to the runners' configuration", name)
		}
	}
	return c.model, nil
}

// close ends what turns left running.
func (c *catalog) close() { c.tools.Close() }
