package harness

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait, so that a hang fails one test. No passing test comes near it.
const Patience = 90 * time.Second

// Process is a running houston command, which is killed when the test ends.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
	// LogFile, if set, is where a failed test leaves the output, in place of printing it.
	LogFile string

	mu     sync.Mutex
	output bytes.Buffer
	grew   chan struct{}
}

// environment gives a command nothing of the developer's but PATH, and so no real model key.
func environment(t testing.TB, more []string) []string {
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, more...)
}

// Start runs the binary in the background.
func Start(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	return StartProgram(t, Binary, env, args...)
}

// StartProgram is [Start] for any program.
func StartProgram(t testing.TB, program string, env []string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(program, args...), exited: make(chan struct{}), grew: make(chan struct{})}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = environment(t, env), p, p, time.Second
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if strings.Contains(p.Output(), "DATA RACE") {
			t.Error("the race detector fired")
		}
		if _, expected := losing.Load(t); !expected && strings.Contains(p.Output(), LossLogged) {
			t.Error("a loss was reported, and the test damaged nothing")
		}
		if !t.Failed() {
			return
		}
		if p.LogFile == "" {
			t.Logf("%s printed:\n%s", args, p.Output())
		} else if err := os.WriteFile(p.LogFile, []byte(p.Output()), 0o600); err != nil {
			t.Error(err)
		}
	})
	return p
}

func (p *Process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.grew)
	p.grew = make(chan struct{})
	return p.output.Write(data)
}

// Output is all that the process has printed, on both streams.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Await waits for the output to match a pattern, and returns the match's last group.
func (p *Process) Await(pattern string) string {
	p.t.Helper()
	wanted, timeout := regexp.MustCompile(pattern), time.After(Patience)
	for over := false; ; {
		p.mu.Lock()
		match, grew := wanted.FindStringSubmatch(p.output.String()), p.grew
		p.mu.Unlock()
		if match != nil {
			return match[len(match)-1]
		} else if over {
			p.t.Fatalf("%s never printed %q", p.cmd.Args[1:], pattern)
		}
		select {
		case <-grew:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has gone.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill is kill -9, and returns once the process has gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM, and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait(); code != 0 {
		p.t.Fatalf("%s exited with %d on SIGTERM", p.cmd.Args[1:], code)
	}
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	Receive(p.t, p.exited)
	return p.cmd.ProcessState.ExitCode()
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Run runs the binary to its end.
func Run(t testing.TB, env []string, stdin string, args ...string) Result {
	t.Helper()
	return run(t, Binary, env, stdin, args)
}

func run(t testing.TB, binary string, env []string, stdin string, args []string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = environment(t, env), strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%s: %v\n%s", args, err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Receive waits for a signal.
func Receive[T any](t testing.TB, signal <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-signal:
	case <-time.After(Patience):
		t.Fatal("gave up waiting")
	}
	return value
}

// Eventually polls for what gives no signal, such as the end of another's process.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for began := time.Now(); !holds(); began = time.Now() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		// A look that starts a process or reads every stream must leave the processors to what it waits for.
		time.Sleep(min(20*time.Millisecond+4*time.Since(began), 500*time.Millisecond))
	}
}
