package eventlog_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
)

const wrongHead, guardInFlight, outOfRoom = 10071, 10164, 10023

func TestAnEventIsStoredOnceWhateverItsAnswer(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		reader := cluster.Log()
		log, f := meddled(t, cluster)
		for name, strike := range map[string]func(){
			"a lost acknowledgement":                    func() { f.loseAck.Store(true) },
			"stored, and refused for its guard":         func() { f.refuseWith.Store(wrongHead) },
			"stored, and refused for a write in flight": func() { f.refuseWith.Store(guardInFlight) },
			"stored, and refused for want of room":      func() { f.refuseWith.Store(outOfRoom) },
			"refused under a good guard":                func() { f.spoilGuard.Store(true) },
		} {
			w := claimed(t, log, name)
			event, _ := events.Decide(w.state, w.text("once"))
			strike()
			record, err := log.Append(t.Context(), w.agent, w.state.Head, event)
			if records := stored(t, reader, w.agent); err != nil || len(records) != 3 || records[2].Position != record.Position {
				t.Errorf("%s: told position %d and %v; the log is %v", name, record.Position, err, records)
			}
			if f.pending() {
				t.Fatalf("%s: the fault never struck", name)
			}
		}
	})
}

func TestOneRefusalFromAClusterDoesNotProveThatNothingWasStored(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 3)
	reader := cluster.Log()
	var writes sync.WaitGroup
	for _, code := range []int32{wrongHead, guardInFlight, outOfRoom} {
		log, f := meddled(t, cluster)
		f.refuseWith.Store(code)
		f.thenVanish.Store(true)
		writes.Go(func() {
			agent := newAgent()
			event, _ := events.Decide(events.State{}, start("stored"))
			if _, err := log.Append(t.Context(), agent, 0, event); !errors.Is(err, eventlog.ErrOutcomeUnknown) || len(stored(t, reader, agent)) != 1 {
				t.Errorf("code %d: got %v", code, err)
			}
		})
	}
	writes.Wait()
}

func TestAHeadThatWasFreedIsAConflict(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := claimed(t, cluster.Log(), "freed")
		if err := w.log.Partition(0).Purge(t.Context(), w.agent.Guard(), eventlog.Everything); err != nil {
			t.Fatal(err)
		}
		event, _ := events.Decide(w.state, w.text("late"))
		if _, err := w.log.Append(t.Context(), w.agent, w.state.Head, event); !errors.Is(err, eventlog.ErrConflict) {
			t.Errorf("got %v", err)
		}
	})
}

// That is how a good head looks to a deposed leader, which a single server cannot be.
func TestAHeadBeyondTheEndIsAConflictOnlyWithoutReplicas(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		want := eventlog.ErrConflict
		if len(cluster.Servers) > 1 {
			want = eventlog.ErrOutcomeUnknown
		}
		log := cluster.Log()
		var writes sync.WaitGroup
		for _, agent := range []events.Agent{newAgent(), claimed(t, log, "known").agent} {
			writes.Go(func() {
				event, _ := events.Decide(events.State{}, start("ahead"))
				if _, err := log.Append(t.Context(), agent, 9999, event); !errors.Is(err, want) {
					t.Errorf("got %v", err)
				}
			})
		}
		writes.Wait()
	})
}

func TestWriteSaysWhetherItMayHaveLanded(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	lost := log.Conn().StatusChanged(nats.RECONNECTING)
	cluster.Stop(0)
	<-lost
	var writes sync.WaitGroup
	for resent, want := range map[bool]error{false: eventlog.ErrUnavailable, true: eventlog.ErrOutcomeUnknown} {
		writes.Go(func() {
			write := eventlog.Write{Subject: "houston.control.x", Guard: "houston.control.>", Resent: resent}
			if _, err := log.Control.Append(t.Context(), write); !errors.Is(err, want) {
				t.Errorf("resent %t: got %v", resent, err)
			}
		})
	}
	writes.Wait()
}
