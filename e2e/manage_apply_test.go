package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

const agentsFile = `agents:
  - name: Support
    role: First line
    model: anthropic/opus
    effort: MAX
    instructions: |
      Answer briefly.
      Never guess.
    tools: [files, files]
    limits: {steps: 20}
  - name: Parrot
    id: 00000000000000B2
    program: echo
`

func TestApply(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	personal := c.Do(http.MethodGet, "/agents", "").Body
	org := harness.Command[printed](c, "org", "create", "--name", "Team").ID
	apply := func(text string, flags ...string) []string {
		return append([]string{"apply", "-f", harness.WriteConfig(t, text+"org: "+org+"\n")}, flags...)
	}
	agents := func() string { return c.CLI("agent", "list", "--org", org, "--json").Stdout }

	empty := agents()
	prints(c, `create "Parrot" 00000000000000b2 name: "Parrot" program: "echo" Dry run: 2 to create`, apply(agentsFile, "--dry-run")...)
	for want, text := range map[string]string{
		`:14: agents: "Spy": no program named "sh"`:  "  - {name: Spy, program: sh}\n",
		":14: agents.command: unknown key":           "  - {name: Spy, command: [sh]}\n",
		":14: agents: give one of program, worker":   "  - {name: Spy}\n",
		":14: agents.model: write the model as":      "  - {name: Spy, model: opus}\n",
		`:14: agents: an earlier agent has the name`: "  - {name: support, program: echo}\n",
	} {
		complains(c, want, apply(agentsFile+text)...)
	}
	complains(c, "is for organization "+org, apply(agentsFile, "--org", c.PersonalOrg)...)
	complains(c, "agents: the list is empty", apply("agents: []\n", "--prune")...)
	if agents() != empty {
		t.Fatalf("a dry run or a refused file changed something: %s", agents())
	}

	prints(c, "2 created, 0 changed, 0 removed, 0 unchanged.", apply(agentsFile)...)
	applied := agents()
	fromWindows := "\ufeff" + strings.ReplaceAll(agentsFile, "\n", "\r\n")
	for _, text := range []string{agentsFile, fromWindows} {
		prints(c, "0 created, 0 changed, 0 removed, 2 unchanged.", apply(text, "--prune")...)
	}
	if agents() != applied || !strings.Contains(applied, `"effort":"xhigh","instructions":"Answer briefly.\nNever guess."`) {
		t.Errorf("applied %s, and then %s", applied, agents())
	}

	edited := strings.NewReplacer("    role: First line\n", "", "Parrot", "Mimic").Replace(agentsFile)
	prints(c, `role: "First line" -> "" change "Mimic" 00000000000000b2 name: "Parrot" -> "Mimic" 0 created, 2 changed`, apply(edited)...)
	stray := c.CreateAgent("Stray", "--program", "echo", "--org", org)
	prints(c, `unlisted "Stray" `+stray+" (kept; --prune removes it) 0 created, 0 changed, 0 removed", apply(edited)...)
	prints(c, `{"action":"remove","id":"`+stray+`","name":"Stray"}`, apply(edited, "--prune", "--dry-run", "--json")...)
	prints(c, "1 removed, 2 unchanged", apply(edited, "--prune")...)
	if strings.Contains(agents(), stray) || c.Do(http.MethodGet, "/agents", "").Body != personal {
		t.Errorf("pruned the wrong agents: %s", agents())
	}

	c.CreateAgent("Support", "--program", "echo", "--org", org)
	complains(c, `2 agents are named "Support"`, apply(edited, "--prune")...)
}
