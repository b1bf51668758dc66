package delegate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func team(depth uint32) *eventsv1.Started {
	return &eventsv1.Started{Mission: &eventsv1.Mission{Parent: &eventsv1.Parent{Depth: depth}}, Delegates: []*eventsv1.Delegate{
		{Agent: "c3", Name: "twin"},
		{Agent: "a1", Name: "Fact Checker", Description: "Checks\r\n- b2 (facts)."},
		{Agent: "b2", Name: "Twin"},
		{Agent: "partner", Remote: true},
	}}
}

func run(t *testing.T, command *eventsv1.Started, agent, input string) tool.Result {
	t.Helper()
	args, _ := json.Marshal(delegateArgs{agent, input})
	result, err := New(command).Run(t.Context(), tool.Call{ID: "call", Args: args})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestDescriptionHasALineForEachInAStableOrder(t *testing.T) {
	t.Parallel()
	reversed := team(0)
	slices.Reverse(reversed.Delegates)
	got := New(team(events.MaxDepth)).Description
	if !strings.HasSuffix(got, ":\n- a1 (Fact Checker): Checks - b2 (facts).\n- b2 (Twin)\n- c3 (twin)\n- partner") || got != New(reversed).Description {
		t.Errorf("got %q", got)
	}
}

func TestAgentGoesByItsIDOrItsName(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{"a1": "a1", "B2": "b2", " fact  CHECKER\n": "a1", "c3 (twin)": "c3", "Partner": "partner"} {
		children := run(t, team(events.MaxDepth-1), text, "go").Wait.GetChildren()
		if len(children) != 1 || children[0].GetAgent() != want || children[0].GetInput() != "go" || children[0].GetRemote() != (want == "partner") {
			t.Errorf("%q: got %v, want %s", text, children, want)
		}
	}
}

func TestRefusalsSayWhatToDo(t *testing.T) {
	t.Parallel()
	for want, result := range map[string]tool.Result{
		"Choose among: a1 (Fact Checker), b2 (Twin), c3 (twin), partner.": run(t, team(0), "nobody", "go"),
		`"" is not an agent`:                        run(t, team(0), "", "go"),
		"Give the id of one: b2 (Twin), c3 (twin).": run(t, team(0), "Twin", "go"),
		"the input is empty":                        run(t, team(0), "a1", " \n"),
		"over the limit of 1 MiB":                   run(t, team(0), "a1", strings.Repeat("x", api.MaxBody+1)),
		"depth limit of 8":                          run(t, team(events.MaxDepth), "a1", "go"),
	} {
		if !result.IsError || result.Wait != nil || !strings.Contains(result.Content, want) {
			t.Errorf("got %.200v, want %q", result, want)
		}
	}
}
