package e2e

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
)

func TestTurnsWithNoJobArePickedUp_Long(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, basicPrograms)
	d.Runner().Stop()
	gateway, log := d.Gateway(), d.NATS.Log()
	echo, hang := gateway.Echo(), gateway.CreateAgent("hang", "--program", "hang")

	// The older job stays pending, so the queue's floor does not show that the newer one is gone.
	held, acknowledged := gateway.Start(hang, "x"), gateway.Start(echo, "acknowledged")
	stealing, stolen := context.WithCancel(t.Context())
	defer stolen()
	thief := jobs.Worker{Queue: jobs.Runners, Lease: 4 * time.Second}
	thief.Consume(stealing, log.Partition(0), events.ClassSubject(0, events.ClassCommand), func() int { return 1 }, func(job jobs.Job) {
		if strings.Contains(job.Subject, echo) {
			job.Answer(jobs.Done)
			stolen()
		}
	})
	d.Runner()
	if got := gateway.Finish(acknowledged); got.Result != "acknowledged" {
		t.Errorf("got %s", harness.JSON(got))
	}
	gateway.Cancel(held)

	js, err := jetstream.New(log.Conn)
	if err == nil {
		_, err = js.ResetConsumerToSequence(t.Context(), "HOUSTON_LOG_0", "runners", 1000)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := gateway.Finish(gateway.Start(echo, "skipped")); got.Result != "skipped" {
		t.Errorf("got %s", harness.JSON(got))
	}
}
