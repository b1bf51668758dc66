package e2e

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/api"
)

// workspaceScripts is a program that runs its input in the agent's workspace.
const workspaceScripts = "programs: {sh: {command: [sh], workspace: true, orgs: all}}\n"

// workspaceOf is one agent's files, as one user reaches them.
type workspaceOf struct {
	*harness.Client
	agent string
}

func workspaceNew(t *testing.T, c *harness.Client, flags ...string) workspaceOf {
	t.Helper()
	own := *c
	own.T = t
	return workspaceOf{&own, own.CreateAgent("Keeper", flags...)}
}

// file sends a request about a file with the account token.
func (w workspaceOf) file(method, path, body string) harness.Response {
	return w.Do(method, "/v1/agents/"+w.agent+"/files/"+path, body, "Authorization", "Bearer "+w.AccountToken)
}

func (w workspaceOf) put(path, content string) api.File {
	w.T.Helper()
	return harness.Decode[api.File](w.file(http.MethodPut, path, content), http.StatusOK)
}

func (w workspaceOf) want(got harness.Response, status int, part string) {
	w.T.Helper()
	if got.Status != status || !strings.Contains(got.Body, part) {
		w.T.Errorf("got %d %.300q, want %d with %.100q", got.Status, got.Body, status, part)
	}
}

func (w workspaceOf) paths(flags ...string) string {
	w.T.Helper()
	var paths []string
	for _, file := range harness.Command[api.FileList](w.Client, append([]string{"file", "list", "--agent", w.agent}, flags...)...).Files {
		paths = append(paths, file.Path)
	}
	return strings.Join(paths, " ")
}

func (w workspaceOf) complete(started api.Mission) api.Mission {
	w.T.Helper()
	mission := w.Finish(started)
	if mission.Status != api.Completed {
		w.T.Fatalf("got %+v", mission)
	}
	return mission
}

// inBothWorkspaces runs a test for each value of an agent's workspace.
func inBothWorkspaces(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range []string{api.WorkspacePrivate, api.WorkspaceShared} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

func TestWorkspace(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, workspaceScripts)
	for name, test := range map[string]func(*testing.T, workspaceOf){
		"downloads are inert":         workspaceDownloads,
		"paths stay inside":           workspacePaths,
		"size":                        workspaceSize,
		"concurrent uploads":          workspaceConcurrentUploads,
		"busy":                        workspaceBusy,
		"a key reads mission's files": workspaceMissionFiles,
		"roles":                       workspaceRoles,
		"command line":                workspaceCommands,
	} {
		for _, kind := range []string{api.WorkspacePrivate, api.WorkspaceShared} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				test(t, workspaceNew(t, server.Client, "--program", "sh", "--workspace", kind))
			})
		}
	}
}

func workspaceDownloads(t *testing.T, w workspaceOf) {
	const page, path = "\uFEFF<script>alert(1)</script>\r\n", `web/caf%C3%A9%20%22x%22.html`
	want := api.File{Path: `web/café "x".html`, Size: int64(len(page)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(page)))}
	if file := w.put(path, page); file != want {
		t.Errorf("got %+v, want %+v", file, want)
	}
	got := w.file(http.MethodGet, path, "")
	w.want(got, http.StatusOK, page)
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'",
		"Content-Disposition": "attachment; filename*=utf-8''caf%C3%A9%20%22x%22.html",
	} {
		if got.Header.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, got.Header.Get(name), want)
		}
	}
	w.want(w.file(http.MethodDelete, path, ""), http.StatusNoContent, "")
	w.want(w.file(http.MethodGet, path, ""), http.StatusNotFound, "file not found")
	w.want(w.file(http.MethodDelete, path, ""), http.StatusNotFound, "file not found")
}

