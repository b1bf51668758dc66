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

// serveBallast is the file in which `houston serve` holds room for deletes.
func (d smallDisk) serveBallast() string { return filepath.Join(d.path, "data", "nats", "ballast") }

// pin is a second name for that file. While it lasts, giving up the ballast frees nothing.
func (d smallDisk) pin() string { return filepath.Join(d.path, "pin") }

func (d smallDisk) awaitServeBallast(there bool) {
	d.t.Helper()
	harness.Eventually(d.t, fmt.Sprint("the ballast is there: ", there), func() bool {
		_, err := os.Stat(d.serveBallast())
		return (err == nil) == there
	})
}

// leave takes all but so many bytes, until the folder "junk" is removed.
func (d smallDisk) leave(bytes int64) {
	d.t.Helper()
	var disk syscall.Statfs_t
	junk := filepath.Join(d.path, "junk")
	if err := errors.Join(os.MkdirAll(junk, 0o700), syscall.Statfs(d.path, &disk)); err != nil {
		d.t.Fatal(err)
	}
	file, err := os.CreateTemp(junk, "")
	if err == nil {
		_, err = file.Write(make([]byte, int64(disk.Bavail)*int64(disk.Bsize)-bytes)) //nolint:unconvert // Its type depends on the system.
	}
	if err = errors.Join(err, file.Close()); err != nil {
		d.t.Fatal(err)
	}
}

// fill takes every free byte, as another program might, and what a server's ballast would give back.
func (d smallDisk) fill() (free func()) {
	d.t.Helper()
	_ = os.Link(d.serveBallast(), d.pin()) // Only `houston serve` has one.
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
	return func() { _, _ = os.Remove(ballast.Name()), os.Remove(d.pin()) }
}

// largeInput needs new blocks of the disk wherever it is written.
var largeInput = strings.Repeat("large ", 20_000)

func serveOnSmallDisk(t *testing.T, disk smallDisk, env ...string) (*harness.Process, *harness.Client) {
	d := stockDeployment{t: t, dir: filepath.Join(disk.path, "data")}
	server := harness.Start(t, env, "serve", "--data", d.dir, "--listen", "127.0.0.1:0")
	server.Await("is ready")
	return server, d.operator(server)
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
		disk.awaitServeBallast(true)
		free := disk.fill()
		requireRefusal(c, echo, largeInput[:8<<10])
		if strings.Contains(server.Output(), "critical write error") {
			// The ballast's room is enough to open the streams again, though the disk stays full.
			if err := os.Remove(disk.pin()); err != nil {
				t.Fatal(err)
			}
			server.Await("reopened")
		}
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

func TestOutsideNATSOnAFullDiskLosesNothing_Long(t *testing.T) {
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
