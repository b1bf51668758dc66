package eventlog_test

import (
	"errors"
	"math"
	"testing"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/natstest"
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
		// This also silences any replica that has yet to free it.
		f.denials.Store(math.MaxInt32)
		if err := read(w); !errors.Is(err, eventlog.ErrNotFound) {
			t.Errorf("%s that was freed gave %v", name, err)
		}
		f.denials.Store(0)
	}
}

func TestADenialIsNotTakenForAnErasure(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := meddled(t, cluster)
		checkReads(t, log, f, 1)
		if len(cluster.Servers) > 1 {
			// A replica that lags may be a deposed leader, and be first with every answer.
			cluster.Stop((cluster.Leader("HOUSTON_LOG_0") + 1) % 3)
			checkReads(t, log, f, math.MaxInt32)
		}
	})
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
