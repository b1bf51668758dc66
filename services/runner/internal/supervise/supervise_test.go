package supervise_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// parentVariable makes the test binary play a runner. It holds the path of a temporary file.
const parentVariable = "SUPERVISE_TEST_PARENT"

func TestMain(m *testing.M) {
	if path := os.Getenv(parentVariable); path != "" {
		command := shell(family(true)+"wait", os.Stdout)
		command.Files = map[string]string{path: "[]"}
		fmt.Println(supervise.Run(context.Background(), command))
		return
	}
	m.Run()
}

func shell(script string, stdout io.Writer) supervise.Command {
	return supervise.Command{
		Args: []string{"sh", "-c", script}, Env: []string{"PATH=" + os.Getenv("PATH")},
		Stdin: strings.NewReader(""), Stdout: stdout, Stderr: io.Discard,
	}
}

// family is a script that ignores polite signals, starts children that hold its stdout, and prints
// a line of pids: its supervisor's, its own and theirs. With daemons, some leave its session.
func family(daemons bool) string {
	script := `trap '' TERM HUP INT; sleep 300 & pids="$PPID $$ $!"; `
	if daemons && runtime.GOOS == "linux" {
		script += `pids="$pids $(setsid sh -c 'setsid sleep 300 >&2 & echo $$ $!; exec sleep 300 >&2' &)"; `
	}
	return script + "echo $pids; "
}

func readPids(t *testing.T, output io.Reader) (pids []int) {
	t.Helper()
	line, err := bufio.NewReader(output).ReadString('\n')
	for field := range strings.FieldsSeq(line) {
		var pid int
		if _, err := fmt.Sscan(field, &pid); err != nil {
			t.Fatalf("not a line of pids: %q", line)
		}
		pids = append(pids, pid)
	}
	if len(pids) < 3 {
		t.Fatalf("got %q, %v; want a line of pids", line, err)
	}
	return pids
}

// alive counts a zombie as gone: a container's init may never collect it.
func alive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}

// awaitGone polls, since nothing announces the end of another's child.
func awaitGone(t *testing.T, pids []int, patience time.Duration) {
	t.Helper()
	if runtime.GOOS != "linux" {
		patience = time.Minute // Only a subreaper can wait for grandchildren.
	}
	deadline := time.Now().Add(patience)
	for i, pid := range pids {
		for alive(pid) {
			if time.Now().After(deadline) {
				t.Fatalf("process %d of %v is still there", i, pids)
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// begin runs the script in the background and returns the pids that it prints.
func begin(ctx context.Context, t *testing.T, script string) ([]int, <-chan error) {
	t.Helper()
	output, stdout := io.Pipe()
	done := make(chan error, 1)
	go func() {
		done <- supervise.Run(ctx, shell(script, stdout))
		stdout.Close()
	}()
	return readPids(t, output), done
}

func TestCancelEndsEveryDescendantBeforeReturning(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pids, done := begin(ctx, t, family(true)+"wait")
	for _, pid := range pids {
		if !alive(pid) {
			t.Fatalf("process %d of %v ended by itself", pid, pids)
		}
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancel", err)
	}
	awaitGone(t, pids, 0)
}

func TestExitEndsChildrenThatHoldStdout(t *testing.T) {
	t.Parallel()
	pids, done := begin(t.Context(), t, family(true))
	if err := <-done; err != nil {
		t.Error(err)
	}
	awaitGone(t, pids, 0)
}

func TestKillingTheParentEndsEverything(t *testing.T) {
	t.Parallel()
	for name, sign := range map[string]int{"the process": 1, "its process group": -1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "history.json")
			parent := exec.CommandContext(t.Context(), os.Args[0])
			parent.Env = append(os.Environ(), parentVariable+"="+path)
			parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			output, err := parent.StdoutPipe()
			if err := errors.Join(err, parent.Start()); err != nil {
				t.Fatal(err)
			}
			pids := readPids(t, output)
			if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("while the command runs, its file is %v, %v", info, err)
			}

			if err := syscall.Kill(sign*parent.Process.Pid, syscall.SIGKILL); err != nil {
				t.Fatal(err)
			}
			_ = parent.Wait()
			awaitGone(t, pids, time.Minute)
			if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
				t.Errorf("the file is still there: %v", err)
			}
		})
	}
}

func TestKillingTheSupervisorEndsTheCommand(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		// The input ends only once Run knows the command's pid.
		pids, done := begin(t.Context(), t, "cat; "+family(signal != syscall.SIGKILL)+"wait")
		if err := syscall.Kill(pids[0], signal); err != nil {
			t.Fatal(err)
		}
		if err := <-done; err == nil || !strings.Contains(err.Error(), "supervisor was killed") {
			t.Errorf("after %v, got %v", signal, err)
		}
		awaitGone(t, pids, time.Minute)
	}
}

func TestCommandInheritsOnlyItsStreams(t *testing.T) {
	t.Parallel()
	var output strings.Builder
	script := `for fd in 1 3 4; do if (: >&$fd); then printf $fd; fi; done`
	if err := supervise.Run(t.Context(), shell(script, &output)); err != nil || output.String() != "1" {
		t.Errorf("open descriptors: %q, %v; want only 1", output.String(), err)
	}
}

// The reason is in package supervisor's comment.
func TestSupervisorStartsBeforeOtherInitializers(t *testing.T) {
	t.Parallel()
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Args, process.Env = []string{supervisor.Name}, []string{"GODEBUG=inittrace=1"}
	null, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	process.ExtraFiles = []*os.File{null, null}
	trace, err := process.CombinedOutput()
	if err != nil || !strings.Contains(string(trace), "init os @") || strings.Contains(string(trace), "init unicode @") {
		t.Errorf("want os initialized and unicode not, got %v:\n%s", err, trace)
	}
}

func BenchmarkStart(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			if _, err := exec.Command("true").Output(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("supervised", func(b *testing.B) {
		for b.Loop() {
			command := shell("", io.Discard)
			command.Args = []string{"true"}
			if err := supervise.Run(b.Context(), command); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkCancel(b *testing.B) {
	var total time.Duration
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		output, stdout := io.Pipe()
		canceled := make(chan time.Time, 1)
		go func() {
			_, _ = bufio.NewReader(output).ReadString('\n')
			canceled <- time.Now()
			cancel()
		}()
		if err := supervise.Run(ctx, shell(family(true)+"wait", stdout)); !errors.Is(err, context.Canceled) {
			b.Fatal(err)
		}
		total += time.Since(<-canceled)
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms/cancel")
}
