//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/internal/testkit/skew"
)

const partitions = 3

const gatewayReady = `is ready.*http://(\S+)\n`

// member is one place in the cluster, which a series of processes fills.
type member struct {
	t         testing.TB
	name      string
	program   string
	env, args []string
	// announces has a pattern for each address that the process prints, and ready one for its start.
	announces []string
	ready     string
	// valve cuts a service off from NATS, and a node from the other nodes but not from its clients.
	valve valve
	// only is the one node that a service may reach, if set.
	only atomic.Pointer[member]

	// logs is the folder for a failed run's output, which would bury the verdict.
	logs   string
	starts int
	// clock is the file that says how far the clock of its processes is off.
	clock     string
	process   *harness.Process
	addresses atomic.Pointer[[]string]
}

// The addresses of a node. A gateway has the first.
const (
	forClients = iota
	forMonitoring
	forRoutes
)

func (m *member) start() {
	if m.clock == "" {
		m.clock = filepath.Join(m.t.TempDir(), "clock")
		m.setClock(0)
	}
	m.process = harness.StartProgram(m.t, m.program, append(slices.Clip(m.env), skew.Variable+"="+m.clock), m.args...)
	m.starts++
	m.process.LogFile = filepath.Join(m.logs, fmt.Sprintf("%s.%d.log", m.name, m.starts))
	var addresses []string
	for _, pattern := range m.announces {
		addresses = append(addresses, m.process.Await(pattern))
	}
	m.process.Await(m.ready)
	m.addresses.Store(&addresses)
}

// address is empty while the member is down, since its port may then become another's.
func (m *member) address(which int) string {
	if addresses := m.addresses.Load(); addresses != nil {
		return (*addresses)[which]
	}
	return ""
}

// end signals the process and waits for it. One that had died by itself fails the test.
func (m *member) end(signal syscall.Signal) {
	m.addresses.Store(nil)
	m.process.Signal(signal)
	if code := m.process.Wait(); (signal == syscall.SIGKILL && code != -1) || (signal == syscall.SIGTERM && code != 0) {
		m.t.Errorf("%s exited with %d on the signal %q", m.name, code, signal)
	}
}

var monitor = &http.Client{Timeout: 2 * time.Second}

func (m *member) healthy() bool {
	response, err := monitor.Get("http://" + m.address(forMonitoring) + "/healthz")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// shape is what a deployment is made of.
type shape struct {
	binary string
	// natsBinary is the stock one, if empty.
	natsBinary string
	// released says that binary is of format 1.
	released bool
	// servers counts those of NATS. With none, `houston serve` is all that there is.
	servers, partitions int
	// copies is how many gateways and runners there are.
	copies int
	// folder gives a process of some role a place for its data.
	folder func(role string) string
	// unsynced leaves NATS at its default, which is to sync every two minutes.
	unsynced bool
}

func threeOfEach(t testing.TB, binary string) shape {
	return shape{binary: binary, servers: 3, partitions: partitions, copies: 3, folder: func(string) string { return t.TempDir() }}
}

// cluster is the NATS servers and the services on them. Every link goes through a proxy.
type cluster struct {
	shape
	t        testing.TB
	logs     string
	env      []string
	nodes    []*member
	operator directory.Credentials
	// served is the data folder of `houston serve`.
	served datadir.Dir
}

const (
	nodeConfig = `
server_name: %s
listen: "127.0.0.1:-1"
http: "127.0.0.1:%d"
jetstream {store_dir: %q, sync_interval: %s}
`
	// The nodes advertise nothing to clients, and to one another an address that hangs up, so that
	// gossip finds no way around the proxies.
	routesConfig = `cluster {name: chaos, listen: "127.0.0.1:-1", no_advertise: true, advertise: %q, routes: [%s]}`
)

func newCluster(t testing.TB, binary, config string) *cluster {
	return threeOfEach(t, binary).deploy(t, config)
}

func (s shape) deploy(t testing.TB, config string) *cluster {
	c := &cluster{shape: s, t: t, logs: logFolder(t), env: []string{"HOUSTON_SECRET_KEY=" + natstest.SecretKey, "HOUSTON_CONFIG=" + harness.WriteConfig(t, config)}}
	if s.servers == 0 {
		return c
	}
	c.startNodes()
	dir, monitors := t.TempDir(), ""
	for _, node := range c.nodes {
		monitors += node.address(forMonitoring) + ","
	}
	c.env = append(c.env, "HOUSTON_NATS_MONITOR="+monitors, "HOUSTON_ALLOW_UNSYNCED="+strconv.FormatBool(s.unsynced))
	c.initialize(dir)
	c.readCredentials(datadir.Dir(dir))
	return c
}

func (c *cluster) startNodes() {
	if c.natsBinary == "" {
		c.natsBinary = harness.StockServer(c.t)
	}
	for i := range c.servers {
		c.nodes = append(c.nodes, &member{
			t: c.t, name: "nats-" + strconv.Itoa(i), program: c.natsBinary, logs: c.logs, ready: "Server is ready",
			announces: []string{`client connections on (\S+)\n`, `http monitor on (\S+)\n`},
		})
	}
	nowhere, syncs := proxy(c.t, func() string { return "" }), "always"
	if c.unsynced {
		syncs = `"2m"`
	}
	for _, node := range c.nodes {
		var routes []string
		for _, other := range c.nodes {
			if other != node {
				routes = append(routes, strconv.Quote("nats://"+proxy(c.t, func() string { return other.address(forRoutes) }, &node.valve, &other.valve)))
			}
		}
		config := fmt.Sprintf(nodeConfig, node.name, natstest.FreePort(c.t), c.folder("nats"), syncs)
		if routes != nil {
			config += fmt.Sprintf(routesConfig, nowhere, strings.Join(routes, ","))
			node.announces = append(node.announces, `route connections on (\S+)\n`)
		}
		node.args = []string{"-c", harness.WriteConfig(c.t, config)}
		node.start()
	}
}

func (c *cluster) initialize(dir string) {
	command := harness.StartProgram(c.t, c.binary, c.env, "init", "--nats", c.urlsFor(&member{}), "--data", dir, "--partitions", strconv.Itoa(c.partitions), "--wait", "80s")
	if command.Wait() != 0 {
		c.t.Fatalf("init: %s", command.Output())
	}
}

func (c *cluster) readCredentials(dir datadir.Dir) {
	var err error
	if c.operator, err = datadir.Read[directory.Credentials](dir, datadir.Credentials); err != nil {
		c.t.Fatal(err)
	}
}

// startServices gives the members by role. `houston serve` counts as a gateway.
func (c *cluster) startServices() map[string][]*member {
	if c.servers == 0 {
		c.served = datadir.Dir(c.folder("serve"))
		m := &member{t: c.t, name: "serve", program: c.binary, logs: c.logs, env: c.env, ready: "is ready", announces: []string{gatewayReady}}
		m.args = []string{"serve", "--data", string(c.served), "--listen", "127.0.0.1:0"}
		m.start()
		c.readCredentials(c.served)
		return map[string][]*member{"gateway": {m}}
	}
	roles := map[string][]*member{"nats": c.nodes}
	for i := range c.copies {
		name := strconv.Itoa(i)
		roles["gateway"] = append(roles["gateway"], c.add("gateway", name, nil))
		roles["runner"] = append(roles["runner"], c.add("runner", name, nil, "--drain-timeout", "3s"))
		if i < 2 {
			roles["webhooker"] = append(roles["webhooker"], c.add("webhooker", name, nil))
		}
	}
	return roles
}

// natsURL is for the test's own use.
func (c *cluster) natsURL() string {
	if c.servers > 0 {
		return c.urlsFor(&member{})
	}
	serving, err := datadir.Read[datadir.Serving](c.served, datadir.Addresses)
	if err != nil {
		c.t.Fatal(err)
	}
	return serving.NATSURL
}

// logFolder is kept only if the test fails.
func logFolder(t testing.TB) string {
	folder, err := os.MkdirTemp(filepath.Join(harness.Root, "bin"), "chaos-") //nolint:usetesting // It must outlive the test.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("what each process printed is in %s", folder)
		} else if err := os.Remove(folder); err != nil {
			t.Error(err)
		}
	})
	return folder
}

