package program_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

func inWorkspace(script string) config.Program {
	spec := shell(script)
	spec.Command[0], spec.Workspace = "/bin/sh", true
	return spec
}

// turnWithLog begins with the one file deep/log.
func turnWithLog(t *testing.T) *runtimetest.Turn {
	t.Helper()
	turn := newTurn("")
	ws := workspace.At(turn, nil)
	if err := ws.Write(t.Context(), "deep/log", []byte("a")); err != nil {
		t.Fatal(err)
	}
	changes, err := ws.Commit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	turn.About.Command = &eventsv1.Started{Workspace: changes.GetWorkspace()}
	return turn
}

func wantFiles(t *testing.T, turn *runtimetest.Turn, want string) {
	t.Helper()
	ws := workspace.Resume(turn, turn.About.Command, turn.Steps())
	files, err := ws.List(t.Context())
	var got []string
	for _, file := range files {
		content, _ := ws.Read(t.Context(), file.Path)
		got = append(got, fmt.Sprintf("%s=%s", file.Path, content))
	}
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("the workspace has %q, %v; want %q", got, err, want)
	}
}

func TestOnlyRegularFilesAreKeptAndTheCopyIsRemoved(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	if err := os.WriteFile(filepath.Join(outside, "secret"), []byte("s"), 0o600); err != nil {
		t.Fatal(err)
	}
	users := []string{""}
	if os.Geteuid() == 0 {
		users = append(users, "nobody")
	}
	for _, user := range users {
		spec := inWorkspace(`set -e; printf b >>deep/log; printf n >deep/new; ln -s ` + outside + ` folder; ln -s ` + outside + `/secret file
			ln -s deep/log inner; mkfifo pipe; chmod 500 deep; ls -ld . | cut -c1-10; pwd`)
		spec.User = user
		turn := turnWithLog(t)
		mode, copied, _ := strings.Cut(strings.TrimSpace(answer(t, spec, turn)), "\n")
		wantFiles(t, turn, "deep/log=ab deep/new=n")
		if _, err := os.Stat(copied); mode != "drwx------" || !os.IsNotExist(err) {
			t.Errorf("as %q, the copy had mode %s, and afterwards: %v", user, mode, err)
		}
	}
}

func TestWhichEndingsKeepChanges(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ then, failure, files string }{
		{"exit 3", "status 3", "deep/log=ab"},
		{"kill -9 $$", "signal 9", "deep/log=a"},
		{"sleep 300", "timeout", "deep/log=a"},
		{"dd of=big bs=1048576 seek=33 count=0", `not kept: "big" is over the workspace's limit of 32 MiB`, "deep/log=a"},
	} {
		spec, turn := inWorkspace("printf b >>deep/log; "+c.then), turnWithLog(t)
		if c.failure == "timeout" {
			spec.Timeout = 200 * time.Millisecond
		}
		_ = wantFailure(t, spec, turn, c.failure)
		wantFiles(t, turn, c.files)
	}
}

func TestARestartAfterTheChangesWereStoredDoesNotRepeatThem(t *testing.T) {
	t.Parallel()
	spec, turn := inWorkspace("printf b >>deep/log; touch attempt$HOUSTON_ATTEMPT"), turnWithLog(t)
	spec.OnCrash = config.OnCrashRestart
	answer(t, spec, turn)
	turn = turn.TakeOver()
	answer(t, spec, turn)
	wantFiles(t, turn, "attempt2= deep/log=ab")
}
