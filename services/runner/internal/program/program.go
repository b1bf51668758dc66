// Package program does a turn's work by running a command that the operator named.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/supervise"
)

const ifSafe = "if it is safe to run twice, set its onCrash to restart"

type program struct {
	name  string
	spec  config.Program
	fence *supervise.Fence
}

// New returns the runtime of the named program. The turn's input is its standard input,
// and its standard output is the result. A zero Timeout means none.
func New(name string, spec config.Program, fence *supervise.Fence) runtimes.Runtime {
	return &program{name: name, spec: spec, fence: fence}
}

// Run ignores Draining, since a program has no step at which it could be handed over.
func (p *program) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	result, err := p.run(ctx, turn)
	if err != nil {
		return runtimes.Outcome{}, fmt.Errorf("program %q %w", p.name, err)
	}
	return runtimes.Outcome{Result: result}, nil
}

// run's errors read on from the program's name.
func (p *program) run(ctx context.Context, turn runtimes.Turn) (string, error) {
	// A program never waits, but its agent may have been a model's when the turn began.
	if info := turn.Info(); info.Attempt > 1 || info.Command.GetWoken() != nil {
		if info.Attempt > 1 && p.spec.OnCrash != config.OnCrashRestart {
			return "", errors.New("was interrupted when its runner stopped, so its outcome is unknown; " + ifSafe)
		}
		if err := turn.Restart(); err != nil {
			return "", fmt.Errorf("could not restart: %w", err)
		}
	}
	history, err := past.OldestFirst(past.Recall(ctx, turn, past.Said))
	if err != nil {
		return "", fmt.Errorf("could not start: reading the conversation: %w", err)
	}
	earlier, failed := runtimes.Retried(history, turn.Info().Command)
	if err := p.mayStartOver(failed); err != nil {
		return "", err
	}
	command, err := p.command(turn, earlier)
	if err != nil {
		return "", fmt.Errorf("could not start: %w", err)
	}
	defer supervise.RemoveFolder(command.Own)
	stdout := newOutput(p.spec.Output, turn)
	command.Stdin, command.Stdout = strings.NewReader(turn.Info().Command.GetInput()), stdout
	switch {
	case p.spec.Workspace:
		err = p.executeInWorkspace(ctx, turn, command)
	case len(turn.Info().Command.GetAttachments()) > 0:
		err = p.executeWithAttachments(ctx, turn, command)
	default:
		err = p.execute(ctx, turn, command)
	}
	if err != nil {
		return "", err
	}
	return stdout.finish()
}

// mayStartOver refuses a retry that could repeat what its failed turns did.
func (p *program) mayStartOver(failed []runtimes.Past) error {
	for _, turn := range failed {
		switch {
		case p.spec.OnCrash == config.OnCrashRestart:
		case turn.TakenOver:
			return errors.New("was not run again, since it would start over and was interrupted with an unknown outcome; send a message to go on or, " + ifSafe)
		case slices.ContainsFunc(turn.Steps, func(step *eventsv1.Event) bool { return step.GetToolStarted() != nil }):
			return errors.New("was not run again, since it would start over and had already called a tool; send a message to go on or, " + ifSafe)
		}
	}
	return nil
}

// executeInWorkspace keeps the changes of a program that exits by itself, with any status.
func (p *program) executeInWorkspace(ctx context.Context, turn runtimes.Turn, command supervise.Command) error {
	// A program that is run again also starts from the files that the turn began with, or it could make a change twice.
	copied, err := checkOut(ctx, workspace.Begun(turn, turn.Info().Command), filesOf(command), command.User)
	if err != nil {
		return p.advise(fmt.Errorf("could not get its workspace: %w", err), command)
	}
	defer copied.remove()
	command.Dir = copied.path
	failure := p.execute(ctx, turn, command)
	if exit, exited := errors.AsType[*supervise.ExitError](failure); failure != nil && (!exited || exit.Status.Signaled()) {
		return failure
	}
	if err := copied.checkIn(ctx, turn); err != nil {
		return fmt.Errorf("%w; its changes to files were not kept: %w", cmp.Or(failure, errors.New("exited")), err)
	}
	return failure
}

func (p *program) executeWithAttachments(ctx context.Context, turn runtimes.Turn, command supervise.Command) error {
	var copied *folder
	files, err := onlyAttachments(ctx, turn)
	if err == nil {
		copied, err = checkOut(ctx, files, filesOf(command), command.User)
	}
	if err != nil {
		return p.advise(fmt.Errorf("could not get its attachments: %w", err), command)
	}
	defer copied.remove()
	return p.execute(ctx, turn, command)
}

// timeLimit is the shorter of the operator's timeout and the agent's limit, or 0 for none.
func (p *program) timeLimit(turn runtimes.Turn) (limit time.Duration, reached error) {
	seconds := turn.Info().Command.GetSettings().GetLimits().GetSeconds()
	if limit = time.Duration(seconds) * time.Second; limit > 0 && (p.spec.Timeout == 0 || limit < p.spec.Timeout) {
		return limit, fmt.Errorf("was stopped at the agent's limits.seconds of %d", seconds)
	}
	return p.spec.Timeout, fmt.Errorf("was stopped at its timeout of %v", p.spec.Timeout)
}

func (p *program) execute(ctx context.Context, turn runtimes.Turn, command supervise.Command) error {
	stderr := &tail{}
	command.Stderr = stderr
	limit, timedOut := p.timeLimit(turn)
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, timedOut)
		defer cancel()
	}
	err := runDecoded(ctx, command)
	if _, exited := errors.AsType[*supervise.ExitError](err); exited || errors.Is(err, timedOut) {
		return stderr.explain(err)
	}
	return p.advise(err, command)
}

// runDecoded runs a command whose output may begin with a byte-order mark.
func runDecoded(ctx context.Context, command supervise.Command) error {
	stdout, stderr := plaintext.NewWriter(command.Stdout), plaintext.NewWriter(command.Stderr)
	command.Stdout, command.Stderr = stdout, stderr
	return cmp.Or(supervise.Run(ctx, command), stdout.Close(), stderr.Close())
}

// advise adds the fix to an error of the system's, where there is a likely one.
func (p *program) advise(err error, command supervise.Command) error {
	switch {
	case errors.Is(err, syscall.EPERM) && command.User != nil:
		return fmt.Errorf("%w; only a runner that is root can run it as user %q", err, p.spec.User)
	case errors.Is(err, syscall.ENOEXEC):
		return fmt.Errorf("%w; a script must begin with a #! line", err)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w; check the paths in its command, its dir and a script's #! line, which must not end in CRLF", err)
	default:
		return err
	}
}
