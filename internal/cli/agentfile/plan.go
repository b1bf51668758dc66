package agentfile

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/houston/houston/internal/cli/manageclient"
	"github.com/houston/houston/internal/gen/managev1"
	"github.com/houston/houston/pkg/api"
)

// What a step does to its agent.
const (
	Create    = "create"
	Change    = "change"
	Remove    = "remove"
	Unchanged = "unchanged"
	// Unlisted is an agent that the file lacks, and that is kept.
	Unlisted = "unlisted"
)

// Step is what applying a file does to one agent.
type Step struct {
	Action string `json:"action"`
	// ID is empty for an agent that the server has yet to give one.
	ID          string       `json:"id,omitempty"`
	Name        string       `json:"name"`
	Differences []Difference `json:"differences,omitempty"`

	want *managev1.Agent
}

// Difference is a key whose value a step changes.
type Difference struct {
	Key  string `json:"key"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Plan compares the file with the server, and changes nothing. The server judges every entry in a
// dry run, so a file with one mistake changes no agent, and what the server tidies is no difference.
func (f *File) Plan(ctx context.Context, client *manageclient.Client, prune bool) ([]Step, error) {
	listed, err := manageclient.Call(ctx, client.Agents.ListAgents, &managev1.ListAgentsRequest{})
	if err != nil {
		return nil, err
	}
	matches, unlisted := f.match(listed.GetAgents())
	var steps []Step
	for i, entry := range f.Agents {
		step, err := plan(ctx, client, entry.agent(), matches[i])
		if refused, ok := errors.AsType[*api.Error](err); ok && slices.Contains(mistakes, refused.Status) {
			f.at.Item(i).Refuse("%q: %v", entry.Name, refused)
		} else if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	for _, agent := range unlisted {
		step := Step{Action: Unlisted, ID: agent.GetId(), Name: agent.GetName()}
		if prune {
			step.Action = Remove
		}
		steps = append(steps, step)
	}
	if err := f.at.Err(); err != nil {
		return nil, err
	}
	return steps, nil
}

// mistakes are the statuses that blame an entry.
var mistakes = []int{http.StatusBadRequest, http.StatusConflict}

// match finds each entry's agent: by id, or else by name among those that no id has claimed.
func (f *File) match(agents []*managev1.Agent) (matches, rest []*managev1.Agent) {
	matches, rest = make([]*managev1.Agent, len(f.Agents)), slices.Clone(agents)
	claim := func(i int, is func(*managev1.Agent) bool) {
		var found []string
		rest = slices.DeleteFunc(rest, func(agent *managev1.Agent) bool {
			if is(agent) {
				matches[i], found = agent, append(found, agent.GetId())
			}
			return is(agent)
		})
		if len(found) > 1 {
			f.at.Item(i).Refuse("%d agents are named %q; add the id of the one that you mean: %s", len(found), f.Agents[i].Name, strings.Join(found, ", "))
		}
	}
	for i, entry := range f.Agents {
		claim(i, func(agent *managev1.Agent) bool { return agent.GetId() == entry.ID })
	}
	for i, entry := range f.Agents {
		claim(i, func(agent *managev1.Agent) bool {
			return entry.ID == "" && strings.EqualFold(agent.GetName(), entry.Name)
		})
	}
	return matches, rest
}

func plan(ctx context.Context, client *manageclient.Client, want, have *managev1.Agent) (Step, error) {
	step := Step{Action: Create, Name: want.GetName(), want: want}
	if have != nil {
		step.Action, want.Id = Change, have.GetId()
	}
	step.ID = want.GetId()
	result, err := step.send(ctx, client, true)
	before := Fields(have)
	for i, after := range Fields(result) {
		if after != before[i] && (have != nil || !slices.Contains(filledIn, after)) {
			step.Differences = append(step.Differences, Difference{Key: after.Key, From: before[i].Value, To: after.Value})
		}
	}
	if have != nil && len(step.Differences) == 0 && proto.Equal(have.GetSettings(), result.GetSettings()) {
		step.Action = Unchanged
	}
	return step, err
}

// Take carries out a step, and fills in the id of an agent that it creates.
func (s *Step) Take(ctx context.Context, client *manageclient.Client) (err error) {
	switch s.Action {
	case Create, Change:
		var agent *managev1.Agent
		agent, err = s.send(ctx, client, false)
		s.ID = agent.GetId()
	case Remove:
		_, err = manageclient.Call(ctx, client.Agents.RemoveAgent, &managev1.RemoveAgentRequest{Id: s.ID})
	}
	if err != nil {
		return fmt.Errorf("%s %q: %w; the steps before it stand, so apply the file again to go on", s.Action, s.Name, err)
	}
	return nil
}

func (s *Step) send(ctx context.Context, client *manageclient.Client, dryRun bool) (*managev1.Agent, error) {
	if s.Action == Create {
		reply, err := manageclient.Call(ctx, client.Agents.CreateAgent, &managev1.CreateAgentRequest{Agent: s.want, DryRun: dryRun})
		return reply.GetAgent(), err
	}
	whole := &fieldmaskpb.FieldMask{Paths: []string{"name", "role", "description", "settings"}}
	reply, err := manageclient.Call(ctx, client.Agents.UpdateAgent, &managev1.UpdateAgentRequest{Agent: s.want, UpdateMask: whole, DryRun: dryRun})
	return reply.GetAgent(), err
}
