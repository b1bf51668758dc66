//go:build chaos

package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
	goclient "github.com/houston/houston/pkg/client"
)

const figurePrograms = `
programs:
  again: {command: [sh, -c, 'echo $$; exec sleep 600'], onCrash: restart}
  gated: {command: [sh, -c, 'gate=$(cat); echo running; until [ -e "$gate" ]; do sleep 0.5; done']}
`

var binaryFlag = flag.String("binary", "", "another build of houston, for the figures of recovery")

func binaryUnderTest() string { return cmp.Or(*binaryFlag, harness.Binary) }

func report(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
}

// BenchmarkTakeover times from kill -9 of a runner to the first output of its turn on another.
func BenchmarkTakeover(b *testing.B) {
	c := newCluster(b, binaryUnderTest(), figurePrograms)
	add := func(name string) *member { return c.add("runner", name, nil) }
	holder, operator := add("0"), c.client(c.add("gateway", "0", nil), "")
	timeTakeovers(b, operator, operator.CreateAgent("again", "--program", "again"), "x", holder, add)
}

// BenchmarkWorkerTakeover does the same for a worker that is in an idempotent step.
func BenchmarkWorkerTakeover(b *testing.B) {
	c := newCluster(b, binaryUnderTest(), figurePrograms)
	c.add("runner", "0", nil)
	gateway := c.add("gateway", "0", nil)
	operator := c.client(gateway, "")
	agent, token := operator.CreateAgent("scribe", "--worker", poolName), workerToken(operator)
	add := func(name string) *member { return c.addWorker(name, []*member{gateway}, "", token) }
	timeTakeovers(b, operator, agent, "job:stall", add("0"), add)
}

// BenchmarkRestart times from when `houston serve` is ready after kill -9 to its turn's next output, at a client
// that was following the turn all along.
func BenchmarkRestart(b *testing.B) {
	server := harness.Serve(b, figurePrograms)
	agent := server.CreateAgent("again", "--program", "again")
	follower := &goclient.Client{URL: server.URL, Token: server.Key, RetryFor: time.Minute}
	var times []time.Duration
	for b.Loop() {
		mission, outputs := server.Start(agent, "x"), make(chan time.Time, 1)
		go func() {
			for frame, err := range follower.Events(b.Context(), agent, mission.ID, 0) {
				if err == nil && frame.Type == api.FrameText {
					outputs <- time.Now()
				}
			}
		}()
		harness.Receive(b, outputs)
		for range 3 {
			server.Kill()
			server.Restart()
			ready := time.Now()
			times = append(times, harness.Receive(b, outputs).Sub(ready))
		}
		server.Cancel(mission)
	}
	report(b, times)
}

func timeTakeovers(b *testing.B, operator *harness.Client, agent, input string, holder *member, add func(name string) *member) {
	var times []time.Duration
	for b.Loop() {
		mission := operator.Start(agent, input)
		stream := operator.Events(mission, 0)
		stream.Until(api.FrameText)
		for range 3 {
			successor := add(strconv.Itoa(len(times) + 1))
			began := time.Now()
			holder.strike(kill)
			stream.Until(api.FrameText)
			holder, times = successor, append(times, time.Since(began))
		}
		operator.Cancel(mission)
	}
	report(b, times)
}

// BenchmarkCancel times a cancel from request to answer, by when the program must have gone.
func BenchmarkCancel(b *testing.B) {
	c := newCluster(b, binaryUnderTest(), figurePrograms)
	c.add("runner", "0", c.nodes[0])
	operator := c.client(c.add("gateway", "0", c.nodes[1]), "")
	agent := operator.CreateAgent("again", "--program", "again")
	var times []time.Duration
	for b.Loop() {
		for range 50 {
			mission := operator.Start(agent, "x")
			stream := operator.Events(mission, 0)
			stream.Until(api.FrameText)
			pid, err := strconv.Atoi(strings.TrimSpace(harness.Fold(b, stream.Frames)))
			began := time.Now()
			operator.Cancel(mission)
			if times = append(times, time.Since(began)); err != nil || syscall.Kill(pid, 0) == nil {
				b.Fatalf("the program %d outlived its cancel (%v)", pid, err)
			}
		}
	}
	report(b, times)
}

// BenchmarkLosingANode times from the loss of a NATS node to the next mission that is accepted
// and completes. The gateway, and a runner with a program that must survive, are on that node.
// Each case has a cluster of its own, and they spend their elections waiting side by side.
func BenchmarkLosingANode(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for b.Loop() {
		var cases []func()
		for _, kind := range []faultKind{kill, pause, cut} {
			cases = append(cases, prepareLoss(b, kind, "leader"))
		}
		// With no election to wait for, the runner has only its lease in which to move.
		cases = append(cases, prepareLoss(b, pause, "follower"), prepareLoss(b, cut, "follower"))
		var running sync.WaitGroup
		for _, lose := range cases {
			running.Go(lose)
		}
		running.Wait()
	}
}

func prepareLoss(b *testing.B, kind faultKind, role string) (lose func()) {
	c := newCluster(b, binaryUnderTest(), figurePrograms)
	var victim *member
	harness.Eventually(b, "the partition has a leader", func() bool { victim = c.leaders()[0]; return victim != nil })
	next := func(node *member) *member { return c.nodes[(slices.Index(c.nodes, node)+1)%len(c.nodes)] }
	if role == "follower" {
		victim = next(victim)
	}
	c.add("runner", "holder", victim)
	gateway := c.add("gateway", "0", victim)
	operator, gate := c.client(gateway, c.createOrg(gateway, 0)), filepath.Join(b.TempDir(), "gate")
	echo, program := operator.CreateAgent("echo", "--program", "echo"), operator.Start(operator.CreateAgent("gated", "--program", "gated"), gate)
	operator.Events(program, 0).Until(api.FrameText)
	c.add("runner", "rival", next(victim))

	return func() {
		name, began := fmt.Sprintf("%s-%s", kind, role), time.Now()
		victim.strike(kind)
		var first harness.Response
		harness.Eventually(b, "writes resume", func() bool {
			first = operator.Do(http.MethodPost, harness.Missions(echo), `{"input":"x"}`, "Idempotency-Key", "first")
			return first.Status == http.StatusAccepted
		})
		accepted := time.Since(began)
		awaitEnd(operator, harness.Decode[api.Mission](first, http.StatusAccepted))
		completed := time.Since(began)

		pace.Pause(b.Context(), 10*time.Second) // Two leases and more, in which the rival could take over.
		if err := os.WriteFile(gate, nil, 0o600); err != nil {
			b.Error(err)
		}
		if ended := awaitEnd(operator, program); ended.Status != api.Completed {
			b.Errorf("%s: the running program is %s: %s", name, ended.Status, ended.Error)
		}
		b.Logf("%-14s accepted after %4.1f s, completed after %4.1f s", name, accepted.Seconds(), completed.Seconds())
	}
}

func awaitEnd(operator *harness.Client, mission api.Mission) api.Mission {
	harness.Eventually(operator.T, "the mission ends", func() bool {
		if response := operator.Do(http.MethodGet, harness.Path(mission), ""); response.Status == http.StatusOK {
			mission = harness.Decode[api.Mission](response, http.StatusOK)
		}
		return mission.Status != api.Running
	})
	return mission
}
