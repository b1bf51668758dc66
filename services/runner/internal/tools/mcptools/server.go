package mcptools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tool"
)

const (
	// connectTimeout leaves time for a command that first downloads its server.
	connectTimeout = 2 * time.Minute
	// grace is how long a server has to hear of a cancel, or to exit by itself.
	grace = 2 * time.Second
	// maxMessage is in bytes.
	maxMessage = 16 << 20
	// maxTools is far more than a model can use, and ends a list that never does.
	maxTools = 1000
)

// revisions are tried in order. The handshake goes first, since 2026-07-28 opens with a request
// that a server from before it need not survive.
var revisions = []string{"2025-11-25", "2026-07-28"}

// server is one turn's use of an MCP server.
type server struct {
	name    string
	spec    config.MCPServer
	getenv  func(string) string
	info    runtimes.Info
	secrets *strings.Replacer
	// turn ends when the server is released.
	turn context.Context

	// mu is held throughout a call.
	mu      sync.Mutex
	session *mcp.ClientSession
	link    link
}

// A link carries one session: a process, or an HTTP client.
type link interface {
	transport() mcp.Transport
	alive() bool
	// abort stops the server's work as far as we can, and returns once it has.
	abort()
	// explain adds what the link knows to an error of its session.
	explain(err error) string
	// close ends the session, which is nil if it never began.
	close(session *mcp.ClientSession)
}

func newServer(name string, spec config.MCPServer, getenv func(string) string, info runtimes.Info) *server {
	return &server{name: name, spec: spec, getenv: getenv, info: info, secrets: secretsOf(spec, getenv)}
}

// begin takes the lock, and bounds ctx by the turn and a timeout.
func (s *server) begin(ctx context.Context, timeout time.Duration) (_ context.Context, end func()) {
	s.mu.Lock()
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	stop := context.AfterFunc(s.turn, cancel)
	return ctx, func() {
		stop()
		cancel()
		s.mu.Unlock()
	}
}

// connect opens a session unless there is one. Its error holds no secret.
func (s *server) connect(ctx context.Context) (first error) {
	if s.turn.Err() != nil {
		return errShuttingDown
	}
	if s.session != nil && s.link.alive() {
		return nil
	}
	s.disconnect()
	client := mcp.NewClient(&mcp.Implementation{Name: "houston", Version: "1"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		// The SDK would otherwise send a call again when its result asks for that.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	for _, revision := range revisions {
		var err error
		if s.link, err = s.newLink(); err != nil {
			return err
		}
		err = s.attempt(ctx, func() (err error) {
			s.session, err = client.Connect(ctx, s.link.transport(), &mcp.ClientSessionOptions{ProtocolVersion: revision})
			return err
		})
		if err == nil {
			return nil
		}
		if first == nil {
			first = s.failure(err)
		}
		alive := s.link.alive()
		if s.disconnect(); !alive || ctx.Err() != nil {
			break
		}
	}
	return first
}

func (s *server) newLink() (link, error) {
	if s.spec.URL != "" {
		return newRemote(s.spec, s.getenv)
	}
	return startProcess(s.spec, s.getenv, s.secrets), nil
}

// attempt runs a request. If ctx ends first, the link is aborted by the time that it returns.
func (s *server) attempt(ctx context.Context, request func() error) error {
	stop := context.AfterFunc(ctx, s.link.abort)
	err := request()
	if !stop() || ctx.Err() != nil {
		s.link.abort()
		return context.Cause(ctx)
	}
	return err
}

// failure puts err in words that hold no secret. It does not wrap err, which may.
func (s *server) failure(err error) error {
	return errors.New(s.secrets.Replace(s.link.explain(err)))
}

func (s *server) disconnect() {
	if s.link != nil {
		s.link.close(s.session)
	}
	s.link, s.session = nil, nil
}

func (s *server) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
}

func (s *server) tools(ctx context.Context) ([]tool.Tool, error) {
	ctx, end := s.begin(ctx, connectTimeout)
	defer end()
	if err := s.connect(ctx); err != nil {
		return nil, fmt.Errorf("cannot connect to the MCP server %q: %w", s.name, err)
	}
	var tools []tool.Tool
	err := s.attempt(ctx, func() error {
		for offered, err := range s.session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			if tools = append(tools, s.describe(offered)); len(tools) > maxTools {
				return fmt.Errorf("it has more than %d", maxTools)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("cannot list the tools of the MCP server %q: %w", s.name, s.failure(err))
	}
	slices.SortStableFunc(tools, func(a, b tool.Tool) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b tool.Tool) bool { return a.Name == b.Name }), nil
}