// urlsFor gives a service its own way to each node.
func (c *cluster) urlsFor(service *member) string {
	var urls []string
	for _, node := range c.nodes {
		urls = append(urls, "nats://"+proxy(c.t, func() string {
			if only := service.only.Load(); only != nil && only != node {
				return ""
			}
			return node.address(forClients)
		}, &service.valve))
	}
	return strings.Join(urls, ",")
}

// add starts a gateway, runner or webhooker. It first connects to the given node, or to any if nil.
func (c *cluster) add(role, name string, node *member, flags ...string) *member {
	m := &member{t: c.t, name: role + "-" + name, program: c.binary, logs: c.logs, env: c.env, ready: "is ready"}
	m.args = append([]string{role, "--nats", c.urlsFor(m)}, flags...)
	if role != "webhooker" {
		m.args = append(m.args, "--data", c.folder(role))
	}
	if role == "gateway" {
		m.args, m.announces = append(m.args, "--listen", "127.0.0.1:0"), []string{gatewayReady}
	}
	m.only.Store(node)
	m.start()
	m.only.Store(nil)
	return m
}

// client is the operator at a gateway, in an organization.
func (c *cluster) client(gateway *member, org string) *harness.Client {
	return &harness.Client{T: c.t, URL: "http://" + gateway.address(forClients), Key: c.operator.APIKey, AccountToken: c.operator.AccountToken, Org: org}
}

// createOrg makes an organization whose agents' logs are in a partition.
func (c *cluster) createOrg(gateway *member, partition int, taken ...string) string {
	for n := 1; ; n++ {
		if id := fmt.Sprintf("%016x", n); int(crc32.ChecksumIEEE([]byte(id)))%c.partitions == partition && !slices.Contains(taken, id) {
			return harness.Command[struct{ ID string }](c.client(gateway, ""), "org", "create", "--name", "team "+id, "--id", id).ID
		}
	}
}

// leaders names the node that says it leads each partition, or nil while none or two do.
func (c *cluster) leaders() (leaders [partitions]*member) {
	var mu sync.Mutex
	var claims [partitions]int
	var asking sync.WaitGroup
	for _, node := range c.nodes {
		asking.Go(func() {
			for _, partition := range node.leads() {
				mu.Lock()
				if claims[partition]++; claims[partition] == 1 {
					leaders[partition] = node
				} else {
					leaders[partition] = nil
				}
				mu.Unlock()
			}
		})
	}
	asking.Wait()
	return leaders
}

func (m *member) leads() (led []int) {
	response, err := monitor.Get("http://" + m.address(forMonitoring) + "/jsz?streams=true")
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var report struct {
		Accounts []struct {
			Streams []struct {
				Name    string
				Cluster struct{ Leader string }
			} `json:"stream_detail"`
		} `json:"account_details"`
	}
	_ = json.NewDecoder(response.Body).Decode(&report) // Then the node claims nothing.
	for _, account := range report.Accounts {
		for _, stream := range account.Streams {
			var partition int
			if _, err := fmt.Sscanf(stream.Name, "HOUSTON_LOG_%d", &partition); err == nil && stream.Cluster.Leader == m.name {
				led = append(led, partition)
			}
		}
	}
	return led
}
