// Package supervise runs a command so that neither it nor its children outlive the call,
// even if the caller is killed with SIGKILL. Outside Linux, a child that leaves the command's
// process group escapes. A [Fence] also keeps it from the caller's secrets.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/houston/houston/services/runner/internal/supervise/supervisor"
)

// Command is what to run.
type Command struct {
	// Args begins with the executable: a path, or a name on the caller's PATH.
	Args []string
	// Env is the whole environment. Nothing is inherited.
	Env []string
	// Dir is the working folder, if not the caller's.
	Dir string
	// Fence confines the command. With none, it has all the caller's rights.
	Fence *Fence
	// Own is from [Fence.NewFolder]. It is removed if the command is stopped, as by the caller's
	// death, instead of exiting.
	Own string
	// User is the account to run as, if not the caller's.
	User *syscall.Credential
	// Files maps new paths to contents. The files exist while the command runs, for its user alone.
	Files map[string]string

	// Stdin need not be read by the command, and Run does not wait for a Read that blocks.
	Stdin io.Reader
	// An error from Stdout or Stderr ends the command. None of the three may be nil.
	Stdout, Stderr io.Writer
}

// ExitError is a command's own failure.
type ExitError struct {
	Status syscall.WaitStatus
}

func (e *ExitError) Error() string {
	if e.Status.Signaled() {
		return fmt.Sprintf("was ended by signal %d (%v)", int(e.Status.Signal()), e.Status.Signal())
	}
	return fmt.Sprintf("exited with status %d", e.Status.ExitStatus())
}

// Run returns once the command and its descendants are gone and their output is written.
// They are killed when the command exits or ctx ends. The error is ctx's cause, a writer's
// error, an [*ExitError], or another whose text also reads on from the command's name.
func Run(ctx context.Context, command Command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	order, err := command.order()
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	if command.Fence != nil {
		method, err := command.Fence.method()
		if err != nil {
			return err
		}
		if err := command.Fence.confine(&order, method); err != nil {
			return err
		}
	}
	return run(ctx, command, order)
}

func run(ctx context.Context, command Command, order supervisor.Order) error {
	process, ends, err := startSupervisor(order)
	if err != nil {
		return fmt.Errorf("could not start its supervisor: %w", err)
	}
	defer ends.close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	context.AfterFunc(ctx, func() { ends[lifeline].Close() })
	var copying sync.WaitGroup
	var stdoutErr, stderrErr error
	copying.Go(func() { stdoutErr = copyOutput(command.Stdout, ends[stdout], stop) })
	copying.Go(func() { stderrErr = copyOutput(command.Stderr, ends[stderr], stop) })

	_, _ = ends[lifeline].Write(order.Encode()) // A failure shows in the reports.
	report := supervisor.ReadReport(ends[reports])
	if report.Kind == supervisor.Started {
		go func() {
			_, _ = io.Copy(ends[stdin], command.Stdin) // The command is free to leave it unread.
			ends[stdin].Close()
		}()
		if order.Method == supervisor.Namespaces {
			report.Value = 0 // That id means another process here, and the namespace ends with its supervisor.
		}
		report = awaitEnd(ends[reports], report.Value)
	}
	_ = process.Wait() // The report says more than its status.
	ends.finishOutput()
	copying.Wait()

	if err := errors.Join(stdoutErr, stderrErr); err != nil {
		return err
	}
	if report.Kind != supervisor.Exited && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return outcome(report, order)
}

func (c Command) order() (supervisor.Order, error) {
	path, err := exec.LookPath(c.Args[0])
	if err != nil {
		return supervisor.Order{}, err
	}
	// A failed start gives only an errno, which would not say that the folder is at fault.
	if c.Dir != "" {
		if _, err := os.Stat(c.Dir); err != nil {
			return supervisor.Order{}, fmt.Errorf("its working folder: %w", err)
		}
	}
	return supervisor.Order{Path: path, Args: c.Args, Env: c.Env, Dir: c.Dir, Own: c.Own, User: c.User, Files: c.Files}, nil
}

func startSupervisor(order supervisor.Order) (*exec.Cmd, *pipeEnds, error) {
	self, err := supervisor.Executable()
	if err != nil {
		return nil, nil, err
	}
	ours, theirs, err := openPipes()
	if err != nil {
		return nil, nil, err
	}
	defer theirs.close()
	process := &exec.Cmd{
		Path:  self,
		Args:  []string{supervisor.Name},
		Env:   []string{"GOMAXPROCS=2"}, // Keeps it small on a machine with many cores.
		Stdin: theirs[stdin], Stdout: theirs[stdout], Stderr: theirs[stderr],
		ExtraFiles: theirs[lifeline:],
		// In a session of its own, it outlasts a signal to the caller's group or terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	done, err := equip(process, order)
	if err == nil {
		defer done()
		err = process.Start()
	}
	if err != nil {
		ours.close()
		return nil, nil, err
	}
	return process, ours, nil
}

func awaitEnd(source io.Reader, pid int) supervisor.Report {
	report := supervisor.ReadReport(source)
	if report.Kind == 0 && pid > 1 {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // The supervisor died: do what we can of its job.
	}
	return report
}

func outcome(report supervisor.Report, order supervisor.Order) error {
	switch report.Kind {
	case supervisor.Exited:
		if report.Value == 0 {
			return nil
		}
		return &ExitError{Status: syscall.WaitStatus(report.Value)}
	case supervisor.StartFailed:
		return fmt.Errorf("could not start: %s: %w", order.Path, syscall.Errno(report.Value))
	case supervisor.FilesFailed:
		return fmt.Errorf("could not start: writing its temporary files: %w", syscall.Errno(report.Value))
	case supervisor.ConfineFailed:
		return fmt.Errorf("could not be confined: %w", syscall.Errno(report.Value))
	default:
		for path := range order.Files {
			_ = os.Remove(path) // A supervisor that was killed left them.
		}
		return errors.New("was stopped because its supervisor was killed")
	}
}
