package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

const shellOn = "shell: {enabled: true}\n"

// shellOpenFolder is open to every account, so that only the sandbox can keep a command out.
func shellOpenFolder(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "shell") //nolint:usetesting // The parent of t.TempDir is closed to others.
	if err != nil || os.Chmod(dir, 0o777) != nil {
		t.Fatal("could not make a folder", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func TestShellIsConfined(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("bwrap is not installed")
	}
	listener := httptest.NewServer(http.NotFoundHandler())
	defer listener.Close()
	outside := shellOpenFolder(t)
	if err := os.WriteFile(filepath.Join(outside, "file"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	const variable = "PLANTED=by-the-test"
	server := harness.Serve(t, workspaceModel(t)+shellOn, workspaceModelKey, variable)
	w := workspaceNew(t, server.Client, "--model", "mock/m", "--tools", "shell")

	w.put("data/words", "b\na\n")
	sorted := w.call("shell", "command", "sort data/words | tee sorted")
	w.wantResult(sorted, "a\nb\n")
	w.want(w.Do(http.MethodGet, harness.Path(sorted)+"/files/sorted", ""), http.StatusOK, "a\nb\n")

	// Each probe is shown to succeed outside the sandbox, so that its failure inside means something.
	for name, probe := range map[string]string{
		"the test's listener":    "exec 3<>/dev/tcp/" + strings.Replace(listener.Listener.Addr().String(), ":", "/", 1),
		"reading a file":         "cat " + outside + "/file",
		"writing a file":         "touch " + outside + "/new",
		"the data folder":        "test -d " + server.Dir,
		"the server's variables": `test -n "$PLANTED$MOCK_KEY"`,
		"the server's process":   fmt.Sprint("test -d /proc/", server.PID()),
	} {
		unconfined := exec.CommandContext(t.Context(), "bash", "-c", probe)
		unconfined.Env = append(os.Environ(), variable)
		if output, err := unconfined.CombinedOutput(); err != nil {
			t.Errorf("%s: outside the sandbox, got %v: %s", name, err, output)
		}
		if got := w.call("shell", "command", "("+probe+") 2>/dev/null && echo reached || echo confined").Result; got != "confined\n" {
			t.Errorf("%s: got %q", name, got)
		}
	}
	w.wantResult(w.call("shell", "command", "ls -d /* /etc/* | grep -Ev '^/(lib.*|s?bin|etc/alternatives|etc/ld.so.cache)$' | xargs; grep CapEff /proc/self/status"),
		"/dev /etc /proc /tmp /usr /workspace\nCapEff:\t0000000000000000\n")
}

func TestShellRefusals(t *testing.T) {
	t.Parallel()
	create := []string{"agent", "create", "--name", "A", "--model", "mock/m", "--tools", "shell"}
	t.Run("off by default", func(t *testing.T) {
		t.Parallel()
		if got := harness.Serve(t, workspaceModel(t), workspaceModelKey).CLI(create...); got.Code == 0 || !strings.Contains(got.Stderr, "enabled: true") {
			t.Errorf("got %+v", got)
		}
	})
	t.Run("on, with no bubblewrap", func(t *testing.T) {
		t.Parallel()
		empty := shellOpenFolder(t)
		server := harness.Serve(t, workspaceModel(t)+shellOn, workspaceModelKey, "PATH="+empty)
		command := "echo >" + empty + "/ran"
		w := workspaceNew(t, server.Client, create[4:]...)
		w.wantResult(w.call("shell", "command", command), "!The command was not run, since the sandbox is not available")
		byDefault := workspaceNew(t, server.Client, "--model", "mock/m")
		byDefault.wantResult(byDefault.call("shell", "command", command), "!Not started")
		if _, err := os.Stat(empty + "/ran"); err == nil {
			t.Error("the command ran")
		}

		user := harness.Command[struct{ AccountToken string }](server.Client, "user", "create", "--email", "tenant@example.com")
		tenant := &harness.Client{T: t, URL: server.URL, AccountToken: user.AccountToken}
		if got := tenant.CLI(create...); got.Code == 0 || !strings.Contains(got.Stderr, "the shell is not open") {
			t.Errorf("for a tenant, got %+v", got)
		}
	})
}
