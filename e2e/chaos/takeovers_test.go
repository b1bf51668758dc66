//go:build chaos

package chaos

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

// BenchmarkFalseTakeovers counts the turns that are taken from runners and workers that never die, and fails on any.
// Under load, each process stalls in turn, and a gateway, a NATS node and other runners and workers are killed.
func BenchmarkFalseTakeovers(b *testing.B) {
	var fromRunners, fromWorkers int
	for b.Loop() {
		taken := countFalseTakeovers(b)
		fromRunners, fromWorkers = fromRunners+taken[0], fromWorkers+taken[1]
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(fromRunners), "from-runners")
	b.ReportMetric(float64(fromWorkers), "from-workers")
	if fromRunners+fromWorkers > 0 {
		b.Errorf("%d turns were taken from live runners, and %d from live workers", fromRunners, fromWorkers)
	}
}

func countFalseTakeovers(b *testing.B) (taken [2]int) {
	const turns, clients, stall = 16, 8, time.Second
	c := newCluster(b, binaryUnderTest(), figurePrograms)
	runners := []*member{c.add("runner", "0", c.nodes[0]), c.add("runner", "1", c.nodes[1])}
	gateways := []*member{c.add("gateway", "0", c.nodes[1]), c.add("gateway", "1", c.nodes[2])}
	operator := c.client(gateways[1], "")
	token := workerToken(operator)
	workers := []*member{c.addWorker("0", gateways, "", token), c.addWorker("1", gateways, "", token)}
	var held []api.Mission
	for _, flags := range [][]string{{"--program", "again"}, {"--worker", poolName}} {
		agent := operator.CreateAgent(flags[1], append(flags, "--concurrency", strconv.Itoa(turns))...)
		for range turns {
			held = append(held, operator.Start(agent, "job:stall"))
			operator.Events(held[len(held)-1], 0).Until(api.FrameText)
		}
	}
	bystanders := []*member{c.add("runner", "bystander", nil), c.addWorker("bystander", gateways, "", token)}

	loaded, unload := context.WithCancel(b.Context())
	var load sync.WaitGroup
	var missions atomic.Int64
	stopLoad := func() { unload(); load.Wait() }
	defer stopLoad()
	for i := range clients {
		echo := operator.CreateAgent("echo-"+strconv.Itoa(i), "--program", "echo")
		load.Go(func() {
			for loaded.Err() == nil {
				if operator.Do(http.MethodPost, harness.Missions(echo), `{"input":"x"}`).Status == http.StatusAccepted {
					missions.Add(1)
				} else {
					pace.Pause(loaded, 20*time.Millisecond)
				}
			}
		})
	}
	deal := func(kind faultKind, victims ...*member) {
		for _, victim := range victims {
			heal := victim.strike(kind)
			pace.Pause(b.Context(), stall)
			heal()
			pace.Pause(b.Context(), stall/2)
		}
	}
	deal(pause, slices.Concat(runners, workers, gateways, c.nodes)...)
	deal(kill, bystanders[0], bystanders[1], gateways[0])
	// A holder is stalled just as a death has all the turns looked at.
	for i, holder := range []*member{runners[0], workers[0]} {
		heal := bystanders[i].strike(kill)
		deal(pause, holder)
		heal()
	}
	deal(kill, c.nodes[0])
	harness.Eventually(b, "the node is healthy again", c.nodes[0].healthy)
	pace.Pause(b.Context(), 8*time.Second) // Two leases, in which a takeover could still come.
	stopLoad()

	for i, mission := range held {
		harness.Eventually(b, "the turn is canceled", func() bool {
			return operator.Do(http.MethodPost, harness.Path(mission)+"/cancel", "").Status < http.StatusInternalServerError
		})
		// Each attempt begins with a text.
		texts := slices.DeleteFunc(operator.Events(mission, 0).Rest(), func(f api.Frame) bool { return f.Type != api.FrameText })
		taken[i/turns] += len(texts) - 1
	}
	if b.Logf("%d other missions ran", missions.Load()); missions.Load() == 0 {
		b.Error("there was no load")
	}
	return taken
}
