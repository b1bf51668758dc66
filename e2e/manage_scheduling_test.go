package e2e

import (
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestSchedulingFromFlagsAndFiles(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	prints(c, "concurrency 1 whenBusy reject workspace private", "agent", "show", "--agent", "Echo")
	c.CreateAgent("Desk", "--program", "echo", "--concurrency", "8", "--when-busy", "Queue", "--workspace", " SHARED")
	prints(c, "Desk program echo manager 8 queue shared", "agent", "list")
	change := func(flags ...string) []string {
		return append([]string{"agent", "change", "--agent", "Desk"}, flags...)
	}
	prints(c, "concurrency 1000 whenBusy queue workspace shared", change("--concurrency", "1000")...)
	prints(c, "concurrency 1000 whenBusy reject workspace shared", change("--when-busy", "", "--workspace", "")...)
	for flag, want := range map[string]string{
		"--concurrency=0": "must be from 1 to 1000", "--concurrency=-1": "must be from 1 to 1000", "--concurrency=4294967297": "must be from 1 to 1000",
		"--when-busy=wait": "want reject|queue|interrupt|steer", "--workspace=public": "want private|shared",
	} {
		complains(c, want, change(flag)...)
	}

	apply := func(fields string) []string {
		return []string{"apply", "-f", harness.WriteConfig(t, "agents:\n  - {name: Desk, program: echo"+fields+"}\n")}
	}
	prints(c, `concurrency: "1000" -> "1" unlisted`, apply("")...)
	prints(c, "0 changed, 0 removed, 1 unchanged", apply("")...)
	const all = ", concurrency: 4, whenBusy: Steer, workspace: private"
	prints(c, `concurrency: "1" -> "4" whenBusy: "reject" -> "steer" workspace: "shared" -> "private"`, apply(all)...)
	prints(c, "0 changed, 0 removed, 1 unchanged", apply(all)...)
	complains(c, `:2: agents.concurrency: "0" is not a whole number from 1`, apply(", concurrency: 0")...)
	complains(c, `:2: agents: "Desk": invalid 'concurrency' (want 1 to 1000)`, apply(", concurrency: 1001")...)
}
