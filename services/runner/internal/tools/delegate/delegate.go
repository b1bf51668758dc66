// Package delegate has the tool with which an agent hands work to others.
package delegate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Name is the tool's, and its group's.
const Name = "delegate"

type delegateArgs struct {
	Agent string `json:"agent"`
	Input string `json:"input"`
}

// New returns the tool for a turn's delegates. Its result is a wait for one child, whom the model loop starts.
func New(command *eventsv1.Started) tool.Tool {
	// Sorted, so that the order in which they are named does not change the prompt.
	delegates := slices.SortedFunc(slices.Values(command.GetDelegates()), func(a, b *eventsv1.Delegate) int {
		return strings.Compare(a.GetAgent(), b.GetAgent())
	})
	depth := command.GetMission().GetParent().GetDepth()
	return tool.Typed(tool.Tool{Name: Name, Group: Name, Description: describe(delegates), Waits: true},
		func(_ context.Context, call tool.Call, args delegateArgs) (tool.Result, error) {
			named := find(delegates, args.Agent)
			switch {
			case depth >= events.MaxDepth:
				return tool.Errorf("Not started: delegation has reached its depth limit of %d. Do the work yourself.", events.MaxDepth), nil
			case len(named) == 0:
				return tool.Errorf("Not started: %.80q is not an agent that you may delegate to. Choose among: %s.", args.Agent, labels(delegates)), nil
			case len(named) > 1:
				return tool.Errorf("Not started: several agents are named %.80q. Give the id of one: %s.", args.Agent, labels(named)), nil
			case strings.TrimSpace(args.Input) == "":
				return tool.Errorf("Not started: the input is empty. Say what the agent is to do."), nil
			case len(args.Input) > api.MaxBody:
				return tool.Errorf("Not started: the input is over the limit of %d MiB.", api.MaxBody>>20), nil
			}
			child := &eventsv1.Child{CallId: call.ID, Agent: named[0].GetAgent(), Remote: named[0].GetRemote(), Input: args.Input}
			return tool.Result{Wait: &eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{child}}}, nil
		})
}

func describe(delegates []*eventsv1.Delegate) string {
	var text strings.Builder
	text.WriteString("Give a task to another agent, and get its result. It sees nothing of this conversation or of your files, " +
		"so put all that it needs in input. Calls in one message run at the same time. agent is the id or the name of one of these:")
	for _, d := range delegates {
		text.WriteString("\n- " + label(d))
		if about := oneLine(d.GetDescription()); about != "" {
			text.WriteString(": " + about)
		}
	}
	return text.String()
}

// find returns those whom a text names. An id goes before a name, which need not be unique.
func find(delegates []*eventsv1.Delegate, text string) (named []*eventsv1.Delegate) {
	text = oneLine(text)
	for _, d := range delegates {
		switch {
		case text == d.GetAgent():
			return []*eventsv1.Delegate{d}
		case text == "":
		case strings.EqualFold(text, d.GetAgent()), strings.EqualFold(text, oneLine(d.GetName())), strings.EqualFold(text, label(d)):
			named = append(named, d)
		}
	}
	return named
}

func label(d *eventsv1.Delegate) string {
	if name := oneLine(d.GetName()); name != "" && name != d.GetAgent() {
		return fmt.Sprintf("%s (%s)", d.GetAgent(), name)
	}
	return d.GetAgent()
}

func labels(delegates []*eventsv1.Delegate) string {
	var each []string
	for _, d := range delegates {
		each = append(each, label(d))
	}
	return strings.Join(each, ", ")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
