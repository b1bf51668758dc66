package directory

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// echoProgram is built into every runner and spends nothing, so it is open to all, even before
// any runner has made an offer. A program that the operator gives this name replaces it.
const echoProgram = "echo"

// Offer is what the runners can run, by name, and for whom.
type Offer struct {
	Providers, Programs, MCPServers map[string]config.Orgs
	// DefaultProvider serves an agent that names none.
	DefaultProvider string
	// Shell is who may use the shell tool. It is nil while that is off.
	Shell *config.Orgs
}

// PublishOffer records the offer, unless it is the one already recorded.
func PublishOffer(ctx context.Context, log *eventlog.Log, offer Offer) error {
	record := &controlv1.Offer{
		Providers:       audiences(offer.Providers),
		Programs:        audiences(offer.Programs),
		McpServers:      audiences(offer.MCPServers),
		DefaultProvider: offer.DefaultProvider,
	}
	if offer.Shell != nil {
		record.Shell = audience(*offer.Shell)
	}
	for {
		head, err := last(ctx, log.Control, everything)
		if err != nil {
			return err
		}
		stored, err := last(ctx, log.Control, offerSubject)
		if err != nil || (stored.Position != 0 && proto.Equal(decode(stored).GetOffer(), record)) {
			return err
		}
		err = store(ctx, log.Control, head.Position, &controlv1.Event{Action: "offer.publish", Offer: record})
		if !errors.Is(err, eventlog.ErrConflict) {
			return err
		}
	}
}

func audiences(named map[string]config.Orgs) map[string]*controlv1.Audience {
	records := make(map[string]*controlv1.Audience, len(named))
	for name, orgs := range named {
		records[name] = audience(orgs)
	}
	return records
}

func audience(orgs config.Orgs) *controlv1.Audience {
	return &controlv1.Audience{All: orgs.All, OrgIds: slices.Sorted(slices.Values(orgs.IDs))}
}

// Choices are the names that one organization's agents may use.
type Choices struct {
	Providers, Programs, MCPServers, ToolGroups []string
	DefaultProvider                             string
}

// Choices lists what is open to the caller's organization.
func (d *Directory) Choices(ctx context.Context, caller Caller) (choices Choices, err error) {
	err = d.inspect(ctx, caller, func(s *state) error {
		providers, programs, mcpServers := s.shelves(caller.OrgID)
		choices = Choices{Providers: providers.names(), Programs: programs.names(), MCPServers: mcpServers.names()}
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

func (s *state) shelves(org string) (providers, programs, mcpServers shelf) {
	owns := s.role(org, s.operator) == RoleOwner
	return shelf{"provider", "providers", s.offer.GetProviders(), "", org, owns},
		shelf{"program", "programs", s.offer.GetPrograms(), echoProgram, org, owns},
		shelf{"MCP server", "mcpServers", s.offer.GetMcpServers(), "", org, owns}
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
