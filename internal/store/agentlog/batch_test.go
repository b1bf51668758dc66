package agentlog_test

import (
	"errors"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestABatchUnderOneGuardIsStoredOnceAndWhole(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, faults := logtest.Meddled(t, cluster)
		inbox, stored := log.Agent(logtest.NewAgent()), 0
		numbers := map[uint64]uint64{}
		batch := func(head uint64) []*eventsv1.Event {
			plan := events.NewPlan(events.Inbox{State: events.State{Number: numbers[head]}}, nil, 0)
			for range 3 {
				_ = plan.Enqueue(events.Enqueue{MissionID: ids.New(ids.Long), Queued: &eventsv1.Queued{}}, events.AtBack, nil)
			}
			return plan.Events
		}
		var head uint64
		for name, spoil := range map[string]func(){
			"nothing":         func() {},
			"a lost answer":   func() { faults.LoseAck.Store(true) },
			"a false refusal": func() { faults.RefuseWith.Store(10071) },
		} {
			spoil()
			written := batch(head)
			first, err := inbox.Append(t.Context(), head, written)
			records := logtest.Stored(t, log, inbox.Agent)
			if stored += len(written); err != nil || faults.Pending() || len(records) != stored {
				t.Fatalf("after %s: %v, and the log has %d events", name, err, len(records))
			}
			for i, record := range records[stored-len(written):] {
				if numbers[record.Position] = record.Event.GetNumber(); record.Position != first+uint64(i) || record.Event.GetOperationId() != written[i].GetOperationId() {
					t.Errorf("after %s: event %d of the batch at %d is %v", name, i, first, record)
				}
			}
			// Neither the old head nor a position within the batch is the head now.
			for _, stale := range []uint64{head, first} {
				if _, err := inbox.Append(t.Context(), stale, batch(stale)); !errors.Is(err, stream.ErrConflict) {
					t.Errorf("after %s: on head %d, got %v", name, stale, err)
				}
			}
			head = records[stored-1].Position
		}
	})
}
