//go:build containers

package containers

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/moby/api/types/container"
	endpoints "github.com/moby/moby/api/types/network"
	moby "github.com/moby/moby/client"
	tc "github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/exec"
	"github.com/testcontainers/testcontainers-go/network"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/houston/houston/pkg/client"
)

// cluster has the shape of the compose file, from the same images and files. Clients reach the
// gateways over one network, and everything reaches NATS over another, which tests cut.
type cluster struct {
	t                       *testing.T
	docker                  *tc.DockerClient
	front, back             *tc.DockerNetwork
	nats, gateways, runners []node
	proxy                   node
	credentials             operator
}

type node struct {
	*tc.DockerContainer
	name string
}

func startCluster(t *testing.T, config string) *cluster {
	ctx := t.Context()
	c := &cluster{t: t, docker: must(tc.NewDockerClientWithOpts(ctx))(t), front: must(network.New(ctx))(t), back: must(network.New(ctx, network.WithInternal()))(t)}
	tc.CleanupNetwork(t, c.front)
	tc.CleanupNetwork(t, c.back)
	volumes := []string{runID + "-nats-secrets", runID + "-secret-key"}
	t.Cleanup(func() { must(run(nil, "docker", "volume", "rm", volumes[0], volumes[1]))(t) })
	secrets := tc.WithMounts(tc.VolumeMount(volumes[0], "/secrets/nats"), tc.VolumeMount(volumes[1], "/secrets/key"))
	c.run("secrets", natsImage, secrets, tc.WithEntrypoint("sh", "/usr/local/bin/make-secrets"), tc.WithWaitStrategy(wait.ForExit()))
	for _, name := range []string{"nats-1", "nats-2", "nats-3"} {
		c.nats = append(c.nats, c.run(name, natsImage, secrets, tc.WithEnv(map[string]string{"NATS_NAME": name}), deployFile("nats/nats.conf", "/etc/nats/nats.conf")))
	}

	service := func(name, image, command string, more ...tc.ContainerCustomizer) node {
		return c.run(name, image, append(more, secrets, tc.WithCmd(command),
			tc.WithFiles(tc.ContainerFile{Reader: strings.NewReader(config), ContainerFilePath: "/etc/houston.yaml", FileMode: 0o644}),
			tc.WithEnv(map[string]string{"HOUSTON_NATS_FILE": "/secrets/nats/urls", "HOUSTON_SECRET_KEY_FILE": "/secrets/key/key", "HOUSTON_CONFIG": "/etc/houston.yaml"}))...)
	}
	prepared := service("init", houstonImage, "init", tc.WithEnv(map[string]string{"HOUSTON_NATS_MONITOR": "nats-1:8222,nats-2:8222,nats-3:8222"}))
	for i := range 2 {
		c.runners = append(c.runners, service(fmt.Sprint("runner-", i), runnerImage, "runner"))
		c.gateways = append(c.gateways, service(fmt.Sprint("gateway-", i), houstonImage, "gateway", network.WithNetwork([]string{"gateway"}, c.front), tc.WithExposedPorts("8080/tcp")))
	}
	webhooker := service("webhooker", houstonImage, "webhooker")
	for _, n := range append([]node{webhooker, c.gateways[0], c.gateways[1]}, c.runners...) {
		eventually(t, n.name+" is ready", func() bool { return strings.Contains(c.logs(n), "is ready") })
	}
	file := must(prepared.CopyFileFromContainer(ctx, "/data/credentials.json"))(t)
	defer file.Close()
	c.credentials = decode[operator](t, string(must(io.ReadAll(file))(t)))
	c.proxy = c.run("proxy", cmp.Or(os.Getenv("HAPROXY_IMAGE"), "haproxy:lts-alpine"), network.WithNetwork(nil, c.front), tc.WithExposedPorts("8080/tcp"),
		tc.WithEntrypoint("haproxy", "-db", "-f", "/etc/haproxy.cfg"), deployFile("haproxy.cfg", "/etc/haproxy.cfg"),
		tc.WithWaitStrategy(wait.ForHTTP("/readyz").WithPort("8080/tcp")))
	return c
}

