package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// counter's missions each add one to a file, so its value shows a lost or repeated turn, or a lost file.
type counter struct {
	agent, scope string
	missions     int
}

// newCounters alternates between the two kinds of scope whose files outlast their missions.
func newCounters(c *harness.Client, count int) []*counter {
	counters := make([]*counter, count)
	for i := range counters {
		if i%2 == 0 {
			counters[i] = &counter{agent: c.CreateAgent("Counter", "--program", "sh", "--workspace", "shared")}
		} else {
			counters[i] = &counter{agent: c.CreateAgent("Counter", "--program", "sh"), scope: "tally"}
		}
	}
	return counters
}

// add starts a mission once the last has ended. It reads none, since each may expire unread.
func (n *counter) add(c *harness.Client, webhook string, padding int) {
	input := "echo $(($(cat count || echo 0) + 1)) >count; tail -n 1 <<END\nPRIVATE" + strings.Repeat("x", padding) + "\nEND"
	request := harness.JSON(api.StartRequest{Input: input, Scope: n.scope, Webhook: &api.Webhook{URL: webhook}})
	var got harness.Response
	harness.Eventually(c.T, "the agent is idle", func() bool {
		got = c.Do(http.MethodPost, harness.Missions(n.agent), request)
		return got.Status != http.StatusConflict
	})
	if n.missions++; got.Status != http.StatusAccepted {
		c.T.Errorf("got %d %s", got.Status, got.Body)
	}
}

func (n *counter) verify(c *harness.Client) {
	c.T.Helper()
	harness.Eventually(c.T, "the agent is idle", func() bool { return len(missionList(c, n.agent, "?status=running").Missions) == 0 })
	path := "count"
	if n.scope != "" {
		path += "?scope=" + n.scope
	}
	if got := (workspaceOf{c, n.agent}).file(http.MethodGet, path, ""); got.Body != fmt.Sprintln(n.missions) {
		c.T.Errorf("after %d missions the count is %d %q", n.missions, got.Status, got.Body)
	}
}

func webhookSink(t testing.TB) string {
	sink := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(sink.Close)
	return sink.URL
}

func TestRetentionFreesAllButTheAgents_Long(t *testing.T) {
	t.Parallel()
	d, sink := harness.Deploy(t, 1, workspaceScripts+webhookAllow+"retention: 1s\n"), webhookSink(t)
	d.Runner()
	d.Webhooker()
	gateways, offline, stored := []*harness.Server{d.Gateway(), d.Gateway()}, d.Gateway(), openStorage(t, d.NATS.URLs())
	harness.Command[struct{}](offline.Client, "org", "set-limit", "--org", offline.PersonalOrg, "--messages", "100000", "--per", "month")
	counters := newCounters(offline.Client, 2)
	counters[0].add(offline.Client, sink, 0)
	running := offline.Start(offline.CreateAgent("Slow", "--program", "sh"), "echo begun; sleep 300")
	offline.Events(running, 0).Until(api.FrameText)
	offline.Stop()
	before, _ := stored.size()

	// Missions go on while the earlier ones expire.
	var load sync.WaitGroup
	for i, n := range counters {
		load.Go(func() {
			for began := time.Now(); n.missions < 15 || time.Since(began) < 2500*time.Millisecond; {
				n.add(gateways[i].Client, sink, 0)
				missionList(gateways[1-i].Client, n.agent, "")
			}
		})
	}
	load.Wait()
	stored.awaitOnly("PRIVATE")
	stored.awaitOnly(sink)
	stored.awaitErasers()
	// An agent keeps its manifest, its file, and the erasures that came after its last mission.
	if after, _ := stored.size(); after > before+uint64(len(counters))*eraseLeftovers {
		t.Errorf("%d messages became %d: %v", before, after, stored.holding(""))
	}

	offline.Restart()
	for _, gateway := range append(gateways, offline) {
		requireListed(gateway.Client, running.AgentSlug, running)
		for _, n := range counters {
			requireListed(gateway.Client, n.agent)
		}
	}
	for _, n := range counters {
		n.add(offline.Client, sink, 0)
		n.verify(offline.Client)
	}
	if text := harness.Fold(t, []api.Frame{offline.Events(running, 0).Until(api.FrameText)}); !strings.HasPrefix(text, "begun") {
		t.Errorf("the running turn shows %q", text)
	}
}

// eraseLeftovers is two chunks, and an erasure for each pass of two gateways within one retention.
const eraseLeftovers = 2 + 2*10 + 4

// BenchmarkRetention logs the size of the data folder under a steady load. NATS compacts its files
// every two minutes, so give it -benchtime 8m.
func BenchmarkRetention(b *testing.B) {
	server, sink := harness.Serve(b, workspaceScripts+webhookAllow+"retention: 30s\n"), webhookSink(b)
	counters, stored := newCounters(server.Client, 4), openStorage(b, server.NATSURL())
	var missions, peak int64
	began, pace, sample := time.Now(), time.NewTicker(time.Second/10), time.NewTicker(30*time.Second)
	defer pace.Stop()
	defer sample.Stop()
	for b.Loop() {
		select {
		case <-pace.C:
			missions++
			counters[missions%4].add(server.Client, sink, 8<<10)
		case <-sample.C:
			messages, size := stored.size()
			disk := folderSize(server.Dir)
			peak = max(peak, disk)
			fmt.Printf("%4.0f s %6d missions %6d messages %6.1f MB in streams %6.1f MB on disk\n", time.Since(began).Seconds(), missions, messages, float64(size)/1e6, float64(disk)/1e6)
		}
	}
	for _, n := range counters {
		n.verify(server.Client)
	}
	b.ReportMetric(float64(peak)/1e6, "peak-MB")
}

// folderSize skips the files that vanish as it looks.
func folderSize(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
