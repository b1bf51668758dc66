package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
)

// stockNode is a NATS server run from a configuration file, with nothing of houston's in it.
type stockNode struct {
	*server.Server
	t    *testing.T
	file string
}

// stockNATS is one such server or a cluster.
type stockNATS []*stockNode

// startStockNATS gives each node the settings, in which $STORE is a folder of its own under dir.
func startStockNATS(t *testing.T, nodes int, dir, settings string) stockNATS {
	t.Helper()
	var routes []string
	for range nodes {
		routes = append(routes, fmt.Sprintf("127.0.0.1:%d", natstest.FreePort(t)))
	}
	var cluster stockNATS
	for i, route := range routes {
		config := fmt.Sprintf("server_name: node%d\nlisten: 127.0.0.1:-1\nhttp: 127.0.0.1:-1\n", i)
		if nodes > 1 {
			config += fmt.Sprintf("cluster {name: stock, listen: %q, routes: [nats://%s]}\n", route, strings.Join(routes, ", nats://"))
		}
		config += strings.ReplaceAll(settings, "$STORE", fmt.Sprintf("%q", filepath.Join(dir, fmt.Sprint(i))))
		node := &stockNode{t: t, file: saveFile(t, "nats.conf", []byte(config))}
		node.start(-1)
		t.Cleanup(node.stop)
		cluster = append(cluster, node)
	}
	return cluster
}

func (n *stockNode) start(port int) {
	n.t.Helper()
	options, err := server.ProcessConfigFile(n.file)
	if err != nil {
		n.t.Fatal(err)
	}
	options.NoSigs, options.Port = true, port
	if n.Server, err = server.NewServer(options); err != nil {
		n.t.Fatal(err)
	}
	if n.Start(); !n.ReadyForConnections(harness.Patience) {
		n.t.Fatal("NATS did not start")
	}
}

func (n *stockNode) stop() {
	n.Shutdown()
	n.WaitForShutdown()
}

// reconfigure edits the file and does what SIGHUP does.
func (n *stockNode) reconfigure(from, to string) {
	n.t.Helper()
	config, err := os.ReadFile(n.file)
	if err == nil {
		err = os.WriteFile(n.file, []byte(strings.Replace(string(config), from, to, 1)), 0o600)
	}
	if err == nil {
		err = n.Reload()
	}
	if err != nil {
		n.t.Fatal(err)
	}
}

// urls is the value for --nats, each address after a prefix such as tls://token@.
func (c stockNATS) urls(prefix string) string {
	var urls []string
	for _, node := range c {
		urls = append(urls, prefix+node.Addr().String())
	}
	return strings.Join(urls, ",")
}

func saveFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// stockDeployment is houston on a [stockNATS].
type stockDeployment struct {
	t   *testing.T
	dir string
	env []string
}

func newStockDeployment(t *testing.T, env ...string) stockDeployment {
	return stockDeployment{t: t, dir: t.TempDir(), env: append([]string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey, "HOUSTON_ALLOW_UNSYNCED=true"}, env...)}
}

func (d stockDeployment) tryInit(args ...string) harness.Result {
	d.t.Helper()
	return harness.Run(d.t, d.env, "", append([]string{"init", "--data", d.dir}, args...)...)
}

func (d stockDeployment) init(args ...string) harness.Result {
	d.t.Helper()
	result := d.tryInit(args...)
	if result.Code != 0 {
		d.t.Fatalf("init: %+v", result)
	}
	return result
}

func (d stockDeployment) runner() *harness.Process {
	return harness.Start(d.t, d.env, "runner", "--data", d.t.TempDir())
}

func (d stockDeployment) gateway(dir string) *harness.Process {
	return harness.Start(d.t, d.env, "gateway", "--data", dir, "--listen", "127.0.0.1:0")
}

// operator waits until the gateway is ready.
func (d stockDeployment) operator(gateway *harness.Process) *harness.Client {
	d.t.Helper()
	credentials, err := datadir.Read[directory.Credentials](datadir.Dir(d.dir), datadir.Credentials)
	if err != nil {
		d.t.Fatal(err)
	}
	url := gateway.Await(`is ready.*(http://\S+)\n`)
	return &harness.Client{T: d.t, URL: url, Key: credentials.APIKey, AccountToken: credentials.AccountToken, PersonalOrg: credentials.OrgID}
}