func deployFile(name, path string) tc.ContainerCustomizer {
	return tc.WithFiles(tc.ContainerFile{HostFilePath: filepath.Join(root, "deploy", name), ContainerFilePath: path, FileMode: 0o644})
}

func (c *cluster) run(name, image string, options ...tc.ContainerCustomizer) node {
	c.t.Helper()
	started, err := tc.Run(c.t.Context(), image, append(options, network.WithNetwork([]string{name}, c.back),
		tc.WithConfigModifier(func(config *container.Config) { config.Hostname = name }))...)
	tc.CleanupContainer(c.t, started, tc.StopTimeout(0))
	n := node{must(started, err)(c.t), name}
	c.t.Cleanup(func() {
		if log := c.logs(n); c.t.Failed() || strings.Contains(log, "DATA RACE") {
			c.t.Errorf("%s printed:\n%s", name, log[max(0, len(log)-4000):])
		}
	})
	return n
}

func (c *cluster) logs(n node) string {
	log := must(n.Logs(context.WithoutCancel(c.t.Context())))(c.t)
	defer log.Close()
	return string(must(io.ReadAll(log))(c.t))
}

func (c *cluster) exec(n node, env []string, command ...string) string {
	c.t.Helper()
	code, reader, err := n.Exec(c.t.Context(), command, exec.Multiplexed(), exec.WithEnv(env))
	output := string(must(io.ReadAll(must(reader, err)(c.t)))(c.t))
	if code != 0 {
		c.t.Fatalf("%s in %s exited with %d: %s", command, n.name, code, output)
	}
	return output
}

// client calls a gateway or the proxy, and tries again as a real one would.
func (c *cluster) client(n node) *client.Client {
	return &client.Client{URL: must(n.PortEndpoint(c.t.Context(), "8080/tcp", "http"))(c.t), Token: c.credentials.APIKey, RetryFor: patience}
}

func (c *cluster) createAgent(program string) string {
	c.t.Helper()
	env := []string{"HOUSTON_ACCOUNT_TOKEN=" + c.credentials.AccountToken}
	return decode[struct{ ID string }](c.t, c.exec(c.gateways[0], env, "houston", "agent", "create", "--name", program, "--program", program, "--json")).ID
}

// cut takes a container off the NATS network. Its connections are not closed: they fall silent.
func (c *cluster) cut(n node) (heal func()) {
	c.t.Helper()
	c.t.Log("cutting off", n.name)
	must(c.docker.NetworkDisconnect(c.t.Context(), c.back.ID, moby.NetworkDisconnectOptions{Container: n.ID}))(c.t)
	return func() {
		c.t.Log("healing", n.name)
		must(c.docker.NetworkConnect(c.t.Context(), c.back.ID, moby.NetworkConnectOptions{
			Container: n.ID, EndpointConfig: &endpoints.EndpointSettings{Aliases: []string{n.name}},
		}))(c.t)
	}
}

// replicas is what a NATS node knows of the agent logs' replicas.
type replicas struct {
	Leader   string
	Replicas []struct{ Current bool }
}

func (c *cluster) replicasSeenBy(n node) replicas {
	type stream struct {
		Name    string
		Cluster replicas
	}
	type account struct {
		Streams []stream `json:"stream_detail"`
	}
	report := decode[struct {
		Accounts []account `json:"account_details"`
	}](c.t, c.exec(n, nil, "wget", "-q", "-O", "-", "http://127.0.0.1:8222/jsz?streams=true"))
	for _, account := range report.Accounts {
		for _, stream := range account.Streams {
			if stream.Name == "HOUSTON_LOG_0" {
				return stream.Cluster
			}
		}
	}
	return replicas{}
}

// leader waits for a node that leads the agent logs, with both of the others up to date.
func (c *cluster) leader() (leader node) {
	c.t.Helper()
	eventually(c.t, "NATS has a leader and two current followers", func() bool {
		for _, leader = range c.nats {
			if seen := c.replicasSeenBy(leader); seen.Leader == leader.name && len(seen.Replicas) == 2 && seen.Replicas[0].Current && seen.Replicas[1].Current {
				return true
			}
		}
		return false
	})
	return leader
}
