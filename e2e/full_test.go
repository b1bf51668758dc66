package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

// fullScene is a deployment that has taken work until it refused, with two turns still running.
type fullScene struct {
	*harness.Client
	echo, gate        string
	ended             []api.Mission
	finishes, cancels api.Mission
}

const gatedProgram = `programs: {gated: {command: [sh, -c, 'read gate; echo begun; until [ -e "$gate" ]; do sleep 0.05; done; echo finished']}}`

func fillUp(t *testing.T, c *harness.Client, ops *opsPort) *fullScene {
	s := &fullScene{Client: c, echo: c.Echo(), gate: filepath.Join(t.TempDir(), "gate")}
	s.finishes = c.Start(c.CreateAgent("finishes", "--program", "gated"), s.gate+"\n")
	s.cancels = c.Start(c.CreateAgent("cancels", "--program", "gated"), s.gate+".never\n")
	c.Events(s.finishes, 0).Until(api.FrameText)
	c.Events(s.cancels, 0).Until(api.FrameText)
	first := c.Finish(c.Start(s.echo, largeInput))
	s.ended = []api.Mission{first}

	// Files fill it fastest, and small ones take what the large ones leave.
	file := 0
	harness.Eventually(t, "the storage is full", func() bool {
		for _, size := range []int{512 << 10, 48 << 10} {
			if response := s.upload(file, size); response.Status == http.StatusOK {
				file++
			} else {
				s.requireFull("an upload", response)
			}
		}
		return strings.Contains(ops.get("/metrics").Body, "\nhouston_storage_room_bytes 0\n")
	})
	s.requireFull("a start", c.Do(http.MethodPost, harness.Missions(s.echo), harness.JSON(api.StartRequest{Input: largeInput})))
	s.requireFull("a message", c.Do(http.MethodPost, harness.Path(first)+"/messages", harness.JSON(api.MessageRequest{Input: largeInput})))
	s.requireFull("an attachment", c.Do(http.MethodPost, "/v1/agents/"+s.echo+"/uploads", largeInput))
	if result := c.CLI("agent", "create", "--name", "more", "--program", "echo", "--instructions", largeInput[:30<<10]); !strings.Contains(result.Stderr, "storage is almost full") {
		t.Errorf("a new agent got %+v", result)
	}
	return s
}

func (s *fullScene) file(method string, number int, content string) harness.Response {
	return s.Do(method, fmt.Sprintf("/v1/agents/%s/files/%d", s.echo, number), content, "Authorization", "Bearer "+s.AccountToken)
}

func (s *fullScene) upload(number, size int) harness.Response {
	return s.file(http.MethodPut, number, fmt.Sprint(number, strings.Repeat(".", size)))
}

func (s *fullScene) requireFull(what string, response harness.Response) {
	s.T.Helper()
	if refused := harness.Decode[api.Error](response, http.StatusServiceUnavailable); refused.Code != api.CodeStorageFull {
		s.T.Errorf("%s got %s", what, response.Body)
	}
}

// requireAWayOut does all that must work on full storage, which then has room again.
func (s *fullScene) requireAWayOut() {
	s.T.Helper()
	if err := os.WriteFile(s.gate, nil, 0o600); err != nil {
		s.T.Fatal(err)
	}
	if got := s.Finish(s.finishes); !strings.Contains(got.Result, "finished") {
		s.T.Errorf("a running turn gave %s", harness.JSON(got))
	}
	if got := s.Cancel(s.cancels); got.Status != api.Canceled {
		s.T.Errorf("a cancel gave %s", harness.JSON(got))
	}
	if response := deleteMission(s.Client, s.ended[0]); response.Status != http.StatusNoContent {
		s.T.Errorf("a delete gave %d %s", response.Status, response.Body)
	}
	if response := s.file(http.MethodDelete, 0, ""); response.Status != http.StatusNoContent {
		s.T.Errorf("a file's delete gave %d %s", response.Status, response.Body)
	}
	if result := s.CLI("agent", "remove", "--agent", s.echo); result.Code != 0 {
		s.T.Errorf("a removal gave %+v", result)
	}
	harness.Eventually(s.T, "what was deleted makes room", func() bool {
		return s.Do(http.MethodPost, harness.Missions(s.finishes.AgentSlug), harness.JSON(api.StartRequest{Input: s.gate + "\n" + largeInput})).Status == http.StatusAccepted
	})
}

func TestServeStopsShortOfAFullDisk(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	server, c := serveOnSmallDisk(t, disk, "HOUSTON_CONFIG="+harness.WriteConfig(t, gatedProgram), opsOnAnyPort)
	scene := fillUp(t, c, opsOf(t, server))
	server.Await("storage is almost full")
	if status := harness.Run(t, nil, "", "status", "--data", filepath.Join(disk.path, "data")); !strings.Contains(status.Stdout, "THE STORAGE IS FULL") {
		t.Errorf("got %+v", status)
	}
	scene.requireAWayOut()
	if strings.Contains(server.Output(), "no space left") {
		t.Error("a write reached the end of the disk")
	}
}

