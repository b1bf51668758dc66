package supervise_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// site is a home with a project in it, which holds a script beside a configuration and a data folder.
type site struct {
	*testing.T
	home, project string
	method        supervisor.Method
	fence         *supervise.Fence
}

func withEachMethod(t *testing.T, test func(site)) {
	t.Helper()
	for _, method := range []supervisor.Method{supervisor.Namespaces, supervisor.Landlock} {
		t.Run(method.String(), func(t *testing.T) {
			t.Parallel()
			// Not in /tmp, where Landlock would then let no file be made.
			home, err := os.MkdirTemp("/var/tmp", "home") //nolint:usetesting // See above.
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = os.RemoveAll(home) })
			s := site{T: t, home: home, project: home + "/project", method: method}
			s.outside(`mkdir -p project/data project/out vault; cd project; echo secret | tee data/key houston.yaml ../vault/creds
				ln -s ../vault/creds creds; ln -s data shortcut; echo open >script`)
			s.fence = supervise.NewFence(s.project+"/data", s.project+"/houston.yaml", s.project+"/creds", s.project+"/later", s.project+"/data/inner", "").With(method)
			if err := supervise.Run(t.Context(), s.command("", io.Discard)); err != nil && os.Getenv("CI") != "true" {
				t.Skip(err)
			}
			test(s)
		})
	}
}

func (s site) outside(script string) {
	s.Helper()
	command := exec.CommandContext(s.Context(), "sh", "-ec", script)
	command.Dir = s.home
	if output, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v: %s", script, err, output)
	}
}

func (s site) command(script string, stdout io.Writer) supervise.Command {
	command := shell(script, stdout)
	command.Dir, command.Fence, command.Env = s.project, s.fence, append(command.Env, "HOME="+s.home)
	return command
}

func (s site) succeeds(script string, fence *supervise.Fence) bool {
	s.Helper()
	command := s.command(script, io.Discard)
	command.Fence = fence
	err := supervise.Run(s.Context(), command)
	if _, exited := errors.AsType[*supervise.ExitError](err); err != nil && !exited {
		s.Fatalf("%s: %v", script, err)
	}
	return err == nil
}

// turn starts a confined shell with a folder of its own, and returns a way to give it a line and get one.
func (s site) turn() (folder string, ask func(string) string) {
	s.Helper()
	folder, err := s.fence.NewFolder(nil)
	if err != nil {
		s.Fatal(err)
	}
	stdin, typed := io.Pipe()
	printed, stdout := io.Pipe()
	command := s.command(`while read -r line; do echo $(eval "$line"); done # instructions`, stdout)
	command.Stdin, command.Own, command.Files = stdin, folder, map[string]string{folder + "/history": "secret"}
	command.Env = append(command.Env, "TURN="+s.home)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		err := supervise.Run(ctx, command)
		stdin.Close()
		stdout.CloseWithError(err)
		done <- err
	}()
	s.Cleanup(func() {
		cancel()
		<-done
		if _, err := os.Stat(folder); !errors.Is(err, os.ErrNotExist) {
			s.Errorf("a stopped command's folder is still there: %v", err)
		}
	})
	lines := bufio.NewReader(printed)
	ask = func(line string) string {
		fmt.Fprintln(typed, line)
		answer, err := lines.ReadString('\n')
		if err != nil {
			s.Fatal(err)
		}
		return strings.TrimSpace(answer)
	}
	if got := ask("touch " + folder + "/new && cat " + folder + "/history"); got != "secret" {
		s.Fatalf("in its own folder, a command got %q", got)
	}
	return folder, ask
}

func TestFenceKeepsOut(t *testing.T) {
	t.Parallel()
	withEachMethod(t, func(s site) {
		folder, _ := s.turn()
		runner := fmt.Sprint("/proc/", os.Getpid())
		probes := []string{
			"cat data/key", "cat shortcut/key", "cat houston.yaml", "cat creds", "cat ~/vault/creds", "cat " + folder + "/history",
			"cat /proc/self/root$PWD/data/key", "cat /proc/self/cwd/houston.yaml", "cat " + runner + "/root$PWD/data/key", "cat /proc/$PPID/root$PWD/data/key",
			"cat " + runner + "/environ", "cat " + runner + "/maps", "readlink " + runner + "/fd/1", "grep -q TURN=$HOME /proc/[0-9]*/environ",
			"cat /proc/$PPID/environ", "for thread in /proc/$PPID/task/*; do cat $thread/environ && exit; done",
			"echo >>houston.yaml", "touch data/new", "touch " + folder + "/planted", "ln data/key out/link", "ln houston.yaml out/config",
			"mv data out/ && mv out/data .", "mv houston.yaml out/ && mv out/houston.yaml .",
			"mv ~/project ~/moved && mv ~/moved ~/project", "mv ~/vault ~/moved && mv ~/moved ~/vault",
			"umount data; cat data/key",
		}
		if s.method == supervisor.Namespaces {
			probes = append(probes, "ls data/key", "cat "+runner+"/cmdline", "grep -q 'done # instruction[s]' /proc/[0-9]*/cmdline",
				"unshare -Urm sh -c 'umount data; mount --bind . out; cat data/key || cat out/data/key'")
		}
		for _, probe := range probes {
			if s.succeeds(probe, s.fence) {
				s.Errorf("confined, this succeeded: %s", probe)
			}
		}
		for _, probe := range probes {
			if !s.succeeds(probe, nil) {
				s.Errorf("this shows nothing, since it fails unconfined too: %s", probe)
			}
		}
	})
}

