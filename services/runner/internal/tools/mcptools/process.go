package mcptools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/runner/internal/supervise"
)

// Secrets are replaced in what is kept of standard error before it is cut to what is shown,
// since a part of one would not be found. Both are in bytes.
const (
	stderrKept  = 64 << 10
	stderrShown = 1 << 10
)

// process is a link to a command's standard input and output.
type process struct {
	stdin   *io.PipeWriter
	stdout  *io.PipeReader
	secrets *strings.Replacer
	kill    context.CancelFunc

	// exit and stderr may be read once gone is closed.
	gone   chan struct{}
	exit   error
	stderr tail
}

func startProcess(spec config.MCPServer, getenv func(string) string, secrets *strings.Replacer) *process {
	ctx, kill := context.WithCancel(context.Background())
	input, stdin := io.Pipe()
	stdout, output := io.Pipe()
	p := &process{stdin: stdin, stdout: stdout, secrets: secrets, kill: kill, gone: make(chan struct{})}
	command := supervise.Command{Args: spec.Command, Stdin: input, Stdout: output, Stderr: &p.stderr}
	for _, name := range append([]string{"PATH", "HOME"}, spec.Env...) {
		if value := getenv(name); value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	go func() {
		if p.exit = supervise.Run(ctx, command); p.exit == nil {
			p.exit = errors.New("exited")
		}
		close(p.gone)
		input.Close()
		output.Close()
	}()
	return p
}

func (p *process) transport() mcp.Transport {
	return &mcp.IOTransport{Reader: p.stdout, Writer: p.stdin, MaxLineLength: maxMessage}
}

func (p *process) alive() bool {
	select {
	case <-p.gone:
		return false
	default:
		return true
	}
}

func (p *process) abort() {
	p.kill()
	p.stdout.Close()
	<-p.gone
}

func (p *process) explain(err error) string {
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		return err.Error()
	}
	p.abort()
	reason := err.Error()
	if !errors.Is(p.exit, context.Canceled) && !errors.Is(p.exit, io.ErrClosedPipe) {
		// The exit may be the cause, or only follow from the SDK closing its input.
		reason += fmt.Sprintf("; its command %v", p.exit)
	}
	if said := strings.TrimSpace(p.secrets.Replace(string(p.stderr))); said != "" {
		reason += "; it last wrote: " + strings.ToValidUTF8(said[max(0, len(said)-stderrShown):], "")
	}
	return reason
}

func (p *process) close(session *mcp.ClientSession) {
	p.stdin.Close()
	select {
	case <-p.gone:
	case <-time.After(grace):
	}
	p.abort()
	if session != nil {
		_ = session.Close() // Its pipes are closed already.
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-stderrKept):]
	return len(data), nil
}
