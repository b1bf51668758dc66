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
		if found := r.find(given); len(found) > 1 {
			return fmt.Errorf("%d agents, yours or remote, match %q; give the id of the one that you mean, or rename one", len(found), given)
		} else if len(found) == 1 {
			delegates[i] = found[0].GetId()
		}
	}
	return nil
}

// find looks for a name as it is spelled, then in any letter case, and then as a first word.
func (r roster) find(given string) roster {
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == given },
		func(name string) bool { return nameKey(name) == nameKey(given) },
		func(name string) bool { return strings.HasPrefix(nameKey(name), nameKey(given)+" ") },
	} {
		if found := slices.DeleteFunc(slices.Clone(r), func(agent *managev1.Agent) bool { return !fits(agent.GetName()) }); len(found) > 0 {
			return found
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

// bindDelegates gives each step's delegates their ids. A name in the file hides the same one outside it.
func (f *File) bindDelegates(ctx context.Context, server Server, steps []*Step, unlisted []*managev1.Agent, prune bool) error {
	agents := slices.DeleteFunc(slices.Clone(unlisted), func(agent *managev1.Agent) bool {
		return slices.ContainsFunc(steps, func(step *Step) bool { return strings.EqualFold(step.Name, agent.GetName()) })
	})
	for _, step := range steps {
		agents = append(agents, step.want)
	}
	known, err := newRoster(ctx, server.Manage, agents)
	if err != nil {
		return err
	}
	for i, step := range steps {
		at, delegates := f.at.Item(i).Key("delegates"), step.want.GetSettings().GetDelegates()
		if err := known.resolve(delegates); err != nil {
			at.Refuse("%v", err)
			step.want.Settings.Delegates = nil // The server would only refuse them again.
		}
		for _, other := range steps {
			if other != step && !other.exists && slices.Contains(delegates, other.want.GetId()) {
				step.unborn = append(step.unborn, other)
			}
		}
		for _, agent := range unlisted {
			if prune && slices.Contains(delegates, agent.GetId()) {
				at.Refuse("--prune would remove %q; add it to the file, or take it off this list", agent.GetName())
			}
		}
	}
	return nil
}

// delegatesInWords has the names of those that are yet to be created, whose ids may never be used.
func (s *Step) delegatesInWords(steps []*Step) []string {
	words := slices.Clone(s.want.GetSettings().GetDelegates())
	for i, id := range words {
		if at := slices.IndexFunc(steps, func(step *Step) bool { return step.want.GetId() == id && !step.exists }); at >= 0 {
			words[i] = steps[at].Name
		}
	}
	return words
}
