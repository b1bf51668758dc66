package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
)

// tutorialStep is a shell block of the tutorial, and the text block that follows it, if one does.
type tutorialStep struct{ commands, output string }

func tutorialSteps(t *testing.T, page string) (steps []tutorialStep) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		switch language, text := block[1], block[2]; {
		case language == "sh":
			steps = append(steps, tutorialStep{commands: text})
		case language == "text" && len(steps) > 0 && steps[len(steps)-1].output == "":
			steps[len(steps)-1].output = text
		default:
			t.Fatalf("this block is neither commands nor their output, so nothing would check it:\n%s", block[0])
		}
	}
	if blocks := strings.Count(page, "```sh"); blocks == 0 || blocks != len(steps) {
		t.Fatalf("the page has %d shell blocks, and %d were understood", blocks, len(steps))
	}
	return steps
}

// TestTutorial does what a reader of docs/start/tutorial.md does: it pastes each block into one
// shell, and goes on once it has seen the output that the page shows.
// needPrograms skips a test that lacks one, unless CI runs it.
func needPrograms(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "true" {
			t.Skipf("%s is not installed", program)
		}
	}
}

func TestTutorial(t *testing.T) {
	t.Parallel()
	needPrograms(t, "bash", "curl", "jq")
	server, receiver := fmt.Sprint("127.0.0.1:", natstest.FreePort(t)), fmt.Sprint("127.0.0.1:", natstest.FreePort(t))
	page := strings.NewReplacer("127.0.0.1:8080", server, "127.0.0.1:8090", receiver).Replace(string(readFile(t, harness.Root, "docs", "start", "tutorial.md")))
	if runtime.GOOS != "linux" {
		page = strings.ReplaceAll(page, "dir: .", "dir: ., trusted: true") // As the page says to.
	}
	home, bin := t.TempDir(), t.TempDir()
	if err := os.Symlink(harness.Binary, filepath.Join(bin, "houston")); err != nil {
		t.Fatal(err)
	}
	shell := openTerminal(t, home, "PATH="+bin+":"+os.Getenv("PATH"), "HOME="+home, "HOUSTON_LISTEN="+server, "GORACE=atexit_sleep_ms=0")

	var serverLog []byte
	for _, step := range tutorialSteps(t, page) {
		// The last step removes the log, so it is read before each.
		serverLog, _ = os.ReadFile(filepath.Join(home, "houston-tutorial", "serve.log"))
		if err := shell.paste(step); err != nil {
			t.Fatalf("%v\n\nThe commands:\n%s\nThe page shows:\n%s\nThe server's log before them:\n%s", err, step.commands, step.output, serverLog)
		}
	}
	if log := string(serverLog); log == "" || strings.Contains(log, "DATA RACE") || strings.Contains(log, harness.LossLogged) {
		t.Errorf("the server logged:\n%s", log)
	}
	if err := shell.paste(tutorialStep{commands: "jobs -pr; ls -A ~"}); err != nil {
		t.Errorf("the tutorial left a process or a file behind: %v", err)
	}
}

// terminal is a bash, and the lines that it and its jobs print on both streams.
type terminal struct {
	keyboard io.Writer
	lines    <-chan string
}

func openTerminal(t *testing.T, dir string, env ...string) terminal {
	t.Helper()
	screen, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	bash := exec.Command("bash", "-u")
	bash.Dir, bash.Env, bash.Stdout, bash.Stderr = dir, env, output, output
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // A failed test kills the background jobs too.
	keyboard, err := bash.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := bash.Start(); err != nil {
		t.Fatal(err)
	}
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(screen); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL)
		_ = bash.Wait() // It was killed.
		for range lines {
			continue // The pipe ends when the last job has gone.
		}
		screen.Close()
	})
	return terminal{keyboard, lines}
}

// jobNotice is what bash says of a job that was killed.
var jobNotice = regexp.MustCompile(`^bash: line \d+: +\d+ Killed`)

// paste returns once the commands have ended and all of the step's output has come, some of it
// perhaps from background jobs. Within a line of that output, "…" stands for any text, and on a
// line of its own for any lines. Blank lines are ignored, and any other difference is an error.
func (term terminal) paste(step tutorialStep) error {
	const prompt = "<the commands have ended>"
	if _, err := fmt.Fprintf(term.keyboard, "%s\necho '%s'\n", step.commands, prompt); err != nil {
		return err
	}
	want := strings.FieldsFunc(step.output, func(r rune) bool { return r == '\n' })
	var got strings.Builder
	timeout := time.After(harness.Patience)
	for ended := false; !ended || len(want) > 0; {
		select {
		case <-timeout:
			return fmt.Errorf("gave up waiting for %q, after:\n%s", want, &got)
		case line, open := <-term.lines:
			fmt.Fprintln(&got, line)
			skipping := len(want) > 1 && want[0] == "…"
			switch {
			case !open:
				return fmt.Errorf("the shell exited, after:\n%s", &got)
			case line == prompt:
				ended = true
			case line == "" || jobNotice.MatchString(line):
			case skipping:
				if fitsEllipses(want[1], line) {
					want = want[2:]
				}
			case len(want) > 0 && fitsEllipses(want[0], line):
				want = want[1:]
			default:
				return fmt.Errorf("the page does not show the last line of:\n%s", &got)
			}
		}
	}
	return nil
}

func fitsEllipses(pattern, line string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$").MatchString(line)
}
