// Package mcptools gives the model the tools of the operator's MCP servers.
//
// Each attempt at a turn has sessions and processes of its own, so nothing passes from one
// organization to another, and nothing depends on which runner had the agent before.
// A call is sent at most once: whether to repeat one is for the ledger to decide.
package mcptools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/supervise"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Pool opens the sessions of all turns, and sees each of them closed.
type Pool struct {
	servers map[string]config.MCPServer
	getenv  func(string) string
	fence   *supervise.Fence

	life context.Context
	end  context.CancelFunc
	// open counts the turns whose sessions are not yet closed. It grows only under mu, during life.
	open sync.WaitGroup
	mu   sync.Mutex
}

// New makes a pool, and reaches no server yet. getenv reads the runner's variables.
func New(servers map[string]config.MCPServer, getenv func(string) string, fence *supervise.Fence) *Pool {
	p := &Pool{servers: servers, getenv: getenv, fence: fence}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Tools connects to the named servers, and returns their tools in the order of their names.
// Unless there is an error, call release when the turn's last call has returned. It does not wait.
func (p *Pool) Tools(ctx context.Context, info runtimes.Info, names []string) (tools []tool.Tool, release func(), err error) {
	var servers []*server
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		spec, known := p.servers[name]
		if !known {
			return nil, nil, fmt.Errorf("this runner has no MCP server %q: add it to the runners' configuration", name)
		}
		servers = append(servers, newServer(name, spec, p.getenv, p.fence, info))
	}
	if release, err = p.keep(servers); err != nil {
		return nil, nil, err
	}

	lists, errs := make([][]tool.Tool, len(servers)), make([]error, len(servers))
	var listing sync.WaitGroup
	for i, s := range servers {
		listing.Go(func() { lists[i], errs[i] = s.tools(ctx) })
	}
	listing.Wait()
	if err := errors.Join(errs...); err != nil {
		release()
		return nil, nil, err
	}
	return slices.Concat(lists...), release, nil
}

// keep closes servers once they are released, or the pool is closed.
func (p *Pool) keep(servers []*server) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, errShuttingDown
	}
	turn, release := context.WithCancel(p.life)
	for _, s := range servers {
		s.turn = turn
		p.open.Go(func() {
			<-turn.Done()
			s.close()
		})
	}
	return release, nil
}

var errShuttingDown = errors.New("the runner is shutting down")

// Close ends every session and process, and waits for that.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.open.Wait()
}
