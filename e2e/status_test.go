package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// statusReport is what `houston status --json` prints.
type statusReport struct {
	Streams []struct {
		Name                      string
		Messages, CurrentReplicas int
	}
	Queues []struct {
		Name           string
		Waiting, Taken int
	}
	Services []struct{ Service, ID string }
	Turns    []statusTurn
}

type statusTurn struct{ Agent, Mission, Runner, State string }

// backlog counts the jobs of runners and webhookers that are not done.
func (r statusReport) backlog() (jobs int) {
	for _, queue := range r.Queues {
		if queue.Name == "runners" || queue.Name == "webhookers" {
			jobs += queue.Waiting + queue.Taken
		}
	}
	return jobs
}

func TestStatusShowsWhoHoldsWhichAgent(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, basicPrograms)
	shows := func(wanted ...string) {
		t.Helper()
		result := harness.Run(t, d.Env, "", "status")
		for _, want := range wanted {
			if result.Code != 0 || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), want) {
				t.Errorf("got %+v, want %q", result, want)
			}
		}
	}
	shows("HOUSTON_LOG_0 0 0.0 MiB 1/1", "No service is running.", "No turn is running.")

	runner, gateway := d.Runner("--max-turns", "1"), d.Gateway()
	d.Webhooker()
	echo, hang := gateway.Echo(), gateway.CreateAgent("hang", "--program", "hang")
	gateway.Finish(gateway.Start(echo, "an ended turn is not shown"))
	held := gateway.Start(hang, "x")
	gateway.Events(held, 0).Until(api.FrameText)
	waiting := gateway.Start(echo, "the runner has no room")

	report := operate[statusReport](t, d.Env, "status")
	if s := report.Services; len(s) != 3 || s[0].Service != "gateway" || s[1].Service != "runner" || s[2].Service != "webhooker" {
		t.Fatalf("got the services %+v", s)
	}
	holder := report.Services[1].ID
	want := []statusTurn{{hang, held.ID, holder, "running"}, {echo, waiting.ID, "", "waiting"}}
	if !slices.Equal(report.Turns, want) {
		t.Errorf("got %+v, want %+v", report.Turns, want)
	}
	shows("runners HOUSTON_LOG_0 1 1", hang+" "+gateway.PersonalOrg+" "+held.ID+" 1", "running "+holder)

	runner.Kill()
	shows("orphaned " + holder)
}
