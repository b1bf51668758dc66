package mcptools

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"golang.org/x/time/rate"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/supervise"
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

// server is one turn's use of an MCP server.
type server struct {
	name    string
	spec    config.MCPServer
	getenv  func(string) string
	fence   *supervise.Fence
	info    runtimes.Info
	secrets *strings.Replacer
	noise   *noise
	// turn ends when the server is released.
	turn context.Context

	mu      sync.Mutex
	current *session
	clocks  map[*clock]bool
	// sessions counts those not yet closed. It grows only under mu, during the turn.
	sessions sync.WaitGroup
}

func newServer(name string, spec config.MCPServer, getenv func(string) string, fence *supervise.Fence, info runtimes.Info) *server {
	secrets := secretsOf(spec, getenv)
	return &server{
		name: name, spec: spec, getenv: getenv, fence: fence, info: info, secrets: replacerOf(secrets), clocks: map[*clock]bool{},
		noise: &noise{server: name, mission: info.MissionID, secrets: replacerOf(byLine(secrets)), limiter: rate.NewLimiter(1, noiseBurst)},
	}
}

func (s *server) newLink() (link, error) {
	if s.spec.URL != "" {
		return newRemote(s.spec, s.getenv, s.noise)
	}
	return startProcess(s.spec, s.getenv, s.fence, s.noise), nil
}

// failure puts err in words that hold no secret. It does not wrap err, which may.
func (s *server) failure(link link, err error) error {
	reason := link.explain(err)
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if data, _ := decodeExact(answer.Data); data != nil {
			reason += " " + encodeExact(data)
		}
	}
	return errors.New(s.secrets.Replace(reason))
}

// close is for when the turn has ended, which also ends its calls.
func (s *server) close() {
	s.mu.Lock()
	last := s.current
	s.current = nil
	s.mu.Unlock()
	s.letGo(last)
	s.sessions.Wait()
	s.noise.countUnlogged()
}
