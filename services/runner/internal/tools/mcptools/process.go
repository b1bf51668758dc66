package mcptools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/runner/internal/supervise"
)

// process is a link to a command's standard input and output, and its [mcp.Connection].
type process struct {
	stdin     *io.PipeWriter
	stdout    stdout
	incoming  chan jsonrpc.Message
	kill      context.CancelFunc
	abandoned atomic.Bool

	hungUp chan struct{}
	hangUp sync.Once
	// exit may be read once gone is closed.
	gone chan struct{}
	exit error
}

func startProcess(spec config.MCPServer, getenv func(string) string, fence *supervise.Fence, noise *noise) *process {
	ctx, kill := context.WithCancel(context.Background())
	input, stdin := io.Pipe()
	p := &process{stdin: stdin, incoming: make(chan jsonrpc.Message), kill: kill, hungUp: make(chan struct{}), gone: make(chan struct{})}
	p.stdout.noise, p.stdout.deliver = noise, func(message jsonrpc.Message) {
		select {
		case p.incoming <- message:
		case <-p.hungUp:
		}
	}
	noise.forget()
	lines := &lineWriter{take: p.stdout.takeLine}
	command := supervise.Command{Args: spec.Command, Stdin: input, Stdout: lines, Stderr: noise, Fence: fence}
	if spec.Trusted {
		command.Fence = nil
	}
	for _, name := range append([]string{"PATH", "HOME"}, spec.Env...) {
		if value := getenv(name); value != "" {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	go func() {
		if p.exit = supervise.Run(ctx, command); p.exit == nil {
			p.exit = errors.New("exited")
		}
		lines.flush()
		close(p.gone)
		input.Close()
	}()
	return p
}

func (p *process) Connect(context.Context) (mcp.Connection, error) { return p, nil }

func (p *process) SessionID() string { return "" }

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-p.incoming:
		return message, nil
	case <-p.gone:
	case <-p.hungUp:
	}
	return nil, io.EOF
}

// Write returns when ctx ends, even if the process is not reading. The pipe keeps each write whole.
func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	p.stdout.remember(message)
	written := make(chan error, 1)
	go func() {
		_, err := p.stdin.Write(append(data, '\n'))
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close ends the process's input, which asks it to exit.
func (p *process) Close() error {
	p.hangUp.Do(func() { close(p.hungUp) })
	return p.stdin.Close()
}

func (p *process) agree(string) {}

func (p *process) exited() bool {
	select {
	case <-p.gone:
		return true
	default:
		return false
	}
}

func (p *process) alive() bool { return !p.exited() && !p.abandoned.Load() }

func (p *process) abandon() { p.abandoned.Store(true) }

func (p *process) explain(err error) string {
	reason := err.Error()
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		return reason
	}
	if p.exited() {
		// The exit may be the cause, or only follow from the SDK closing its input.
		reason += fmt.Sprintf("; its command %v", p.exit)
	}
	return reason + p.stdout.noise.lastWords()
}

func (p *process) close(client *mcp.ClientSession) {
	if p.Close(); !p.abandoned.Load() {
		select {
		case <-p.gone:
		case <-time.After(grace):
		}
	}
	p.kill()
	if <-p.gone; client != nil {
		_ = client.Close() // Its connection is closed already.
	}
}
