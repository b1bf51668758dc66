package stream_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

const wrongHead, guardInFlight, outOfRoom = 10071, 10164, 10023

func TestAnEventIsStoredOnceWhateverItsAnswer(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		reader := cluster.Log()
		log, f := logtest.Meddled(t, cluster)
		for name, strike := range map[string]func(){
			"a lost acknowledgement":                    func() { f.LoseAck.Store(true) },
			"stored, and refused for its guard":         func() { f.RefuseWith.Store(wrongHead) },
			"stored, and refused for a write in flight": func() { f.RefuseWith.Store(guardInFlight) },
			"stored, and refused for want of room":      func() { f.RefuseWith.Store(outOfRoom) },
			"refused under a good guard":                func() { f.SpoilGuard.Store(true) },
		} {
			w := logtest.Claimed(t, log, name)
			command := w.Text("once")
			strike()
			record, err := log.Agent(w.Log.Agent).From(w.State).Try(t.Context(), command)
			if records := logtest.Stored(t, reader, w.Log.Agent); err != nil || len(records) != 3 || records[2].Position != record.Position {
				t.Errorf("%s: told position %d and %v; the log is %v", name, record.Position, err, records)
			}
			if f.Pending() {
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
		log, f := logtest.Meddled(t, cluster)
		f.RefuseWith.Store(code)
		f.ThenVanish.Store(true)
		writes.Go(func() {
			agent := logtest.NewAgent()
			command := logtest.Start("stored")
			if _, err := log.Agent(agent).From(events.State{}).Try(t.Context(), command); !errors.Is(err, stream.ErrOutcomeUnknown) || len(logtest.Stored(t, reader, agent)) != 1 {
				t.Errorf("code %d: got %v", code, err)
			}
		})
	}
	writes.Wait()
}

func TestAHeadThatWasFreedIsAConflict(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		w := logtest.Claimed(t, log, "freed")
		if err := log.Partition(0).Purge(t.Context(), w.Log.Guard(), stream.Everything); err != nil {
			t.Fatal(err)
		}
		command := w.Text("late")
		if _, err := log.Agent(w.Log.Agent).From(w.State).Try(t.Context(), command); !errors.Is(err, stream.ErrConflict) {
			t.Errorf("got %v", err)
		}
	})
}

// A deposed leader may have refused the very write that was erased. A single server's refusal is final.
func TestAConflictBehindAnErasedEventIsCertainOnlyWithoutReplicas(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, agent := cluster.Log(), logtest.NewAgent()
		inbox := logtest.InboxOf(t, log, agent)
		head, erased := inbox.Enqueue(ids.New(ids.Long)), inbox.Enqueue(ids.New(ids.Long))
		inbox.Enqueue(ids.New(ids.Long))
		writeAgain := func() error {
			_, err := log.Agent(agent).Append(t.Context(), head.Position, []*eventsv1.Event{erased.Event})
			return err
		}
		if err := writeAgain(); !errors.Is(err, stream.ErrConflict) {
			t.Errorf("before the erasure, got %v", err)
		}
		if err := log.Partition(agent.Partition).Delete(t.Context(), erased.Position); err != nil {
			t.Fatal(err)
		}
		want := stream.ErrConflict
		if len(cluster.Servers) > 1 {
			want = stream.ErrOutcomeUnknown
		}
		if err := writeAgain(); !errors.Is(err, want) {
			t.Errorf("after it, got %v", err)
		}
	})
}

// That is how a good head looks to a deposed leader, which a single server cannot be.
func TestAHeadBeyondTheEndIsAConflictOnlyWithoutReplicas(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		want := stream.ErrConflict
		if len(cluster.Servers) > 1 {
			want = stream.ErrOutcomeUnknown
		}
		log := cluster.Log()
		var writes sync.WaitGroup
		for _, agent := range []events.Agent{logtest.NewAgent(), logtest.Claimed(t, log, "known").Log.Agent} {
			writes.Go(func() {
				command := logtest.Start("ahead")
				if _, err := log.Agent(agent).From(events.State{Head: 9999}).Try(t.Context(), command); !errors.Is(err, want) {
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
	lost := log.Conn.StatusChanged(nats.RECONNECTING)
	cluster.Stop(0)
	<-lost
	var writes sync.WaitGroup
	for resent, want := range map[bool]error{false: stream.ErrUnavailable, true: stream.ErrOutcomeUnknown} {
		writes.Go(func() {
			write := stream.Write{Subject: "houston.control.x", Guard: "houston.control.>", Resent: resent}
			if _, err := log.Control.Append(t.Context(), write); !errors.Is(err, want) {
				t.Errorf("resent %t: got %v", resent, err)
			}
		})
	}
	writes.Wait()
}
