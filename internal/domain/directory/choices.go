package directory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// echoProgram is built into every runner and spends nothing, so it is open to all, even before
// any runner has made an offer. A program that the operator gives this name replaces it.
const echoProgram = "echo"

// Choices are the names that one organization's agents may use.
type Choices struct {
	Providers, Programs, MCPServers, RemoteAgents, ToolGroups []string
	DefaultProvider                                           string
}

// Choices lists what is open to the caller's organization.
func (d *Directory) Choices(ctx context.Context, caller Caller) (choices Choices, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		providers, programs, mcpServers := s.shelves(caller.OrgID)
		remotes, _ := s.remoteAgents(caller.OrgID)
		choices = Choices{Providers: providers.names(), Programs: programs.names(), MCPServers: mcpServers.names(), RemoteAgents: remotes.names()}
		choices.ToolGroups = slices.DeleteFunc(slices.Clone(toolGroups), func(group string) bool {
			return s.closedTo(caller.OrgID, &eventsv1.Settings{Tools: []string{group}}) != ""
		})
		if providers.open(s.offer.GetDefaultProvider()) {
			choices.DefaultProvider = s.offer.GetDefaultProvider()
		}
		return nil
	})
	return choices, err
}

// shelf is one kind of thing on offer, as one organization may use it.
type shelf struct {
	noun, configKey string
	offered         map[string]*controlv1.Audience
	builtIn         string
	org             string
	operatorOwns    bool
}

// IsGuest reports whether an organization may use only what names it in its `orgs`.
func (d *Directory) IsGuest(org string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return !d.local.operatorOwns(org)
}

func (s *state) operatorOwns(org string) bool { return s.role(org, s.operator) == RoleOwner }

func (s *state) shelves(org string) (providers, programs, mcpServers shelf) {
	owns := s.operatorOwns(org)
	return shelf{"provider", "providers", s.offer.GetProviders(), "", org, owns},
		shelf{"program", "programs", s.offer.GetPrograms(), echoProgram, org, owns},
		shelf{"MCP server", "mcpServers", s.offer.GetMcpServers(), "", org, owns}
}

// remoteAgents also describes those that are open, each as it is offered to this organization:
// another runner may give the same name to another's agent.
func (s *state) remoteAgents(org string) (remotes shelf, descriptions map[string]string) {
	remotes, descriptions = shelf{"remote agent", "remoteAgents", audiences(nil), "", org, s.operatorOwns(org)}, map[string]string{}
	for _, remote := range s.offer.GetRemoteAgents() {
		if remotes.within(remote.GetAudience()) {
			remotes.offered[remote.GetName()], descriptions[remote.GetName()] = remote.GetAudience(), remote.GetDescription()
		}
	}
	return remotes, descriptions
}

func (s shelf) open(name string) bool {
	audience, offered := s.offered[name]
	if !offered {
		return name != "" && name == s.builtIn
	}
	return s.within(audience)
}

func (s shelf) within(audience *controlv1.Audience) bool {
	return s.operatorOwns || audience.GetAll() || slices.Contains(audience.GetOrgIds(), s.org)
}

func (s shelf) names() []string {
	names := append(slices.Collect(maps.Keys(s.offered)), s.builtIn)
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !s.open(name) })
}

// advice reads the same whether the name is missing or kept for others.
func (s shelf) advice(name string) string {
	open := "none"
	if names := s.names(); len(names) > 0 {
		open = strings.Join(names, ", ")
	}
	fix := fmt.Sprintf("name it under `%s:` in the runner's configuration", s.configKey)
	if variable := keyVariables[name]; variable != "" && s.noun == "provider" {
		fix = "set " + variable + " for the runner"
	}
	if !s.operatorOwns {
		fix += fmt.Sprintf(", list %s in its `orgs:`", s.org)
	}
	return fmt.Sprintf("no %s named %q is open to this organization (open: %s); the operator can %s and restart", s.noun, name, open, fix)
}

// keyVariables connect a provider of the same name with no configuration.
var keyVariables = map[string]string{config.KindAnthropic: "ANTHROPIC_API_KEY", config.KindOpenAI: "OPENAI_API_KEY"}
