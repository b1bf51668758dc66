package agentfile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/managev1"
)

// roster is those whom a delegate's name may mean. A remote agent has its name as its id.
type roster []*managev1.Agent

func newRoster(ctx context.Context, client *manageclient.Client, agents []*managev1.Agent) (roster, error) {
	choices, err := manageclient.Call(ctx, client.Agents.ListChoices, &managev1.ListChoicesRequest{})
	known := slices.Clone(agents)
	for _, name := range choices.GetRemoteAgents() {
		known = append(known, &managev1.Agent{Id: name, Name: name})
	}
	return known, err
}

// resolve replaces names with ids. It leaves those that it does not know for the server to judge.
func (r roster) resolve(delegates []string) error {
	for i, given := range delegates {
		given = strings.TrimSpace(given)
		if id := strings.ToLower(given); ids.Valid(id, ids.Short) {
			delegates[i] = id
			continue
		}
		var alike, exact []string
		for _, agent := range r {
			if agent.GetName() == given {
				exact = append(exact, agent.GetId())
			}
			if strings.EqualFold(agent.GetName(), given) {
				alike = append(alike, agent.GetId())
			}
		}
		if len(exact) == 1 {
			alike = exact
		}
		if len(alike) > 1 {
			return fmt.Errorf("%d agents, yours or remote, are named %q; give the id of the one that you mean, or rename one", len(alike), given)
		} else if len(alike) == 1 {
			delegates[i] = alike[0]
		}
	}
	return nil
}

// NameDelegates replaces the names of an organization's agents with their ids.
func NameDelegates(ctx context.Context, client *manageclient.Client, delegates []string) error {
	if len(delegates) == 0 {
		return nil
	}
	listed, err := manageclient.Call(ctx, client.Agents.ListAgents, &managev1.ListAgentsRequest{})
	if err != nil {
		return err
	}
	known, err := newRoster(ctx, client, listed.GetAgents())
	if err != nil {
		return err
	}
	return known.resolve(delegates)
}