func workspacePaths(t *testing.T, w workspaceOf) {
	w.put("a/b", "")
	for _, path := range []string{"", "%2E%2E", "..%2Fx", "a%2F..%2F..%2Fx", "%2Fx", "..%5Cx", "x%00", "x%0Ay", "%FF", strings.Repeat("x", 600), "a", "a/b/c"} {
		w.want(w.file(http.MethodPut, path, "x"), http.StatusBadRequest, "")
	}
	w.want(w.file(http.MethodPut, "../x", "x"), http.StatusNotFound, "")
	if got := w.CLI("file", "download", "--agent", w.agent, ".."); got.Code == 0 || !strings.Contains(got.Stderr, "invalid path") {
		t.Errorf("got %+v", got)
	}
	if got := w.paths(); got != "a/b" {
		t.Errorf("the workspace has %s", got)
	}
}

func workspaceSize(t *testing.T, w workspaceOf) {
	largest, local := make([]byte, workspace.MaxFileSize+1), filepath.Join(t.TempDir(), "big")
	_, _ = rand.Read(largest)
	if err := os.WriteFile(local, largest, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := w.CLI("file", "upload", "--agent", w.agent, local); got.Code == 0 || !strings.Contains(got.Stderr, "32 MiB for one file") {
		t.Errorf("got %+v", got)
	}
	w.put("big", string(largest[1:]))
	if got := w.file(http.MethodGet, "big", ""); got.Body != string(largest[1:]) {
		t.Errorf("got %d and %d other bytes", got.Status, len(got.Body))
	}
}

func workspaceConcurrentUploads(t *testing.T, w workspaceOf) {
	var uploads sync.WaitGroup
	for name := range strings.FieldsSeq("a b c d e f g h i j k l") {
		uploads.Go(func() { w.want(w.file(http.MethodPut, name, name), http.StatusOK, name) })
	}
	uploads.Wait()
	if got := w.complete(w.Start(w.agent, "cat *")).Result; got != "abcdefghijkl" {
		t.Errorf("the program read %q", got)
	}
}

func workspaceBusy(t *testing.T, w workspaceOf) {
	w.put("kept", "before")
	w.put("gone", "before")
	mission := w.Start(w.agent, "echo after >kept; echo running; sleep 300")
	w.Events(mission, 0).Until(api.FrameText)
	w.put("during", "x")
	w.want(w.file(http.MethodDelete, "gone", ""), http.StatusNoContent, "")
	w.want(w.file(http.MethodGet, "kept", ""), http.StatusOK, "before")
	w.Cancel(mission)
	if w.put("new", "x"); w.paths() != "during kept new" {
		t.Errorf("the workspace has %s", w.paths())
	}
	w.want(w.file(http.MethodGet, "kept", ""), http.StatusOK, "before")
}

func workspaceMissionFiles(t *testing.T, w workspaceOf) {
	w.put("private", "secret")
	w.put("log", "1")
	mission := w.complete(w.Start(w.agent, "printf 2 >>log; printf first >report; printf x >brief"))
	if got := fmt.Sprint(mission.Files); got != "&{[brief report] [log]}" {
		t.Errorf("the mission lists %s", got)
	}
	w.Events(mission, 0).Until(api.FrameFileChanges)

	w.put("report", "uploaded later")
	w.complete(w.Reply(mission, "printf 3 >>log; rm brief"))
	w.complete(w.Start(w.agent, "rm log; echo x >other"))
	withKey := func(path string) harness.Response {
		return w.Do(http.MethodGet, harness.Path(mission)+"/files/"+path, "")
	}
	w.want(withKey("report"), http.StatusOK, "first")
	w.want(withKey("log"), http.StatusOK, "123")
	for _, path := range []string{"private", "other", "brief"} {
		w.want(withKey(path), http.StatusNotFound, "file not found")
	}
	for _, route := range [][2]string{{"GET", ""}, {"GET", "/private"}, {"PUT", "/new"}, {"DELETE", "/private"}} {
		w.want(w.Do(route[0], "/v1/agents/"+w.agent+"/files"+route[1], ""), http.StatusForbidden, api.CodeAPIKeyScope)
	}
	w.AccountToken = ""
	if got := w.CLI("file", "download", "--mission", mission.ID, "report"); got.Stdout != "first" {
		t.Errorf("got %+v", got)
	}
}

func workspaceRoles(t *testing.T, w workspaceOf) {
	user := harness.Command[struct{ ID, AccountToken string }](w.Client, "user", "create", "--email", w.agent+"@example.com")
	w.Org = harness.Command[struct{ ID string }](w.Client, "org", "create", "--name", "Team").ID
	harness.Command[struct{}](w.Client, "org", "add-member", "--user", user.ID, "--role", "user")
	owner := workspaceNew(t, w.Client, "--program", "sh", "--workspace", "shared")
	mission := owner.complete(owner.Start(owner.agent, "echo made >report"))

	member := workspaceOf{&harness.Client{T: t, URL: w.URL, Org: w.Org, Key: user.AccountToken, AccountToken: user.AccountToken}, owner.agent}
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodDelete} {
		w.want(member.file(method, "report", ""), http.StatusNotFound, "agent not found")
	}
	w.want(member.Do(http.MethodGet, harness.Path(mission)+"/files/report", ""), http.StatusNotFound, "agent not found")
	harness.Command[struct{}](w.Client, "agent", "assign", "--agent", owner.agent, "--user", user.ID)
	w.want(member.file(http.MethodGet, "report", ""), http.StatusOK, "made")
	w.want(member.file(http.MethodPut, "report", "x"), http.StatusForbidden, "may change its files")
	w.want(member.file(http.MethodDelete, "report", ""), http.StatusForbidden, "may change its files")
}

