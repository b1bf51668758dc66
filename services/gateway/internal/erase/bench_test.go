package erase

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// BenchmarkErase times a delete or a removal until no file holds its text, and another agent's
// appends meanwhile. The events lie in full blocks, of which most stays. Give it -benchtime 1x.
func BenchmarkErase(b *testing.B) {
	for _, c := range []struct{ replicas, missions, events int }{
		{1, 1, 10}, {1, 1, 10_000}, {1, 5000, 5}, {3, 1, 10}, {3, 1, 1000}, {3, 200, 5},
	} {
		b.Run(fmt.Sprintf("replicas=%d/missions=%d/events=%d", c.replicas, c.missions, c.events), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				cluster := natstest.Start(b, c.replicas)
				log := cluster.Log()
				eraser, doomed, other := newEraser(b, log), newWriter(b, log), newWriter(b, log)
				other.begin()
				var mission string
				for written := 0; written < c.missions*c.events; {
					mission = doomed.begin()
					for range c.events - 3 {
						doomed.say("A-PRIVATE-SENTENCE")
						// Twice as much is kept, and at least a block.
						other.say(strings.Repeat("x", min(max(8<<20/(c.missions*(c.events-3)), 1000), 200<<10)))
					}
					doomed.Must(events.End{Lease: doomed.Lease, Status: eventsv1.Status_STATUS_COMPLETED})
					written += c.events
				}
				if c.missions == 1 {
					check(b, eraser.Mission(b.Context(), doomed.agent, mission, nil))
				} else {
					check(b, eraser.close(b.Context(), doomed.agent))
				}
				erasure, err := log.Partition(0).Last(b.Context(), doomed.agent.Guard())
				check(b, err)

				before, stop := context.WithTimeout(b.Context(), time.Second)
				b.ReportMetric(other.appendWhile(before).median, "ms/append-before")
				stop()
				during, done := context.WithCancel(b.Context())
				var job errgroup.Group
				b.StartTimer()
				job.Go(func() error { defer done(); return eraser.carryOut(b.Context(), erasure, func() {}) })
				appends := other.appendWhile(during)
				b.ReportMetric(appends.median, "ms/append-median")
				b.ReportMetric(appends.longest, "ms/append-longest")
				check(b, job.Wait())
				if left := natstest.FilesWith(b, "A-PRIVATE-SENTENCE", cluster.Dirs()...); left != nil {
					b.Errorf("the text is still in %v", left)
				}
			}
		})
	}
}

// writer plays an agent's gateway and runner.
type writer struct {
	*logtest.Writer
	agent events.Agent
	inbox *logtest.Inbox
}

func newWriter(b *testing.B, log *store.Log) *writer {
	agent := logtest.NewAgent()
	return &writer{agent: agent, inbox: logtest.InboxOf(b, log, agent)}
}

func (w *writer) begin() (mission string) {
	mission = ids.Ordered(time.Now())
	w.Writer = w.inbox.Begin(events.Start{MissionID: mission, Turn: 1, Started: &eventsv1.Started{}}).Claim()
	return mission
}

func (w *writer) say(text string) { w.Must(w.Text(text)) }

type milliseconds struct{ median, longest float64 }

func (w *writer) appendWhile(ctx context.Context) milliseconds {
	var took []float64
	for first := true; first || pace.Pause(ctx, 10*time.Millisecond); first = false {
		began := time.Now()
		w.say("x")
		took = append(took, time.Since(began).Seconds()*1000)
	}
	slices.Sort(took)
	return milliseconds{took[len(took)/2], took[len(took)-1]}
}
