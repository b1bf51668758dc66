package program_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/program"
	"github.com/houston/houston/services/runner/internal/supervise"
)

var fence = supervise.NewFence()

func shell(script string) config.Program {
	return config.Program{Command: []string{"sh", "-c", script}, OnCrash: config.OnCrashFail, Timeout: time.Minute}
}

func newTurn(input string) *runtimetest.Turn { return runtimetest.New(&eventsv1.Started{Input: input}) }

// answer runs the turn, which must complete with the text that it streamed.
func answer(t *testing.T, spec config.Program, turn *runtimetest.Turn) string {
	t.Helper()
	outcome, err := program.New("p", spec, fence).Run(t.Context(), turn)
	if err != nil || outcome.Result != turn.Streamed() {
		t.Fatalf("got %.80q, %v after streaming %.80q", outcome.Result, err, turn.Streamed())
	}
	return outcome.Result
}

// wantFailure runs the turn, which must fail with want in its error.
func wantFailure(t *testing.T, spec config.Program, turn *runtimetest.Turn, want string) error {
	t.Helper()
	_, err := program.New("p", spec, fence).Run(t.Context(), turn)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q in it", err, want)
	}
	return err
}

func TestResultIsStdoutExactly(t *testing.T) {
	t.Parallel()
	for _, input := range []string{"", " $(exit 1); `x` \x00\xff\r\n\n", strings.Repeat("é", 512<<10)} {
		if got := answer(t, shell("cat; echo noise >&2"), newTurn(input)); got != input {
			t.Errorf("got %.40q, want %.40q", got, input)
		}
	}
}

func TestUnreadInputAndABackgroundChildDoNotHang(t *testing.T) {
	t.Parallel()
	if got := answer(t, shell("sleep 300 <&0 & printf done"), newTurn(strings.Repeat("x", 1<<20))); got != "done" {
		t.Errorf("got %q", got)
	}
}

func TestOutputLimit(t *testing.T) {
	t.Parallel()
	if got := answer(t, shell(fmt.Sprintf("yes | head -c %d", runtimes.MaxOutput)), newTurn("")); len(got) != runtimes.MaxOutput {
		t.Errorf("got %d bytes, want all %d", len(got), runtimes.MaxOutput)
	}
	_ = wantFailure(t, shell("yes"), newTurn(""), "output passed the limit of 16 MiB")
}

func TestFailureKeepsOnlyTheEndOfStderr(t *testing.T) {
	t.Parallel()
	err := wantFailure(t, shell("yes | head -c 3000000 >&2; echo last words >&2; exit 3"), newTurn(""), `program "p" exited with status 3: …`)
	if text := err.Error(); len(text) > 4200 || !strings.HasSuffix(text, "y\nlast words") {
		t.Errorf("got %d bytes, ending %q", len(text), text[len(text)-20:])
	}
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	script := func(text string) []string {
		path := filepath.Join(t.TempDir(), "agent")
		// A child forked by another test while the file is open would make it busy.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
		return []string{path}
	}
	for want, spec := range map[string]config.Program{
		"was ended by signal 9":               shell("kill -9 $$"),
		"was stopped at its timeout of 100ms": {Command: []string{"sleep", "300"}, Timeout: 100 * time.Millisecond},
		"executable file not found":           {Command: []string{"houston-test-missing"}},
		"its working folder":                  {Command: []string{"true"}, Dir: filepath.Join(t.TempDir(), "missing")},
		"must begin with a #! line":           {Command: script("echo hi\n")},
		"must not end in CRLF":                {Command: script("#!/bin/sh\r\necho hi\r\n")},
		"create the account":                  {Command: []string{"true"}, User: "houston-test-missing"},
	} {
		t.Run(want, func(t *testing.T) { _ = wantFailure(t, spec, newTurn(""), want) })
	}
}

func TestAnAgentCanShortenTheTimeoutAndNotLengthenIt(t *testing.T) {
	t.Parallel()
	for want, timeout := range map[string]time.Duration{"the agent's limits.seconds of 1": time.Minute, "its timeout of 100ms": 100 * time.Millisecond} {
		turn := runtimetest.New(&eventsv1.Started{Settings: &eventsv1.Settings{Limits: &eventsv1.Limits{Seconds: 1}}})
		_ = wantFailure(t, config.Program{Command: []string{"sleep", "300"}, Timeout: timeout}, turn, want)
	}
}

func TestTimeoutEndsAProgramAndItsChildren(t *testing.T) {
	t.Parallel()
	spec, turn := shell("sleep 300 & echo $$ $!; wait"), newTurn("")
	spec.Trusted = true // A confined child's id means nothing out here.
	// On a busy machine, the timeout may come before the child does.
	for spec.Timeout = 100 * time.Millisecond; turn.Streamed() == ""; spec.Timeout *= 2 {
		turn = newTurn("")
		_ = wantFailure(t, spec, turn, "was stopped at its timeout")
	}
	for process := range strings.FieldsSeq(turn.Streamed()) {
		if pid, err := strconv.Atoi(process); err != nil || syscall.Kill(pid, 0) == nil {
			t.Errorf("process %q is still there", process)
		}
	}
}

func TestCancelEndsAProgramThatIsStreaming(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	turn := newTurn("")
	turn.Drain() // It must make no difference.
	go func() {
		defer cancel()
		_ = turn.AwaitText(ctx, "\nmore")
	}()
	_, err := program.New("p", shell("echo $$; while :; do echo more; done"), fence).Run(ctx, turn)
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the cancel", err)
	}
	first, _, _ := strings.Cut(turn.Streamed(), "\n")
	if pid, err := strconv.Atoi(first); err != nil || syscall.Kill(pid, 0) == nil {
		t.Errorf("process %q is still there", first)
	}
}

func TestAFencedTurnEndsTheProgram(t *testing.T) {
	t.Parallel()
	fenced := errors.New("fenced")
	turn := newTurn("")
	turn.Break(fenced)
	spec := config.Program{Command: []string{"sh", "-c", "echo hi; sleep 3600"}}
	if err := wantFailure(t, spec, turn, "fenced"); !errors.Is(err, fenced) {
		t.Errorf("%v does not wrap the turn's error", err)
	}
}

func TestOnCrash(t *testing.T) {
	t.Parallel()
	spec := shell(`printf $HOUSTON_ATTEMPT | tee -a runs`)
	spec.Dir = t.TempDir()
	first := newTurn("")
	answer(t, spec, first)

	second := first.TakeOver()
	_ = wantFailure(t, spec, second, "outcome is unknown")

	spec.OnCrash = config.OnCrashRestart
	if got := answer(t, spec, second.TakeOver()); got != "3" {
		t.Errorf("got %q, want only the last attempt's text", got)
	}
	if runs, _ := os.ReadFile(filepath.Join(spec.Dir, "runs")); string(runs) != "13" {
		t.Errorf("attempts %q ran, want 1 and 3", runs)
	}
}

func TestEcho(t *testing.T) {
	t.Parallel()
	turn := newTurn(" hello\n")
	for range 2 {
		outcome, err := program.Echo().Run(t.Context(), turn)
		if err != nil || outcome.Result != " hello\n" || turn.Streamed() != " hello\n" {
			t.Errorf("attempt %d: got %q, %v after streaming %q", turn.About.Attempt, outcome.Result, err, turn.Streamed())
		}
		turn = turn.TakeOver()
	}
}