func workspaceCommands(t *testing.T, w workspaceOf) {
	local := filepath.Join(t.TempDir(), "tidy")
	for _, name := range []string{"SKILL.md", "sub/50% #1?.txt", ".env", ".git/config"} {
		path := filepath.Join(local, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(name), 0o600) != nil {
			t.Fatal("could not write", path)
		}
	}
	harness.Command[api.FileList](w.Client, "file", "upload", "--agent", w.agent, local, "skills/")
	harness.Command[api.FileList](w.Client, "file", "upload", "--agent", w.agent, filepath.Join(local, "SKILL.md"))
	harness.Run(t, w.Variables(), "piped", "file", "upload", "--agent", w.agent, "-", "in.txt")
	harness.Command[struct{}](w.Client, "file", "delete", "--agent", w.agent, "SKILL.md")
	if got := w.paths(); got != "in.txt skills/tidy/SKILL.md skills/tidy/sub/50% #1?.txt" {
		t.Errorf("the workspace has %s", got)
	}
	saved := filepath.Join(local, "saved")
	got := w.CLI("file", "download", "--agent", w.agent, "-o", saved, "in.txt")
	if content, _ := os.ReadFile(saved); string(content) != "piped" {
		t.Errorf("saved %q after %+v", content, got)
	}
}

func TestWorkspaceProgramFollowsTheAgentAndLeavesNoCopy(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, workspaceScripts)
	gateway, first := deployment.Gateway(), deployment.Runner()
	w := workspaceNew(t, gateway.Client, "--program", "sh", "--workspace", "shared")
	w.put("in", "uploaded")
	w.complete(w.Start(w.agent, "mkdir bin; echo 'cat in' >bin/run; chmod +x bin/run"))

	interrupted := w.Start(w.agent, "rm in; pwd; sleep 300")
	copied := strings.TrimSpace(harness.Fold(t, []api.Frame{w.Events(interrupted, 0).Until(api.FrameText)}))
	if _, err := os.Stat(copied); err != nil {
		t.Fatal(err)
	}
	first.Kill()
	harness.Eventually(t, "the copy is removed", func() bool {
		_, err := os.Stat(copied)
		return os.IsNotExist(err)
	})
	w.Cancel(interrupted)

	deployment.Runner()
	w.URL = deployment.Gateway().URL
	if got := w.complete(w.Start(w.agent, "bin/run")).Result; got != "uploaded" {
		t.Errorf("on a new runner and gateway, got %q", got)
	}
}
