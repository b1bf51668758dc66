package stream_test

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
)

// Each read of what is stored must survive denials, and still tell what was freed.
func checkReads(t *testing.T, log *store.Log, f *logtest.Faults, denials int32) {
	for name, read := range map[string]func(*logtest.Writer) error{
		"one position": func(w *logtest.Writer) error {
			_, err := log.Agent(w.Log.Agent).At(t.Context(), w.Head)
			return err
		},
		"a range": func(w *logtest.Writer) error {
			for _, err := range log.Agent(w.Log.Agent).In(w.Lane).Read(t.Context(), 0, w.Head) {
				return err
			}
			return stream.ErrNotFound
		},
	} {
		w := logtest.Claimed(t, log, name)
		f.Denials.Store(denials)
		if err := read(w); err != nil || f.Denials.Load() == denials {
			t.Errorf("%s gave %v, or was never denied", name, err)
		}
		if err := log.Partition(0).Purge(t.Context(), w.Log.Guard(), stream.Everything); err != nil {
			t.Fatal(err)
		}
		f.Denials.Store(0)
		if err := read(w); !errors.Is(err, stream.ErrNotFound) {
			t.Errorf("%s that was freed gave %v", name, err)
		}
	}
}

func TestADenialIsNotTakenForAnErasure(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := logtest.Meddled(t, cluster)
		f.MuteReplicas.Store(true)
		checkReads(t, log, f, 1)
		if len(cluster.Servers) > 1 {
			// A replica that lags may be a deposed leader, and be first with every answer.
			cluster.Stop((cluster.Leader("HOUSTON_LOG_0") + 1) % 3)
			checkReads(t, log, f, math.MaxInt32)
		}
	})
}

func TestADenialPassesForNoRestore(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		cluster.Log()
		log, f := logtest.Meddled(t, cluster)
		w := logtest.Claimed(t, log, "denied")
		last, err := log.Partition(0).Last(t.Context(), w.Log.Guard())
		if err != nil {
			t.Fatal(err)
		}
		joined := errors.New("joined")
		for stamp, want := range map[stream.Stamp]error{last.Stamp(): joined, {Position: 9999}: stream.ErrRewritten} {
			f.Denials.Store(1)
			err := log.Partition(0).Follow(t.Context(), stamp, []string{w.Log.Guard()}, nil, func([]stream.Message, uint64) error { return joined })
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
	log, f := logtest.Meddled(t, cluster)
	w := logtest.Claimed(t, log, "cut")
	const info = `{"config":{"num_replicas":3},"state":{"last_seq":%d},"cluster":{"leader":"old","replicas":[{"active":%d},{"active":0}]}}`
	// The second is ahead only so that believing it shows.
	for _, rival := range []string{fmt.Sprintf(info, 1, time.Millisecond), fmt.Sprintf(info, 9999, 5*time.Second)} {
		f.RivalInfo.Store(&rival)
		if end, err := log.Partition(0).SettledEnd(t.Context()); err != nil || end != w.Head || f.RivalInfo.Load() != nil {
			t.Errorf("got %d and %v beside %s", end, err, rival)
		}
	}
}

func TestALeaderThatIsBehindCannotDeny(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		want := stream.ErrNotFound
		if len(cluster.Servers) > 1 {
			want = stream.ErrUnavailable
		}
		if _, err := cluster.Log().Partition(0).At(t.Context(), 9999); !errors.Is(err, want) {
			t.Errorf("got %v", err)
		}
	})
}
