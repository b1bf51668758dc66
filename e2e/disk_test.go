package e2e

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// smallDisk is a tmpfs in a mount namespace that ends with the test.
type smallDisk struct {
	t    *testing.T
	path string
}

func newSmallDisk(t *testing.T) smallDisk {
	t.Helper()
	dir := t.TempDir()
	mount := []string{"--user", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && exec "$@"`, dir}
	if output, err := exec.Command("unshare", append(mount, "true")...).CombinedOutput(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("a full disk needs Linux and the right to make a mount namespace: %v %s", err, output)
	}
	holder := harness.StartProgram(t, "unshare", nil, append(mount, "sleep", "600")...)
	holder.Await("mounted")
	return smallDisk{t, fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)}
}

// fill takes every free byte, as another program might.
func (d smallDisk) fill() (free func()) {
	d.t.Helper()
	ballast, err := os.Create(filepath.Join(d.path, "ballast"))
	if err != nil {
		d.t.Fatal(err)
	}
	defer ballast.Close()
	for chunk := make([]byte, 64<<10); err == nil; {
		_, err = ballast.Write(chunk)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatalf("filling the disk: %v", err)
	}
	return func() { _ = os.Remove(ballast.Name()) }
}

// largeInput needs new blocks of the disk wherever it is written.
var largeInput = strings.Repeat("large ", 20_000)

// runUntilRefused runs missions until a start is refused. It returns those that ended meanwhile,
// and those that were acknowledged but may have no room to end. A NATS cluster's leader steps down
// at its limit, so there the last write can be left in doubt.
func runUntilRefused(c *harness.Client, echo string, agents []string, mayDoubt bool) (ended, open []api.Mission) {
	c.T.Helper()
	ended = append(ended, c.Finish(c.Start(echo, largeInput)))
	for _, agent := range agents {
		response := c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(api.StartRequest{Input: strings.Repeat(largeInput, 4)}))
		if response.Status != http.StatusAccepted {
			if !mayDoubt || response.Status != http.StatusBadGateway {
				harness.Decode[api.Error](response, http.StatusServiceUnavailable)
			}
			return ended, open
		}
		open = append(open, harness.Decode[api.Mission](response, http.StatusAccepted))
	}
	c.T.Fatal("the store never filled")
	return nil, nil
}

func requireEchoed(c *harness.Client, missions []api.Mission) {
	c.T.Helper()
	for _, mission := range missions {
		if got := awaitEnd(c, mission); got.Result != strings.Repeat(largeInput, 4) {
			c.T.Errorf("an acknowledged mission is %s with %d bytes: %s", got.Status, len(got.Result), got.Error)
		}
	}
}

func echoAgents(c *harness.Client, count int) (agents []string) {
	c.T.Helper()
	for i := range count {
		agents = append(agents, c.CreateAgent(fmt.Sprint("echo ", i), "--program", "echo"))
	}
	return agents
}

func serveOnSmallDisk(t *testing.T, disk smallDisk) (*harness.Process, *harness.Client) {
	d := stockDeployment{t: t, dir: filepath.Join(disk.path, "data")}
	server := harness.Start(t, nil, "serve", "--data", d.dir, "--listen", "127.0.0.1:0")
	server.Await("is ready")
	return server, d.operator(server)
}

func TestServeStopsShortOfAFullDisk(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	// With 4 MiB free at the start, NATS alone would never store more than 3.
	ballast := filepath.Join(disk.path, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 12<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	server, c := serveOnSmallDisk(t, disk)
	ended, open := runUntilRefused(c, c.Echo(), echoAgents(c, 6), false)
	server.Await("disk is almost full")
	if got := c.Get(ended[0]); got.Result != largeInput {
		t.Errorf("a read on the full disk gave %d bytes", len(got.Result))
	}
	if err := os.Remove(ballast); err != nil {
		t.Fatal(err)
	}
	requireHealed(c, c.Echo(), ended)
	requireEchoed(c, open)
	for range 6 {
		c.Finish(c.Start(ended[0].AgentSlug, largeInput))
	}
	if strings.Contains(server.Output(), "no space left") {
		t.Error("a write reached the end of the disk")
	}
}

func TestServeHealsAfterTheDiskFillsAtOnce(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	server, c := serveOnSmallDisk(t, disk)
	echo := c.Echo()
	earlier := []api.Mission{c.Finish(c.Start(echo, largeInput))}
	// The server may notice the disk before it writes; go on until a write has truly failed.
	for round := 0; !strings.Contains(server.Output(), "critical write error"); round++ {
		if round == 8 {
			t.Fatal("no write reached the full disk")
		}
		free := disk.fill()
		requireRefusal(c, echo, largeInput[:8<<10])
		free()
		earlier = append(earlier, requireHealed(c, echo, earlier))
	}
	server.Await("reopened")

	// What was written after the failed write must also be there for the next process.
	server.Kill()
	_, c = serveOnSmallDisk(t, disk)
	requireHealed(c, echo, earlier)
}

func TestGatewayHealsAfterItsIndexHadNoRoom(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	d := newStockDeployment(t, "HOUSTON_NATS="+startStockNATS(t, 1, t.TempDir(), stockJetStream).urls(""))
	d.init()
	d.runner()
	cramped, roomy := d.operator(d.gateway(filepath.Join(disk.path, "data"))), d.operator(d.gateway(t.TempDir()))
	echo := roomy.Echo()
	free := disk.fill()
	// The index fails once it has used up the free pages within its file.
	var ended []api.Mission
	for status := http.StatusOK; status != http.StatusServiceUnavailable; {
		ended = append(ended, roomy.Finish(roomy.Start(echo, "x")))
		status = cramped.Do(http.MethodGet, harness.Path(ended[len(ended)-1]), "").Status
		if len(ended) == 500 || (status != http.StatusOK && status != http.StatusServiceUnavailable) {
			t.Fatalf("mission %d gave %d", len(ended), status)
		}
	}
	free()
	requireHealed(cramped, echo, ended)
}

func TestOutsideNATSAtItsStorageLimit(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint("nodes=", nodes), func(t *testing.T) {
			t.Parallel()
			cluster := startStockNATS(t, nodes, t.TempDir(), "jetstream {store_dir: $STORE, max_file_store: 2MB}")
			d := newStockDeployment(t, "HOUSTON_NATS="+cluster.urls(""))
			d.init()
			d.runner()
			c := d.operator(d.gateway(t.TempDir()))
			echo := c.Echo()
			ended, open := runUntilRefused(c, echo, echoAgents(c, 6), nodes > 1)
			for _, node := range cluster {
				node.reconfigure("2MB", "1GB")
			}
			requireHealed(c, echo, ended)
			requireEchoed(c, open)
		})
	}
}

func TestOutsideNATSOnAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	cluster := startStockNATS(t, 1, disk.path, "jetstream {store_dir: $STORE, sync_interval: always}")
	d := newStockDeployment(t, "HOUSTON_NATS="+cluster.urls(""))
	d.init()
	d.runner()
	c := d.operator(d.gateway(t.TempDir()))
	echo := c.Echo()
	ended := c.Finish(c.Start(echo, largeInput))
	free := disk.fill()
	requireRefusal(c, echo, largeInput)
	free()
	// A stock server keeps the stream closed until it is restarted. houston's processes carry on.
	port := cluster[0].Addr().(*net.TCPAddr).Port
	cluster[0].stop()
	cluster[0].start(port)
	requireHealed(c, echo, []api.Mission{ended})
}
