package runner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/runtimes"
)

func TestBacklogHoldsUpNoOtherOrganization(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, release, greedy := cluster.Log(), make(chan struct{}), ids.New(ids.Short)
	var backlog []*mission
	for range 8 {
		backlog = append(backlog, beginIn(t, log, greedy, "slow"))
	}
	slow := work(func(ctx context.Context, _ runtimes.Turn) (runtimes.Outcome, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return runtimes.Outcome{Result: "slow"}, nil
	})
	// The first runner, which lacks the program, is handed the whole backlog.
	launchWith(t, Options{NATS: cluster.Connect(), MaxTurns: 2, lease: time.Hour})
	begin(t, log, "echo").ending()
	launchWith(t, Options{NATS: cluster.Connect(), MaxTurns: 4, lease: time.Hour, Runtimes: map[string]runtimes.Runtime{
		"slow": slow, "quick": work(func(context.Context, runtimes.Turn) (runtimes.Outcome, error) {
			return runtimes.Outcome{Result: "quick"}, nil
		}),
	}})
	if ended := begin(t, log, "quick").ending(); ended.GetResult() != "quick" {
		t.Errorf("got %v", ended)
	}
	close(release)
	for _, m := range backlog {
		if ended := m.ending(); ended.GetResult() != "slow" || m.types() != "claimed ended" {
			t.Errorf("got %v after %s", ended, m.types())
		}
	}
}

// BenchmarkBesideABacklog times an organization's short turn, from its command to the reading of its
// ending, while others each have 2,100 turns that never end. Turns begin 100 ms apart.
func BenchmarkBesideABacklog(b *testing.B) {
	for _, c := range []struct{ replicas, runners, slots, greedy int }{{1, 1, 1024, 1}, {1, 1, 1024, 5}, {1, 1, 8, 1}, {3, 3, 256, 1}} {
		b.Run(fmt.Sprintf("replicas=%d,runners=%d,slots=%d,greedy=%d", c.replicas, c.runners, c.slots, c.greedy), func(b *testing.B) {
			cluster := natstest.Start(b, c.replicas)
			log := cluster.Log()
			var running atomic.Int64
			slow := work(func(ctx context.Context, _ runtimes.Turn) (runtimes.Outcome, error) {
				running.Add(1)
				<-ctx.Done()
				return runtimes.Outcome{}, ctx.Err()
			})
			for range c.runners {
				launchWith(b, Options{NATS: cluster.Connect(), MaxTurns: c.slots, Runtimes: map[string]runtimes.Runtime{"slow": slow}})
			}
			for range c.greedy {
				var clients sync.WaitGroup
				org := ids.New(ids.Short)
				for range 30 {
					clients.Go(func() {
						for range 70 {
							beginIn(b, log, org, "slow")
						}
					})
				}
				clients.Wait()
			}
			var delays []time.Duration
			for pace := time.Tick(100 * time.Millisecond); b.Loop(); {
				<-pace
				began := time.Now()
				for m := begin(b, log, "echo"); m.state.Busy(); time.Sleep(time.Millisecond) {
					if err := m.state.CatchUp(b.Context(), nil); err != nil {
						b.Fatal(err)
					}
				}
				delays = append(delays, time.Since(began))
			}
			slices.Sort(delays)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(delays[len(delays)-1].Seconds()*1000, "max-ms")
			b.ReportMetric(float64(running.Load()), "slots-used")
		})
	}
}
