package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"
)

func TestOnlyASmallAndBusyHeapGetsRoom(t *testing.T) {
	for _, c := range []struct {
		live  uint64
		apart time.Duration
		want  int
	}{{0, 0, 400}, {10 << 20, time.Second, 400}, {30 << 20, time.Second, 200}, {1 << 30, 0, 100}, {10 << 20, time.Minute, 100}} {
		if got := percentFor(c.live, c.apart); got != c.want {
			t.Errorf("%d bytes, collected every %v: GOGC is %d, want %d", c.live, c.apart, got, c.want)
		}
	}
}

func currentPercent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestRoomIsMadeAgainAfterATightSpell(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	defer debug.SetGCPercent(debug.SetGCPercent(usual))
	Own(t.Context())
	Tighten()
	if makeRoom(t.Context(), time.Now()); currentPercent() != tight {
		t.Errorf("GOGC became %d while the heap was tight", currentPercent())
	}
	Loosen()
	for began := time.Now(); currentPercent() == usual; runtime.GC() {
		if time.Since(began) > time.Minute {
			t.Fatal("no room was made")
		}
	}
}
