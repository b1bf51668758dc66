package eventlog_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/testkit/natstest"
)

// Each read of what is stored must survive denials, and still tell what was freed.
func checkReads(t *testing.T, log *eventlog.Log, f *faults, denials int32) {
	for name, read := range map[string]func(*writer) error{
		"one position": func(w *writer) error {
			_, err := log.At(t.Context(), w.agent, w.state.Head)
			return err
		},
		"a range": func(w *writer) error {
			for _, err := range log.Read(t.Context(), w.agent, 0, w.state.Head) {
				return err
			}
			return eventlog.ErrNotFound
		},
	} {
		w := claimed(t, log, name)
		f.denials.Store(denials)
		if err := read(w); err != nil || f.denials.Load() == denials {
			t.Errorf("%s gave %v, or was never denied", name, err)
		}
		if err := log.Partition(0).Purge(t.Context(), w.agent.Guard(), eventlog.Everything); err != nil {
			t.Fatal(err)
		}
		f.denials.Store(0)
		if err := read(w); !errors.Is(err, eventlog.ErrNotFound) {
			t.Errorf("%s that was freed gave %v", name, err)
		}
	}
}

func TestADenialIsNotTakenForAnErasure(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := meddled(t, cluster)
		f.muteReplicas.Store(true)
		checkReads(t, log, f, 1)
		if len(cluster.Servers) > 1 {
			// A replica that lags may be a deposed leader, and be first with every answer.
			cluster.Stop((cluster.Leader("HOUSTON_LOG_0") + 1) % 3)
			checkReads(t, log, f, math.MaxInt32)
		}
	})
}

func TestADenialCutsNoBackupShortAndPassesForNoRestore(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := meddled(t, cluster)
		w := claimed(t, log, "denied")
		f.denials.Store(1)
		exported := 0
		for _, err := range log.Export(t.Context(), "HOUSTON_LOG_0", 0, w.state.Head) {
			if exported++; err != nil {
				t.Fatal(err)
			}
		}
		if exported != 2 || f.denials.Load() == 1 {
			t.Errorf("exported %d messages, or was never denied", exported)
		}

		last, err := log.Partition(0).Last(t.Context(), w.agent.Guard())
		if err != nil {
			t.Fatal(err)
		}
		joined := errors.New("joined")
		for stamp, want := range map[eventlog.Stamp]error{last.Stamp(): joined, {Position: 9999}: eventlog.ErrRewritten} {
			f.denials.Store(1)
			err := log.Partition(0).Follow(t.Context(), stamp, []string{w.agent.Guard()}, func([]eventlog.Message, uint64) error { return joined })
			if !errors.Is(err, want) {
				t.Errorf("following from %v gave %v", stamp, err)
			}
		}
	})
}

func TestASettledEndIsThatOfTheFurthestLeaderWithAQuorum(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 3)
	cluster.Log()
	log, f := meddled(t, cluster)
	w := claimed(t, log, "cut")
	const info = `{"config":{"num_replicas":3},"state":{"last_seq":%d},"cluster":{"leader":"old","replicas":[{"active":%d},{"active":0}]}}`
	// The second is ahead only so that believing it shows.
	for _, rival := range []string{fmt.Sprintf(info, 1, time.Millisecond), fmt.Sprintf(info, 9999, 5*time.Second)} {
		f.rivalInfo.Store(&rival)
		if end, err := log.Partition(0).SettledEnd(t.Context()); err != nil || end != w.state.Head || f.rivalInfo.Load() != nil {
			t.Errorf("got %d and %v beside %s", end, err, rival)
		}
	}
}

func TestALeaderThatIsBehindCannotDeny(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		want := eventlog.ErrNotFound
		if len(cluster.Servers) > 1 {
			want = eventlog.ErrUnavailable
		}
		if _, err := cluster.Log().Partition(0).At(t.Context(), 9999); !errors.Is(err, want) {
			t.Errorf("got %v", err)
		}
	})
}
