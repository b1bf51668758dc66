package follow_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
	"github.com/houston/houston/services/gateway/internal/throttle"
)

func TestAnEndingWakesEveryoneWhoWaits(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	earlier, turn := agent.Run("earlier"), agent.Begin(rig.Input("go"))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	row := rig.Must(r.Reader().FreshRow(ctx, agent.Agent, turn.ID))
	ending := func(row index.Mission) uint64 { return row.Last().End }

	// One too many is refused, which shows that the others have begun to wait.
	const waiters = 3
	limits, answers := throttle.New(config.Limits{RequestsPerSecond: 100, OpenStreams: waiters}), make(chan error, waiters+1)
	for range cap(answers) {
		go func() {
			answers <- limits.Serve(ctx, r.Owner.UserID, func(ctx context.Context) error {
				record, err := r.Streams.Await(ctx, r.Owner, agent.Agent, row, ending)
				if got := record.Event.GetEnded().GetResult(); err == nil && got != "done" {
					return fmt.Errorf("woken with %v", record.Event)
				}
				return err
			})
		}()
	}
	rig.Refused(t, "a wait over the limit of streams", <-answers, http.StatusTooManyRequests)
	// This reaches the index too, and is not the ending.
	rig.Check(r.Missions.Delete(ctx, r.Owner, agent.ID, earlier))
	turn.Complete("done")
	for range waiters {
		if err := <-answers; err != nil {
			t.Error(err)
		}
	}

	// The row is from before the ending, as for a request that came a moment too late to be woken.
	if record, err := r.Streams.Await(ctx, r.Owner, agent.Agent, row, ending); record.Event.GetEnded() == nil || err != nil {
		t.Errorf("a late waiter got %v, %v", record.Event, err)
	}
}
