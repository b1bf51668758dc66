package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

const teamFile = `agents:
  - name: Lead
    model: default
    approvals: [delegate]
    approvalTimeout: 90 M
    delegates: [writer, Lead, Echo]
    schedules:
      - name: Morning café
        cron: '0  9 1 JAN MON-FRI'
        timeZone: europe/paris
        effort: MAX
        input: |
          Write the report.
      - {name: Often, every: 48h, overlap: queue, input: Look, webhook: {url: 'https://hooks.invalid/a', secretEnv: HOUSTON_API_KEY}}
  - name: Writer
    model: default
    approvals: [delegate]
    delegates: [Lead]
`

func TestApplyDelegatesAndSchedules(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "", "ANTHROPIC_API_KEY=unused").Client
	apply := func(text string, flags ...string) []string {
		return append([]string{"apply", "-f", harness.WriteConfig(t, text)}, flags...)
	}
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(teamFile) }
	agents := func() string { return c.CLI("agent", "list", "--json").Stdout }
	schedules := func() []api.Schedule {
		return harness.Command[api.ScheduleList](c, "schedule", "list", "--agent", "Lead").Schedules
	}

	before := agents()
	prints(c, `delegates: "Writer, Lead, `+c.Echo()+`" create schedule "Morning café"`, apply(teamFile, "--dry-run")...)
	for want, text := range map[string]string{
		`:9: agents.schedules.cron: "0  9 31 FEB *" never fires`:   edit("1 JAN MON-FRI", "31 FEB *"),
		`:10: agents.schedules.timeZone: "europe/pariss"`:          edit("paris", "pariss"),
		":14: agents.schedules: give either cron or every":         edit("every: 48h, ", ""),
		":14: agents.schedules: an earlier schedule":               edit("Often", "MORNING CAFÉ"),
		`:14: agents.schedules.webhook: the variable "UNSET" is n`: edit("HOUSTON_API_KEY", "UNSET"),
		`:2: agents: "Lead": invalid "wrier" in 'delegates'`:       edit("[writer", "[wrier"),
	} {
		complains(c, want, apply(text)...)
	}
	complains(c, `:6: agents.delegates: --prune would remove "Echo`, apply(teamFile, "--prune")...)
	if agents() != before {
		t.Fatalf("a dry run or a refused file changed something: %s", agents())
	}

	prints(c, "2 created, 0 changed", apply(teamFile)...)
	type agent struct {
		ID       string
		Settings struct{ Delegates []string }
	}
	lead, writer := harness.Command[agent](c, "agent", "show", "--agent", "Lead"), harness.Command[agent](c, "agent", "show", "--agent", "Writer")
	if !slices.Equal(lead.Settings.Delegates, []string{writer.ID, lead.ID, c.Echo()}) || !slices.Equal(writer.Settings.Delegates, []string{lead.ID}) {
		t.Errorf("the agents are %+v and %+v", lead, writer)
	}
	prints(c, "paused", "schedule", "pause", "--agent", "Lead", "Often")
	prints(c, "Unnamed", "schedule", "create", "--agent", "Lead", "--every", "9d", "Unnamed")
	applied := harness.JSON(schedules())
	for _, text := range []string{teamFile, "\ufeff" + edit("\n", "\r\n", "48h", "2d", "JAN", "jan", " café", "\u00a0cafe\u0301")} {
		prints(c, "0 created, 0 changed, 0 removed, 2 unchanged.", apply(text)...)
	}
	if again := harness.JSON(schedules()); again != applied {
		t.Errorf("applied %s, and then %s", applied, again)
	}

	edited := edit("overlap: queue", "paused: False", "Morning café", "Dawn", "[Lead]\n", "[Editor]\n  - {name: Editor, program: echo}\n", ", Echo]", "]")
	prints(c, `overlap: "queue" -> "" paused: "true" -> "false" change "Writer" `+writer.ID+` delegates: "`+lead.ID+`" -> "Editor"`, apply(edited)...)
	prints(c, `unchanged "Lead" `+lead.ID+` unlisted schedule "Morning café"`, apply(edited)...)
	prints(c, `remove schedule "Morning café"`, apply(edited, "--prune")...)
	if left := schedules(); len(left) != 3 || left[0].Name != "Often" || left[0].Paused || left[1].Input != "Unnamed" || left[2].Name != "Dawn" {
		t.Errorf("left %s", harness.JSON(left))
	}
}
