package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// These tests allow no webhook, so the one that the release still owes is not sent to another test's receiver.

func TestAReleasesAgentsOpenSharedAndQueueBehindItsRunningTurn(t *testing.T) {
	t.Parallel()
	dir, r := unpackRelease(t, releases[0])
	resumed, gate := make(chan struct{}, 1), make(chan struct{})
	model := mockmodel.Start(t, func(request *mockmodel.Request, a *mockmodel.Answer) {
		if request.Input() == "write" {
			resumed <- struct{}{}
			a.Wait(gate)
		}
		workspaceAnswer(request, a)
	})
	config := workspaceScripts + fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\n", model.BaseURL(mockmodel.Anthropic))
	server := harness.ServeOn(t, dir, config)
	c := server.Client
	for _, agent := range harness.Decode[[]api.Agent](c.Do(http.MethodGet, "/agents", ""), http.StatusOK) {
		prints(c, "concurrency 1 whenBusy reject workspace shared", "agent", "show", "--agent", agent.ID)
	}

	// The release's turn has the agent to itself, whatever the concurrency, since it writes to the agent's own files.
	w := workspaceOf{c, r.HalfRun.AgentSlug}
	harness.Receive(t, resumed)
	w.change("--concurrency", "2")
	w.want(c.Do(http.MethodPost, harness.Missions(w.agent), `{"input":"now"}`), http.StatusConflict, api.CodeAgentBusy)
	w.want(w.file(http.MethodPut, "during.txt", "x"), http.StatusConflict, api.CodeAgentBusy)
	queued := send(c, w.agent, api.StartRequest{Input: workspaceCallMark + `read_file {"path":"report.txt"}`, WhenBusy: api.Queue})
	if running := c.Get(r.HalfRun); queued.Status != api.Queued || running.Status != api.Running {
		t.Fatalf("got %+v behind %+v", queued, running)
	}
	close(gate)
	first, second := w.complete(r.HalfRun), w.complete(queued)
	if !strings.Contains(second.Result, "written by a turn") || second.CompletedAt.Before(first.CompletedAt.Time) {
		t.Errorf("got %+v after %+v", second, first)
	}

	uploaded := workspaceOf{c, r.Finished.AgentSlug}
	uploaded.change("--program", "sh")
	if got := uploaded.complete(c.Start(uploaded.agent, "cat notes/upload.txt")).Result; strings.TrimSpace(got) != "uploaded by a person" {
		t.Errorf("of the release's upload, the next mission read %q", got)
	}

	w.call("add_note", "text", "Noted while shared.")
	if got := w.briefing(); !strings.Contains(got, "Noted while shared.") {
		t.Errorf("the next mission was told %q", got)
	}
	w.requireNewNotesStayPrivate()
	server.Restart()
	w.want(w.file(http.MethodGet, "report.txt", ""), http.StatusOK, "written by a turn")
	w.wantResult(w.call("search_files", "pattern", "written"), "report.txt:1: written by a turn")
}

// The stored data has no notes, so the release itself writes some.
func TestAReleasesNotesAreWholeAfterTheUpgrade_Long(t *testing.T) {
	t.Parallel()
	const notes = "Reports go in reports/.\n\nBe brief."
	d := harness.DeployWith(t, harness.Release(t, releases[0]), 1, workspaceModel(t), workspaceModelKey)
	gateway, runner := d.Gateway(), d.Runner()
	w := workspaceNew(t, gateway.Client, "--model", "mock/m")
	for note := range strings.SplitSeq(notes, "\n\n") {
		w.call("add_note", "text", note)
	}
	wrote := w.call("write_file", "path", "reports/1.md", "content", "Prices rose.\n")
	w.put("prices.csv", "tea,3\r\n")
	gateway.Stop()
	runner.Stop()

	d.Binary = harness.Binary
	if upgrade := harness.Start(t, d.Env, "init", "--data", t.TempDir()); upgrade.Wait() != 0 {
		t.Fatal(upgrade.Output())
	}
	w.URL = d.Gateway().URL
	d.Runner()
	prints(w.Client, "workspace shared", "agent", "show", "--agent", w.agent)
	w.wantResult(w.call("list_files"), "NOTES.md\t35\nprices.csv\t7\nreports/1.md\t13\n")
	w.want(w.Do(http.MethodGet, harness.Path(wrote)+"/files/reports/1.md", ""), http.StatusOK, "Prices rose.")
	w.call("add_note", "text", "Use euros.")
	if got := w.briefing(); !strings.Contains(got, notes+"\n\nUse euros.") {
		t.Errorf("the next mission was told %q", got)
	}
	w.requireNewNotesStayPrivate()
	if got := w.briefing(); !strings.Contains(got, notes) {
		t.Errorf("once private, a mission was told %q", got)
	}
}

func (w workspaceOf) change(flags ...string) {
	w.T.Helper()
	harness.Command[struct{}](w.Client, append([]string{"agent", "change", "--agent", w.agent}, flags...)...)
}

// requireNewNotesStayPrivate makes the agent's workspace private.
func (w workspaceOf) requireNewNotesStayPrivate() {
	w.T.Helper()
	const note = "The account is 12345678."
	w.change("--workspace", "private")
	noted := w.call("add_note", "text", note)
	if got := w.briefing(); strings.Contains(got, note) {
		w.T.Errorf("another conversation was told %q", got)
	}
	read := w.complete(w.Reply(noted, workspaceCallMark+`read_file {"path":"NOTES.md"}`))
	if !strings.Contains(read.Result, note) {
		w.T.Errorf("its own conversation read %q", read.Result)
	}
	if own := w.file(http.MethodGet, "NOTES.md", ""); strings.Contains(own.Body, note) {
		w.T.Errorf("the agent's own notes are %q", own.Body)
	}
}
