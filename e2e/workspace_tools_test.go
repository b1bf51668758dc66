package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

const workspaceCallMark = "CALL "

// workspaceAnswer makes the call on the last line of its input, and answers with the result.
// Given no call, it answers with all that it was told.
func workspaceAnswer(r *mockmodel.Request, a *mockmodel.Answer) {
	told, call, calls := strings.Cut(r.Input(), workspaceCallMark)
	switch last := r.Messages[len(r.Messages)-1]; {
	case last.Role == "tool":
		a.Text(last.Text)
	case calls:
		name, args, _ := strings.Cut(call, " ")
		a.ToolCall(fmt.Sprint("call", r.Number), name, args)
	default:
		a.Text(r.System, told)
	}
}

// workspaceModel configures a model that gives [workspaceAnswer].
func workspaceModel(t *testing.T) string {
	t.Helper()
	server := mockmodel.Start(t, workspaceAnswer)
	return fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q, apiKeyEnv: MOCK_KEY}}\n", server.BaseURL(mockmodel.Anthropic))
}

const workspaceModelKey = "MOCK_KEY=key-of-the-mock"

// call runs a mission of one tool call, with arguments given as name, value.
// Its result is what the model read, after a "!" if that was an error.
func (w workspaceOf) call(tool string, args ...string) api.Mission {
	w.T.Helper()
	named := map[string]string{}
	for pair := range slices.Chunk(args, 2) {
		named[pair[0]] = pair[1]
	}
	mission := w.complete(w.Start(w.agent, workspaceCallMark+tool+" "+harness.JSON(named)))
	var ended api.ToolEndData
	if err := json.Unmarshal(w.Events(mission, 0).Until(api.FrameToolEnd).Data, &ended); err != nil || ended.IsError {
		mission.Result = "!" + mission.Result
	}
	return mission
}

func (w workspaceOf) wantResult(got api.Mission, prefix string) {
	w.T.Helper()
	if !strings.HasPrefix(got.Result, prefix) {
		w.T.Errorf("got %.600q, want it to begin %q", got.Result, prefix)
	}
}

// briefing is what a new mission is told.
func (w workspaceOf) briefing() string {
	w.T.Helper()
	return w.complete(w.Start(w.agent, "Hello.")).Result
}

func TestWorkspaceFilesAndNotesFollowTheAgent(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, workspaceModel(t), workspaceModelKey)
	gateway, first := deployment.Gateway(), deployment.Runner()
	flags := []string{"--model", "mock/m", "--workspace", "shared"}
	w, other := workspaceNew(t, gateway.Client, flags...), workspaceNew(t, gateway.Client, flags...)
	wrote := w.call("write_file", "path", "reports/1.md", "content", "Prices rose.\n")
	if got := fmt.Sprint(wrote.Files); got != "&{[reports/1.md] []}" {
		t.Errorf("the mission lists %s", got)
	}
	w.call("add_note", "text", "Reports go in reports/.")
	w.call("add_note", "text", "Be brief.")
	first.Stop()
	deployment.Runner()

	w.wantResult(w.call("list_files"), "NOTES.md\t35\nreports/1.md\t13\n")
	w.call("edit_file", "path", "reports/1.md", "old_text", "rose", "new_text", "fell")
	w.wantResult(w.call("search_files", "pattern", "prices"), "reports/1.md:1: Prices fell.")
	w.want(w.Do(http.MethodGet, harness.Path(wrote)+"/files/reports/1.md", ""), http.StatusOK, "Prices rose.")
	if got := w.briefing(); !strings.Contains(got, "Reports go in reports/.\n\nBe brief.") {
		t.Errorf("a new mission was told %q", got)
	}
	w.call("replace_notes", "text", "Be thorough.")
	w.want(w.file(http.MethodGet, "NOTES.md", ""), http.StatusOK, "Be thorough.")

	other.wantResult(other.call("list_files"), "No files.")
	if got := other.briefing(); strings.Contains(got, "Be thorough") {
		t.Errorf("another agent was told %q", got)
	}
	for _, path := range []string{"../" + w.agent + "/NOTES.md", t.TempDir() + "/outside", `..\x`} {
		other.wantResult(other.call("read_file", "path", path), "!invalid path")
		other.wantResult(other.call("write_file", "path", path, "content", "x"), "!invalid path")
	}
}