func TestFenceLeavesTheRest(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	withEachMethod(t, func(s site) {
		work := []string{
			"ls | grep script", "cat script", "echo more >>script", "cat /etc/passwd /proc/self/status /proc/cpuinfo >/dev/null",
			"mkdir out/deep && echo a >out/deep/a && ln out/deep/a out/b", `file=$(mktemp -p /tmp) && echo a >$file && cat $file && rm $file`,
			"for fd in 3 4 5 6 7 8 9; do ! test -e /proc/$$/fd/$fd || exit; done", fmt.Sprintf("test $(id -u) = %d", os.Geteuid()),
			"bash -c 'exec 3<>/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1) + "'",
		}
		if s.method == supervisor.Namespaces {
			work = append(work, "echo a >~/new && ln ~/new beside && cat beside && rm ~/new")
		}
		for _, script := range work {
			if !s.succeeds(script, s.fence) {
				s.Errorf("confined, this failed: %s", script)
			}
		}
		s.outside("chmod u-r .") // As /home often is.
		if !s.succeeds("cat script", s.fence) {
			s.Error("a folder that cannot be listed closes the project in it")
		}
		s.outside("chmod u+r .")
		_, one := s.turn()
		_, two := s.turn()
		if one("echo $$") == two("echo $$") {
			s.Error("two turns have the same $$, and would share a file that is named by it")
		}
	})
}

func TestFenceHoldsForWhatComesLater(t *testing.T) {
	t.Parallel()
	withEachMethod(t, func(s site) {
		_, ask := s.turn()
		later, _ := s.turn()
		if got := ask("cat " + later + "/history"); got != "" {
			s.Errorf("a later turn's file holds %q", got)
		}
		s.outside(`cd project; echo edited >new; mv new houston.yaml; mkdir later; echo secret >later/key`)
		if s.succeeds("cat houston.yaml || cat later/key", s.fence) {
			s.Error("a new turn reads what was replaced or made")
		}
		// A running turn's covers are mended a moment later.
		if got := ask("for i in $(seq 600); do cat houston.yaml >/dev/null || cat later/key >/dev/null || { echo hidden; break; }; sleep 0.05; done"); got != "hidden" {
			s.Error("a running turn goes on reading what was replaced or made")
		}
	})
}

func TestFenceRefusesAHiddenWorkingFolder(t *testing.T) {
	t.Parallel()
	withEachMethod(t, func(s site) {
		command := s.command("cat key", io.Discard)
		command.Dir = s.project + "/shortcut"
		if err := supervise.Run(s.Context(), command); err == nil || !strings.Contains(err.Error(), "is hidden from it") {
			s.Errorf("got %v", err)
		}
	})
}

func TestFenceEndsEveryDescendant(t *testing.T) {
	t.Parallel()
	withEachMethod(t, func(s site) {
		if !s.succeeds("exec 9>out/lock; flock 9; setsid sleep 300 & ! flock -n out/lock true", s.fence) {
			s.Fatal("the lock was not held")
		}
		s.outside("flock -n project/out/lock true")
	})
}

func TestFenceWithoutRoot(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run without root")
	}
	binary, err := os.Open(os.Args[0]) // Its folder is closed to others.
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	again := exec.CommandContext(t.Context(), "/proc/self/fd/0", "-test.run=^TestFence", "-test.v")
	again.Stdin, again.Dir, again.Env = binary, "/", []string{"PATH=/usr/bin:/bin", "CI=" + os.Getenv("CI"), "GORACE=atexit_sleep_ms=0"}
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: TestFenceKeepsOut/Landlock") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func BenchmarkConfinedStart(b *testing.B) {
	home, _ := os.UserHomeDir()
	for _, method := range []supervisor.Method{supervisor.Namespaces, supervisor.Landlock} {
		b.Run(method.String(), func(b *testing.B) {
			fence := supervise.NewFence(filepath.Join(home, ".houston"), "/etc/hostname").With(method)
			for b.Loop() {
				command := shell("", io.Discard)
				command.Args, command.Fence = []string{"true"}, fence
				if err := supervise.Run(b.Context(), command); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