func TestServeDeletesOnADiskThatAnotherProgramHasAlmostFilled(t *testing.T) {
	t.Parallel()
	disk := newSmallDisk(t)
	server, c := serveOnSmallDisk(t, disk, "HOUSTON_CONFIG="+harness.WriteConfig(t, gatedProgram), opsOnAnyPort)
	echo, gate := c.Echo(), filepath.Join(t.TempDir(), "gate")
	doomed, kept := c.Finish(c.Start(echo, "first-doomed")), c.Finish(c.Start(echo, largeInput))
	running := c.Start(c.CreateAgent("gated", "--program", "gated"), gate+"\n")
	waits := c.Finish(c.Start(echo, "second-doomed"))
	// These make the agent's block too large for a copy in what the other program leaves.
	for range 3 {
		c.Finish(c.Start(echo, largeInput))
	}
	isErased := func(text string) func() bool {
		return func() bool { return natstest.FilesWith(t, text, filepath.Join(disk.path, "data")) == nil }
	}
	const left = 1<<20 + 512<<10
	disk.awaitServeBallast(true)
	// The server gives up its ballast at any moment of the filling, which must not take that too.
	if err := os.Link(disk.serveBallast(), disk.pin()); err != nil {
		t.Fatal(err)
	}
	disk.leave(left)
	if err := os.Remove(disk.pin()); err != nil {
		t.Fatal(err)
	}
	server.Await("disk is almost full")
	opsOf(t, server).await("houston_storage_room_bytes", 0)
	requireRefusal(c, echo, "x")
	if response := deleteMission(c, doomed); response.Status != http.StatusNoContent {
		t.Errorf("a delete gave %d %s", response.Status, response.Body)
	}
	harness.Eventually(t, "the ballast's room lets the text be erased", isErased("first-doomed"))
	// Until then its copies may hold room, which would come free after the filling.
	opsOf(t, server).await("houston_erasures_pending", 0)

	disk.leave(left)
	if response := deleteMission(c, waits); response.Status != http.StatusNoContent {
		t.Errorf("a delete with no ballast gave %d %s", response.Status, response.Body)
	}
	server.Await("no room for a copy")
	if err := errors.Join(os.RemoveAll(filepath.Join(disk.path, "junk")), os.WriteFile(gate, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "the erasure that waited is done", isErased("second-doomed"))
	disk.awaitServeBallast(true)
	if strings.Contains(server.Output(), "no space left") {
		t.Error("a write reached the end of the disk")
	}
	requireHealed(c, echo, []api.Mission{kept})
	if got := awaitEnd(c, running); !strings.Contains(got.Result, "finished") {
		t.Errorf("a turn that waited for room gave %s", harness.JSON(got))
	}
}

func TestOutsideNATSStopsShortOfItsStorageLimit_Long(t *testing.T) {
	t.Parallel()
	for _, nodes := range []int{1, 3} {
		t.Run(fmt.Sprint("nodes=", nodes), func(t *testing.T) {
			t.Parallel()
			cluster := startStockNATS(t, nodes, t.TempDir(), "jetstream {store_dir: $STORE, max_file_store: 3MB}")
			d := newStockDeployment(t, "HOUSTON_NATS="+cluster.urls(""), "HOUSTON_CONFIG="+harness.WriteConfig(t, gatedProgram), opsOnAnyPort)
			d.init()
			runner := d.runner()
			runner.Await("is ready")
			gateway := d.gateway(t.TempDir())
			c := d.operator(gateway)
			scene := fillUp(t, c, opsOf(t, gateway))
			for _, node := range cluster {
				if stats, err := node.Jsz(nil); err != nil || stats.Store < 3<<19 || stats.Store > 5<<19 {
					t.Errorf("a server with a limit of 3 MiB holds %+v (%v)", stats.JetStreamStats, err)
				}
			}
			if nodes == 1 {
				scene.requireAWayOut()
				return
			}
			if response := deleteMission(c, scene.ended[0]); response.Status != http.StatusNoContent {
				t.Errorf("a delete gave %d %s", response.Status, response.Body)
			}
			// NATS reads its options unlocked in a direct get, which the race detector would see in a reload.
			runner.Kill()
			gateway.Signal(syscall.SIGSTOP)
			stockStream(cluster, "HOUSTON_LOG_0")
			for _, node := range cluster {
				node.reconfigure("3MB", "1GB")
			}
			gateway.Signal(syscall.SIGCONT)
			harness.Eventually(t, "the higher limit is noticed", func() bool { return scene.upload(0, 2<<20).Status < http.StatusMultipleChoices })
		})
	}
}
