package harness

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/internal/testkit/natstest"
)

// Stock is a deployment on three nats-server processes. Unlike those within a test, they can be
// killed, and the race detector does not slow them.
type Stock struct {
	*Deployment
	Nodes []*Process
	// Dirs are the nodes' folders, and URLs is the value for --nats.
	Dirs []string
	URLs string

	configs []string
}

const stockConfig = `
server_name: node-%d
listen: "%s"
http: "%s"
jetstream {store_dir: %q, sync_interval: always}
cluster {name: stock, listen: "%s", routes: ["nats://%s"]}
`

var stockServer = sync.OnceValues(func() (string, error) {
	return buildAs(Root, "github.com/nats-io/nats-server/v2", "nats-server")
})

// StockServer builds nats-server, at the version that houston embeds, and returns its path.
func StockServer(t testing.TB) string {
	t.Helper()
	binary, err := stockServer()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// DeployStock is [Deploy] for such a cluster.
func DeployStock(t testing.TB, config string, env ...string) *Stock {
	t.Helper()
	addresses := func() (three []string) {
		for range 3 {
			three = append(three, fmt.Sprint("127.0.0.1:", natstest.FreePort(t)))
		}
		return three
	}
	clients, monitors, routes := addresses(), addresses(), addresses()
	s := &Stock{Deployment: &Deployment{t: t, Binary: Binary, dir: t.TempDir()}, Nodes: make([]*Process, 3), URLs: "nats://" + strings.Join(clients, ",nats://")}
	s.Env = append(slices.Clone(env), "HOUSTON_NATS="+s.URLs, "HOUSTON_NATS_MONITOR="+strings.Join(monitors, ","),
		"HOUSTON_SECRET_KEY="+natstest.SecretKey, "HOUSTON_CONFIG="+WriteConfig(t, config))
	for node := range s.Nodes {
		s.Dirs = append(s.Dirs, t.TempDir())
		s.configs = append(s.configs, WriteConfig(t, fmt.Sprintf(stockConfig, node, clients[node], monitors[node], s.Dirs[node], routes[node], strings.Join(routes, `", "nats://`))))
		s.StartNode(node)
	}
	if result := Run(t, s.Env, "", "init", "--data", s.dir); result.Code != 0 {
		t.Fatalf("init: %s", result.Stderr)
	}
	return s
}

// StartNode starts a node that does not run, on its own ports and files.
func (s *Stock) StartNode(node int) {
	s.t.Helper()
	s.Nodes[node] = StartProgram(s.t, StockServer(s.t), nil, "-c", s.configs[node])
	s.Nodes[node].Await("Server is ready")
}
