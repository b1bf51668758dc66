package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// pasteWelcome runs, in a shell, the line that a server printed at its start.
func pasteWelcome(t *testing.T, server *harness.Process) string {
	t.Helper()
	shell := harness.StartProgram(t, "sh", nil, "-c", server.Await(`\n  (.* mission start .*)\n`)+" 2>/dev/null")
	if code := shell.Wait(); code != 0 {
		t.Errorf("the pasted line exited with %d", code)
	}
	return shell.Output()
}

func TestFirstStartThenAKeyAndARestart(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	if answer := pasteWelcome(t, server.Process); answer != "Hello, Houston\n" {
		t.Errorf("the echo agent answered %q", answer)
	}
	prints(server.Client, "Echo (no model: repeats your input)", "agent", "list")
	if info, err := os.Stat(filepath.Join(server.Dir, "credentials.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("credentials.json: %v, %v", info, err)
	}
	if second := harness.Run(t, nil, "", "serve", "--data", server.Dir, "--listen", "127.0.0.1:0"); second.Code != 1 || !strings.Contains(second.Stderr, "another houston process") {
		t.Errorf("a second serve: %+v", second)
	}

	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Text(r.Format, " ", r.Header.Get("Authorization"), " heard ", r.Messages[0].Text[:14], strings.Repeat("!", len(r.Messages)))
	})
	for format, prefix := range map[string]string{mockmodel.Anthropic: "ANTHROPIC", mockmodel.Responses: "OPENAI"} {
		server.Stop()
		server.Env = []string{prefix + "_API_KEY=made-up", prefix + "_BASE_URL=" + model.BaseURL(format)}
		server.Restart()
		want := format + " Bearer made-up heard Hello, Houston!"
		if answer := pasteWelcome(t, server.Process); answer != want+"\n" {
			t.Errorf("with %s_API_KEY: %q", prefix, answer)
		}
		first := harness.Command[api.MissionList](server.Client, "mission", "list", "--agent", "assistant").Missions[0]
		if second := server.Finish(server.Reply(first, "And then?")); second.Result != want+"!!" || second.Usage.OutputTokens != 20 {
			t.Errorf("a second turn: %+v", second)
		}
	}
	if strings.Contains(server.Output(), server.Key) {
		t.Error("the server printed the key")
	}
}

func TestMissionCommands(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "\uFEFF"+strings.ReplaceAll(basicPrograms, "\n", "\r\n"))
	for _, program := range []string{"shout", "broken", "hang"} {
		server.CreateAgent(program, "--program", program)
	}
	if got := harness.Run(t, nil, "from a pipe", "mission", "start", "--data", server.Dir, "--agent", "Shout", "--watch", "-"); got.Code != 0 || got.Stdout != "FROM A PIPE\n" {
		t.Errorf("start: %+v", got)
	}
	mission := harness.Command[api.MissionList](server.Client, "mission", "list", "--agent", "shout").Missions[0]
	if got := server.CLI("mission", "reply", mission.ID, "--watch", "two", "words"); got.Stdout != "TWO WORDS\n" {
		t.Errorf("reply: %+v", got)
	}
	if got := server.CLI("mission", "get", mission.ID); !strings.Contains(got.Stdout, "completed") || !strings.HasSuffix(got.Stdout, "\nTWO WORDS\n") {
		t.Errorf("get: %+v", got)
	}
	if got := server.CLI("mission", "start", "--agent", "broken", "--watch", "x"); got.Code != 1 || !strings.Contains(got.Stderr, "out of cheese") {
		t.Errorf("a failure: %+v", got)
	}
	running := harness.Command[api.Mission](server.Client, "mission", "start", "--agent", "hang", "x")
	if got := harness.Command[api.Mission](server.Client, "mission", "cancel", running.ID); got.Status != api.Canceled {
		t.Errorf("cancel: %+v", got)
	}
	if got := server.CLI("mission", "watch", running.ID); got.Code != 1 || !strings.Contains(got.Stderr, "canceled") {
		t.Errorf("watch: %+v", got)
	}
	if got := server.CLI("mission", "list", "--agent", "nobody"); got.Code != 1 || !strings.Contains(got.Stderr, `"shout"`) {
		t.Errorf("an unknown agent: %+v", got)
	}
}

func TestServersRefuseWhatCannotWork(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, "")
	config := harness.WriteConfig(t, "programs:\n  shout:\n    comand: [tr]\n")
	for want, run := range map[string]struct{ env, args []string }{
		config + ":3":            {nil, []string{"serve", "--config", config, "--listen", "127.0.0.1:0"}},
		"64 hex characters":      {[]string{"HOUSTON_SECRET_KEY="}, []string{"init"}},
		"is not the key":         {[]string{"HOUSTON_SECRET_KEY=" + strings.Repeat("f", 64)}, []string{"gateway", "--listen", "127.0.0.1:0"}},
		"--public-url":           {nil, []string{"gateway", "--public-url", "example.com", "--listen", "127.0.0.1:0"}},
		"must be above 0":        {nil, []string{"runner", "--max-turns", "0"}},
		"can only be added: ask": {nil, []string{"init", "--partitions", "65"}},
	} {
		if got := harness.Run(t, append(deployment.Env, run.env...), "", run.args...); got.Code == 0 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: got %+v, want %q", run.args, got, want)
		}
	}
	elsewhere := t.TempDir()
	again := harness.Run(t, deployment.Env, "", "init", "--data", elsewhere)
	if _, err := os.Stat(filepath.Join(elsewhere, "credentials.json")); again.Code != 0 || err == nil {
		t.Errorf("a second init: %+v; it wrote credentials: %t", again, err == nil)
	}
}

// The module comes from a git repository, as for a user, and its dependencies from the module cache.
func TestGoInstall_Long(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("git is not installed")
	}
	const module = "github.com/houston/houston"
	repository, outside := t.TempDir(), t.TempDir()
	run := func(dir string, env []string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", args, err, output)
		}
		return string(output)
	}
	var goEnv struct{ GOMODCACHE, GOPROXY, GOFLAGS string }
	if err := json.Unmarshal([]byte(run(outside, nil, "go", "env", "-json")), &goEnv); err != nil {
		t.Fatal(err)
	}
	git := []string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", "--work-tree", harness.Root}
	run(repository, nil, "git", "init", "-q", "-b", "main")
	run(repository, nil, append(git, "add", "-A")...)
	run(repository, nil, append(git, "commit", "-qm", "The working tree")...)

	// A cache of its own keeps this made-up version out of the developer's.
	run(outside, []string{
		"GOBIN=" + outside, "GOMODCACHE=" + filepath.Join(t.TempDir(), "mod"), "GOFLAGS=" + goEnv.GOFLAGS + " -modcacherw -trimpath",
		"GOPROXY=file://" + filepath.Join(goEnv.GOMODCACHE, "cache", "download") + "," + goEnv.GOPROXY, "GOPRIVATE=" + module, "GOSUMDB=off",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module, "GIT_ALLOW_PROTOCOL=file:https",
	}, "go", "install", module+"/cmd/houston@main")

	server := harness.StartProgram(t, filepath.Join(outside, "houston"), nil, "serve", "--listen", "127.0.0.1:0")
	if answer := pasteWelcome(t, server); answer != "Hello, Houston\n" {
		t.Errorf("the installed binary answered %q", answer)
	}
}
