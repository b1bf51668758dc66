// Package shell runs a model's commands inside bubblewrap, on a copy of the workspace.
// There is no other way to run them: without the sandbox, a call is refused.
package shell

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/text/plaintext"
	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	// maxCommand is below the 128 KiB that Linux allows one argument.
	maxCommand = 100 << 10
	maxOutput  = 1 << 20
)

type arguments struct {
	Command string `json:"command" jsonschema:"A bash command line or script."`
}

// New returns the shell tool. Whether an organization may have it is for the caller to check.
func New(spec config.Shell, fence *supervise.Fence, ws *workspace.Workspace) tool.Tool {
	return tool.Typed(tool.Tool{
		Name: "shell",
		Description: "Run a bash command in a new sandbox with no network, and get its output. It starts in /workspace, which holds your files. " +
			"Regular files there are kept; links, empty folders, /tmp and background processes are not.",
	}, func(ctx context.Context, _ tool.Call, args arguments) (tool.Result, error) {
		switch {
		case !spec.Enabled:
			return tool.Errorf("The command was not run: the shell is off. The operator can set shell.enabled."), nil
		case len(args.Command) > maxCommand || strings.ContainsRune(args.Command, 0):
			return tool.Errorf("The command was not run: it must be at most %d KiB, with no NUL character.", maxCommand>>10), nil
		}
		timed := ctx
		if spec.Timeout > 0 {
			var cancel context.CancelFunc
			timed, cancel = context.WithTimeoutCause(ctx, spec.Timeout, fmt.Errorf("was stopped at its timeout of %v", spec.Timeout))
			defer cancel()
		}
		return run(timed, ws, sandboxed(args.Command, roomFor(timed, ws), fence.Hidden())), context.Cause(ctx)
	})
}

// run changes the workspace only if the command ends by itself and all that it left can be kept.
func run(ctx context.Context, ws *workspace.Workspace, sandbox supervise.Command) tool.Result {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stdin, packed := io.Pipe()
	report, stdout := io.Pipe()
	output := &boundedOutput{}
	sandbox.Stdin, sandbox.Stdout, sandbox.Stderr = stdin, stdout, output

	var work sync.WaitGroup
	work.Go(func() {
		if err := pack(ctx, ws, packed); err != nil {
			// The pipe stays open, so that no command runs on a part of the files.
			stop(fmt.Errorf("could not get the workspace: %w", err))
			return
		}
		packed.Close()
	})
	work.Go(func() { stdout.CloseWithError(supervise.Run(ctx, sandbox)) })
	end, err := follow(ctx, ws, bufio.NewReader(report))
	cause := context.Cause(ctx)
	stop(nil)
	stdin.Close()
	report.Close()
	work.Wait()

	text := strings.ToValidUTF8(string(plaintext.Decode(output.text.Bytes())), "\uFFFD")
	switch {
	case !end.started && cause == nil:
		return tool.Errorf("The command was not run, since the sandbox is not available: bwrap %v. %s\n"+
			"The operator must install bubblewrap 0.8 or later, bash and GNU tar on the runner, and allow user namespaces.", err, strings.TrimSpace(text))
	case end.status == "":
		return tool.Errorf("%s\n[The command %v. Its changes to files were not kept.]", text, cmp.Or(cause, err))
	case err != nil:
		return tool.Errorf("%s\n[Exit status %s. Its changes to files were not kept: %v]", text, end.status, cmp.Or(cause, err))
	}
	if end.skipped > 0 {
		text += fmt.Sprintf("\n[Links and special files are not kept: %d left out.]", end.skipped)
	}
	if end.status != "0" {
		return tool.Errorf("%s\n[Exit status %s.]", text, end.status)
	}
	return tool.Result{Content: cmp.Or(text, "[No output.]")}
}

// ending is how far the sandbox's script got.
type ending struct {
	started bool
	status  string
	skipped int
}

// follow reads what the script writes, and stages the files that come last.
func follow(ctx context.Context, ws *workspace.Workspace, report *bufio.Reader) (end ending, err error) {
	if _, err := report.ReadSlice('\n'); err != nil {
		return end, err
	}
	end.started = true
	status, err := report.ReadSlice('\n')
	if err != nil {
		return end, err
	}
	end.status = fmt.Sprintf("%.3s", bytes.TrimSpace(status))
	end.skipped, err = unpack(ctx, ws, report)
	return end, err
}

var errTooMuchOutput = errors.New("was stopped because its output passed 1 MiB; send it to a file instead")

type boundedOutput struct{ text bytes.Buffer }

func (b *boundedOutput) Write(piece []byte) (int, error) {
	kept, _ := b.text.Write(piece[:min(len(piece), maxOutput-b.text.Len())])
	if kept < len(piece) {
		return kept, errTooMuchOutput
	}
	return kept, nil
}
