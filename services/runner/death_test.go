package runner

import (
	"context"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/runtimes"
)

// With leases of an hour, only the evidence of a death can move a turn.
func TestATurnDoesNotWaitForADeadRunnersLease(t *testing.T) {
	for name, sole := range map[string]bool{"seen to die": false, "before a restart of the sole runner": true} {
		t.Run(name, func(t *testing.T) {
			natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
				log, claimed, died := cluster.Log(), make(chan struct{}), make(chan string, 1)
				untaken, taken := context.WithCancel(t.Context())
				defer taken()
				if !sole {
					if err := holder.WatchRunners(t.Context(), log.Conn, func(runner string) { died <- runner }); err != nil {
						t.Fatal(err)
					}
				}
				start := func(conn *nats.Conn) {
					launchWith(t, Options{NATS: conn, Sole: sole, lease: time.Hour, Runtimes: map[string]runtimes.Runtime{
						"test": work(func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
							if turn.Info().Attempt == 1 {
								close(claimed)
								<-ctx.Done()
							} else {
								taken()
							}
							return runtimes.Outcome{}, nil
						}),
					}})
				}
				first := cluster.Connect()
				start(first)
				m := begin(t, log, "test")
				<-claimed
				first.Close()
				if !sole {
					<-died
				}
				start(cluster.Connect())
				hasten, err := jobs.Hastener(t.Context(), log.Partition(0), jobs.Runners)
				if err != nil {
					t.Fatal(err)
				}
				// On a busy machine a question to a witness may time out, and the job then goes back for its lease.
				go func() {
					for again := true; again; again = pace.Pause(untaken, time.Second) {
						hasten(m.command.Position)
					}
				}()
				if m.ending(); m.types() != "claimed claimed ended" {
					t.Errorf("got %s", m.types())
				}
			})
		})
	}
}
