package shell_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/tools/shell"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var enabled = config.Shell{Enabled: true, Timeout: time.Minute}

// These stand for a data folder and a configuration file that are kept among the system's files.
const hiddenFolder, hiddenFile = "/usr/share/misc", "/usr/bin/sum"

func TestTheRunnersFilesAreHiddenEvenAmongTheSystems(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	probe := fmt.Sprintf("ls -A %s; head -c 4 %s 2>/dev/null; echo end", hiddenFolder, hiddenFile)
	if outside, _ := exec.CommandContext(t.Context(), "sh", "-c", probe).Output(); string(outside) == "end\n" {
		t.Fatal("this machine has neither of the paths")
	}
	if got := call(t, enabled, seeded(t), probe); got.Content != "end\n" {
		t.Errorf("got %q", got.Content)
	}
}

func needBubblewrap(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("bwrap is not installed")
	}
}

// seeded returns a workspace with one committed file.
func seeded(t *testing.T) *workspace.Workspace {
	t.Helper()
	ws := workspace.Resume(runtimetest.New(nil), nil, nil)
	if err := ws.Write(t.Context(), "in/é.txt", []byte("hello\n")); err != nil {
		t.Fatal(err)
	}
	if _, err := ws.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	return ws
}

func call(t *testing.T, spec config.Shell, ws *workspace.Workspace, command string) tool.Result {
	t.Helper()
	args, _ := json.Marshal(map[string]string{"command": command})
	result, err := shell.New(spec, supervise.NewFence(hiddenFolder, hiddenFile), ws).Run(t.Context(), tool.Call{Args: args})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantFailure(t *testing.T, ws *workspace.Workspace, got tool.Result, want string) {
	t.Helper()
	if !got.IsError || !strings.Contains(got.Content, want) {
		t.Errorf("got …%s, want an error with %q", got.Content[max(0, len(got.Content)-400):], want)
	}
	if changes, err := ws.Commit(t.Context()); changes != nil || err != nil {
		t.Errorf("the workspace changed: %v, %v", changes, err)
	}
}

func TestFilesGoInAndComeBack(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	ws := seeded(t)
	got := call(t, enabled, ws, `cat in/*; echo oops >&2; echo 'echo ran' >run; chmod +x run; ln run twin; touch closed; chmod 0 closed
		ln -s in/é.txt link; mkfifo pipe; sleep 600 & exit 3`)
	if want := "hello\noops\n\n[Links and special files are not kept: 2 left out.]\n[Exit status 3.]"; got.Content != want || !got.IsError {
		t.Errorf("got %+v, want %q", got, want)
	}
	changes, err := ws.Commit(t.Context())
	if err != nil || !slices.Equal(changes.GetCreated(), []string{"closed", "run", "twin"}) || len(changes.GetModified()) > 0 {
		t.Errorf("changes: %v, %v", changes, err)
	}
	if got := call(t, enabled, ws, "./twin; rm -r in closed run"); !reflect.DeepEqual(got, tool.Result{Content: "ran\n"}) {
		t.Errorf("got %+v", got)
	}
	if files, _ := ws.List(t.Context()); len(files) != 1 {
		t.Errorf("left: %v", files)
	}
}

func TestAttachmentsGoInAndAreNotStoredAgain(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	turn := runtimetest.New(nil)
	ws := workspace.At(erasedFirst{turn}, nil)
	for _, name := range []string{"erased", "read", "run", "changed"} {
		script := []byte("echo " + name + "\n")
		content, err := turn.PutMissionBlob(t.Context(), script)
		hash := sha256.Sum256(script)
		if err := errors.Join(err, ws.Attach(t.Context(), "mission", &eventsv1.Attachment{Name: name, Content: content, Sha256: hash[:]})); err != nil {
			t.Fatal(err)
		}
	}
	if got := call(t, enabled, ws, "cd attachments; ls; cat read; chmod +x run; ./run; echo >>changed"); got.Content != "changed\nread\nrun\necho read\nrun\n" {
		t.Errorf("got %+v", got)
	}
	files, err := ws.List(t.Context())
	owners := map[string]string{}
	for _, file := range files {
		owners[file.Path] = file.MissionID
	}
	if !maps.Equal(owners, map[string]string{"attachments/read": "mission", "attachments/run": "mission", "attachments/changed": ""}) {
		t.Errorf("the files belong to %v: %v", owners, err)
	}
}

// erasedFirst is a store whose first blob has gone with its mission.
type erasedFirst struct{ *runtimetest.Turn }

func (e erasedFirst) GetBlob(ctx context.Context, stored *eventsv1.Blob) ([]byte, error) {
	if stored.GetChunks()[0].GetPosition() == 1 {
		return nil, blob.ErrLost
	}
	return e.Turn.GetBlob(ctx, stored)
}

func TestFilesOverTheLimitsStillFit(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	turn, largest := runtimetest.New(nil), make([]byte, workspace.MaxFileSize)
	layer := func(names ...string) *eventsv1.Blob {
		ws := workspace.At(turn, nil)
		for _, name := range names {
			if err := ws.Write(t.Context(), name, largest); err != nil {
				t.Fatal(err)
			}
		}
		changes, err := ws.Commit(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		return changes.GetWorkspace()
	}
	ws := workspace.Over(turn, workspace.Layers{Own: layer(strings.Split("abcdefgh", "")...), Scope: layer("i", "j", "k")})
	if got := call(t, enabled, ws, "ls | wc -l"); !reflect.DeepEqual(got, tool.Result{Content: "11\n"}) {
		t.Errorf("got %+v", got)
	}
}

func TestOutputIsDecodedByItsMark(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	for printed, want := range map[string]string{
		`\xff\xfe5\0\xe9\0`: "5é", `\xfe\xff\x005\0\xe9`: "5é", `\xef\xbb\xbf5\xc3\xa9`: "5é", `5\xe9`: "5\uFFFD",
	} {
		if got := call(t, enabled, seeded(t), "printf '"+printed+"'"); !reflect.DeepEqual(got, tool.Result{Content: want}) {
			t.Errorf("%s gave %+v, want %q", printed, got, want)
		}
	}
}

func TestBounds(t *testing.T) {
	t.Parallel()
	needBubblewrap(t)
	for name, c := range map[string]struct{ command, want string }{
		"output":    {"rm -r in; yes", "output passed 1 MiB"},
		"file size": {"rm -r in; truncate -s 1T big", "32 MiB for one file"},
		"count":     {"seq 10001 | xargs touch", "10000 files"},
		"name":      {`touch $'a\nb'`, "control characters"},
		"disk":      {"fallocate -l 400M big; fallocate -l 300M /tmp/big; fallocate -l 20M /dev/shm/big; rm big; false", strings.Repeat("fallocate: fallocate failed: No space left on device\n", 3)},
		"elsewhere": {"{ touch /a /dev/a /usr/bin/a; } 2>&1 | grep -c Read-only; false", "3\n"},
		"command":   {strings.Repeat(" ", 101<<10), "at most 100 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ws := seeded(t)
			wantFailure(t, ws, call(t, enabled, ws, c.command), c.want)
		})
	}
	t.Run("time", func(t *testing.T) {
		t.Parallel()
		ws := seeded(t)
		wantFailure(t, ws, call(t, config.Shell{Enabled: true, Timeout: 300 * time.Millisecond}, ws, "rm -r in; sleep 600"), "timeout of 300ms")
	})
}

func TestNeverRunsWithoutTheSandbox(t *testing.T) {
	bin, err := os.MkdirTemp("/tmp", "bin") //nolint:usetesting // Open to others, since root starts the sandbox as nobody.
	if err != nil || os.Chmod(bin, 0o777) != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(bin)
	ws, command := seeded(t), "echo >"+filepath.Join(bin, "ran")
	wantFailure(t, ws, call(t, config.Shell{}, ws, command), "the shell is off")

	t.Setenv("PATH", bin)
	wantFailure(t, ws, call(t, enabled, ws, command), "install bubblewrap")

	broken := "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
	if err := os.WriteFile(filepath.Join(bin, "bwrap"), []byte(broken), 0o755); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, ws, call(t, enabled, ws, command), "not available: bwrap exited with status 1. bwrap: No permissions")
	if _, err := os.Stat(filepath.Join(bin, "ran")); err == nil {
		t.Error("the command ran")
	}
}
