package rescue_test

import (
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/rescue"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestADeathBringsBackOnlyTheTurnsThatNobodyHas(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		r, taken := rig.On(t, cluster), make(chan jobs.Job, 10)
		s, worker := r.Log.Partition(0), jobs.Worker{Queue: jobs.Runners, Lease: time.Hour}
		var consuming sync.WaitGroup
		t.Cleanup(consuming.Wait)
		consuming.Go(func() {
			worker.Consume(t.Context(), s, events.ClassSubject(0, events.ClassCommand), func() int { return 10 }, func(job jobs.Job) { taken <- job })
		})
		next := func() jobs.Job {
			select {
			case job := <-taken:
				return job
			case <-time.After(time.Minute):
				t.Fatal("no job came")
				return jobs.Job{}
			}
		}
		begin := func() uint64 { r.NewAgent().Begin(rig.Input("go")); return next().Position }
		slow, waiting, orphan := begin(), begin(), begin()
		defer rig.Must(holder.Listen(r.Log.Conn, events.Agent{}, slow, make(chan *nats.Msg, 10)))()
		defer jobs.ReportWaiting(s, jobs.Runners, nil, func(_ string, position uint64) bool { return position == waiting })()

		rig.Check(rescue.WatchRunners(t.Context(), r.Log, r.Index))
		pulses, dying := rig.Must(r.Log.Conn.SubscribeSync("houston.pulse.*")), cluster.Connect()
		defer holder.Pulse(dying, "dying")()
		rig.Must(pulses.NextMsg(time.Minute))
		dying.Close()
		if job := next(); job.Position != orphan || job.Deliveries != 2 {
			t.Fatalf("delivery %d of position %d came, and the orphan is at %d", job.Deliveries, job.Position, orphan)
		}
		// This pass is over when it returns, and all that it brings comes before a new job.
		rescue.Orphans(t.Context(), r.Log, r.Index)
		if again, later := next().Position, begin(); again != orphan || later <= orphan {
			t.Errorf("then came positions %d and %d", again, later)
		}
	})
}
