package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/model"
	"github.com/houston/houston/services/runner/internal/program"
	"github.com/houston/houston/services/runner/internal/rehearsal"
	"github.com/houston/houston/services/runner/internal/remote"
	"github.com/houston/houston/services/runner/internal/tools/toolbox"
)

// catalog is what this runner can run.
type catalog struct {
	model    runtimes.Runtime
	workers  runtimes.Runtime
	rehearse runtimes.Runtime
	tools    *toolbox.Box
	remote   *remote.Agents
	programs map[string]runtimes.Runtime
	offer    directory.Offer
}

func newCatalog(file *config.File, options Options) (*catalog, error) {
	registered := options.Runtimes
	fence, err := newFence(file, options)
	if err != nil {
		return nil, err
	}
	remotes, err := remote.New(file.RemoteAgents, os.Getenv)
	if err != nil {
		return nil, err
	}
	tools, err := toolbox.New(file, os.Getenv, fence, remotes)
	if err != nil {
		return nil, err
	}
	models, err := model.Connect(file.Providers, os.Getenv, tools)
	if err != nil {
		return nil, err
	}
	c := &catalog{
		model:    models,
		rehearse: rehearsal.Runtime{Model: models, Tools: tools},
		tools:    tools,
		remote:   remotes,
		// Echo spends none of the operator's money or rights, so it is open to all.
		programs: map[string]runtimes.Runtime{"echo": program.Echo()},
		offer: directory.Offer{
			Providers:       map[string]config.Orgs{},
			Programs:        map[string]config.Orgs{"echo": {All: true}},
			MCPServers:      map[string]config.Orgs{},
			RemoteAgents:    file.RemoteAgents,
			Runtimes:        slices.Collect(maps.Keys(registered)),
			DefaultProvider: models.Default(),
			DefaultModels:   map[string]string{},
			Origin:          originOf(options.ConfigFile),
		},
	}
	for name, provider := range models.Providers() {
		c.offer.Providers[name], c.offer.DefaultModels[name] = provider.Orgs, provider.DefaultModel
	}
	for name, server := range file.MCPServers {
		c.offer.MCPServers[name] = server.Orgs
	}
	if file.Shell.Enabled {
		c.offer.Shell = &file.Shell.Orgs
	}
	for name, runtime := range registered {
		c.programs[name], c.offer.Programs[name] = timed{runtime}, config.Orgs{}
	}
	for name, spec := range file.Programs {
		if registered[name] != nil {
			return nil, fmt.Errorf("%q names both a program in the configuration file and a registered runtime: rename one", name)
		}
		c.programs[name], c.offer.Programs[name] = program.New(name, spec, fence), spec.Orgs
	}
	return c, nil
}

// runtimeFor fails with what this runner lacks, or keeps from the turn's organization.
func (c *catalog) runtimeFor(started *eventsv1.Started) (runtimes.Runtime, error) {
	settings, guest := started.GetSettings(), started.GetGuest()
	has := func(offered map[string]config.Orgs, name string) bool {
		orgs, found := offered[name]
		return found && orgs.Admit(guest)
	}
	for _, delegate := range started.GetDelegates() {
		if delegate.GetRemote() && !c.remote.Has(delegate.GetAgent(), guest) {
			return nil, fmt.Errorf("no runner has the remote agent %q for this organization: give it to a runner that can run this agent", delegate.GetAgent())
		}
	}
	if settings.GetWorker() != "" {
		return c.workers, nil
	}
	if name := settings.GetProgram(); name != "" {
		if has(c.offer.Programs, name) {
			return c.programs[name], nil
		}
		return nil, fmt.Errorf("no runner has the program %q for this organization: add it to the runners' configuration", name)
	}
	for _, caller := range []*eventsv1.Settings{settings, cmp.Or(started.GetScript().GetJudge(), settings)} {
		if !has(c.offer.Providers, caller.GetProvider()) {
			return nil, fmt.Errorf("no runner has the provider %q for this organization: add it, or its key, to the runners' configuration", caller.GetProvider())
		}
	}
	for _, name := range settings.GetMcpServers() {
		if !has(c.offer.MCPServers, name) {
			return nil, fmt.Errorf("no runner has the MCP server %q for this organization: give it to a runner that has the provider %q", name, settings.GetProvider())
		}
	}
	if slices.Contains(settings.GetTools(), "shell") && (c.offer.Shell == nil || !c.offer.Shell.Admit(guest)) {
		return nil, fmt.Errorf("no runner has the shell for this organization: enable it on a runner that has the provider %q", settings.GetProvider())
	}
	if started.GetScript() != nil {
		return c.rehearse, nil
	}
	return c.model, nil
}

// close ends what turns left running.
func (c *catalog) close() { c.tools.Close() }

// answer tells gateways, until ctx ends, what tools the MCP servers have and how remote tasks stand.
func (c *catalog) answer(ctx context.Context, conn *nats.Conn) error {
	for server, open := range c.offer.MCPServers {
		err := approvals.Answer(ctx, conn, server, open, func(ctx context.Context) ([]approvals.Tool, error) { return c.tools.List(ctx, server) })
		if err != nil {
			return err
		}
	}
	return c.remote.Answer(ctx, conn)
}

// timed binds a registered runtime by the agent's limits.seconds, as a program is bound, and gives it its own copy of the past.
type timed struct{ runtimes.Runtime }

func (r timed) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	turn = withCopies(turn)
	limit, reached := turn.Info().TimeLimit()
	if limit == 0 {
		return r.Runtime.Run(ctx, turn)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, reached)
	defer cancel()
	outcome, err := r.Runtime.Run(ctx, turn)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return outcome, err
}

func (r timed) RecordsIntentFirst() bool {
	harmless, says := r.Runtime.(runtimes.IntentFirst)
	return says && harmless.RecordsIntentFirst()
}
