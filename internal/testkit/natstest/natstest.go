// Package natstest runs real JetStream inside a test: one server, or a cluster of three.
package natstest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
)

// SecretKey is the HOUSTON_SECRET_KEY of every test deployment.
const SecretKey = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"

const password = "test"

// Cluster is one NATS server or several, which stop with the test.
type Cluster struct {
	// Servers has nil for a node that is stopped.
	Servers []*embedded.Server

	t       testing.TB
	options []*server.Options
}

// Start runs a number of nodes with the settings of `houston serve`, and no streams. Its user may
// not publish on the subjects that are denied.
func Start(t testing.TB, nodes int, denied ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Servers: make([]*embedded.Server, nodes)}
	var routes []*url.URL
	for node := range nodes {
		options := embedded.Options(t.TempDir(), password)
		options.ServerName, options.Port = fmt.Sprintf("node-%d", node), FreePort(t)
		options.HTTPHost, options.HTTPPort = options.Host, FreePort(t)
		if denied != nil {
			options.Users = []*server.User{{Username: options.Username, Password: password, Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: denied}}}}
			options.Username, options.Password = "", ""
		}
		if nodes > 1 {
			options.Cluster = server.ClusterOpts{Name: "test", Host: options.Host, Port: FreePort(t)}
			routes = append(routes, &url.URL{Scheme: "nats", Host: fmt.Sprintf("%s:%d", options.Host, options.Cluster.Port)})
		}
		c.options = append(c.options, options)
	}
	t.Cleanup(func() {
		for node := range nodes {
			c.Stop(node)
		}
	})
	for node, options := range c.options {
		options.Routes = routes
		c.Restart(node)
	}
	return c
}

// Stop shuts a node down, if it runs.
func (c *Cluster) Stop(node int) {
	if c.Servers[node] != nil {
		c.Servers[node].Stop()
		c.Servers[node] = nil
	}
}

// Restart starts a node again, on the same port and files.
func (c *Cluster) Restart(node int) {
	c.t.Helper()
	c.Stop(node)
	started, err := embedded.Start(c.options[node])
	if err != nil {
		c.t.Fatal(err)
	}
	c.Servers[node] = started
}

// RestartPlain is [Cluster.Restart] with a NATS to which houston adds nothing. It runs until the test ends.
func (c *Cluster) RestartPlain(node int) {
	c.t.Helper()
	c.Stop(node)
	plain, err := server.NewServer(c.options[node].Clone())
	if err != nil {
		c.t.Fatal(err)
	}
	plain.Start()
	c.t.Cleanup(func() { plain.Shutdown(); plain.WaitForShutdown() })
	if !plain.ReadyForConnections(time.Minute) {
		c.t.Fatal("NATS did not start")
	}
}

// Leader is the node that leads a stream, or -1.
func (c *Cluster) Leader(stream string) int {
	for node, running := range c.Servers {
		if running != nil && running.NATS().JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, stream) {
			return node
		}
	}
	return -1
}

// AwaitReplicas returns once every node has all that was acknowledged.
func (c *Cluster) AwaitReplicas() {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	for slices.ContainsFunc(c.Servers, func(node *embedded.Server) bool { return !maps.Equal(c.ends(node), c.ends(c.Servers[0])) }) {
		if !pace.Pause(ctx, time.Millisecond) {
			c.t.Fatal("a replica stays behind")
		}
	}
}

// ends has the last position of each stream on a node.
func (c *Cluster) ends(node *embedded.Server) map[string]uint64 {
	info, err := node.NATS().Jsz(&server.JSzOptions{Accounts: true, Streams: true})
	if err != nil {
		c.t.Fatal(err)
	}
	ends := map[string]uint64{}
	for _, account := range info.AccountDetails {
		for _, detail := range account.Streams {
			ends[detail.Name] = detail.State.LastSeq
		}
	}
	return ends
}

// URLs is the value for --nats, with credentials.
func (c *Cluster) URLs() string {
	var urls []string
	for node := range c.options {
		urls = append(urls, c.URL(node))
	}
	return strings.Join(urls, ",")
}

// URL is one node's.
func (c *Cluster) URL(node int) string {
	return fmt.Sprintf("nats://%s:%s@%s:%d", embedded.User, password, c.options[node].Host, c.options[node].Port)
}

// Monitors is the value for --nats-monitor.
func (c *Cluster) Monitors() string {
	var addresses []string
	for _, options := range c.options {
		addresses = append(addresses, fmt.Sprintf("%s:%d", options.HTTPHost, options.HTTPPort))
	}
	return strings.Join(addresses, ",")
}

// Connect opens a connection as a service does, and closes it with the test.
func (c *Cluster) Connect(options ...nats.Option) *nats.Conn {
	c.t.Helper()
	conn, err := stream.Connect(c.URLs(), c.t.Name(), options...)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(conn.Close)
	return conn
}

// Log opens the log on a new connection, first creating the streams, with a replica on each node.
func (c *Cluster) Log() *store.Log {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	conn := c.Connect()
	if _, err := upgrade.Init(ctx, conn, layout.Layout{Replicas: len(c.Servers)}, Key(c.t)); err != nil {
		c.t.Fatal(err)
	}
	log, err := store.Open(ctx, conn)
	if err != nil {
		c.t.Fatal(err)
	}
	return log
}

// Key is [SecretKey], parsed.
func Key(t testing.TB) *seal.Key {
	t.Helper()
	key, err := seal.ParseKey(SecretKey)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// OneAndThree runs a test in parallel on one replica and on three: one hides most traps.
func OneAndThree(t *testing.T, test func(t *testing.T, cluster *Cluster)) {
	t.Helper()
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprintf("replicas=%d", nodes), func(t *testing.T) {
			t.Parallel()
			test(t, Start(t, nodes))
		})
	}
}

// FreePort reserves a loopback port until the test ends. It is below those that the system hands
// out, so it stays free across a restart, and its UDP twin is held to keep other tests off it.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 20_000 + rand.N(10_000)
		address := fmt.Sprint("127.0.0.1:", port)
		twin, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = twin.Close() })
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return port
		}
	}
	t.Fatal("found no free port")
	return 0
}
