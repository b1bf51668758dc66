package e2e

import (
	"bufio"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func TestABulkDeleteTakesNoMoreThanWasMeant(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	c := server.Client
	c.Finish(c.Start(c.Echo(), "printer jam"))
	c.Finish(c.Start(c.Echo(), "strawberry jam"))
	for want, args := range map[string][]string{
		"--created-before: it is given twice": {"--until", "30d", "--until", "1ms"},
		"--scope is given twice":              {"--scope", "ann", "--scope", "bob"},
		"--metadata batch= has no value":      {"--metadata", "batch="},
		"a time that is not set":              {"--until", "0001-01-01T00:00:00Z"},
	} {
		complains(c, want, append([]string{"mission", "delete", "--yes"}, args...)...)
	}
	replies(t, c.Do(http.MethodGet, "/v1/missions?createdBefore=0001-01-01T00:00:00Z", ""), http.StatusOK, `{"missions":[]}`)

	// With only a key in its environment, the command falls back on the token in the data folder, which is the operator's.
	other := onboard(c, "other@example.com")
	if got := harness.Run(t, []string{"HOUSTON_API_KEY=" + other.Key}, "", "mission", "delete", "--data", server.Dir, "--yes", "-q", "jam"); got.Stdout != "Deleted 0 missions\n" {
		t.Errorf("a user who lists no missions got %+v", got)
	}

	prints(c, "Deleted 1 mission", "mission", "delete", "--yes", "-q", "printer", "-q", "jam")
	if left := searchTitles(c, ""); !slices.Equal(left, []string{"strawberry jam"}) {
		t.Errorf("%q are left", left)
	}
}

func TestABulkDeleteSparesWhatHasLeftItsStatus(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, searchProgram).Client
	agent := c.CreateAgent("Paused", "--program", "triage", "--when-busy", "queue")
	harness.Command[struct{}](c, "agent", "pause", agent)
	runs := c.Start(agent, "runs meanwhile")
	harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), `{"input": "stays queued", "startAt": "2100-01-01T00:00:00Z"}`), http.StatusAccepted)

	command := exec.CommandContext(t.Context(), harness.Binary, "mission", "delete", "--status", "Queued, failed", "--until", "2099-01-02", "--json")
	var tally strings.Builder
	command.Env, command.Stdout = c.Variables(), &tally
	answer, _ := command.StdinPipe()
	asking, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	question, _ := bufio.NewReader(asking).ReadString('T')
	if want := "2 missions to delete, created before 2099-01-02 00:00:00: 2 queued.\n"; !strings.HasPrefix(question, want) {
		t.Errorf("it asks %q, want %q", question, want)
	}
	harness.Command[struct{}](c, "agent", "resume", agent)
	c.Finish(runs)
	_, _ = io.WriteString(answer, "yes\n")
	if err := command.Wait(); err != nil || !strings.Contains(tally.String(), `"done":1,"skipped":1`) {
		t.Errorf("got %s, %v", &tally, err)
	}
	if left := searchTitles(c, ""); !slices.Equal(left, []string{"runs meanwhile"}) {
		t.Errorf("%q are left", left)
	}
}
