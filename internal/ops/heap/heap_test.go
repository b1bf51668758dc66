package heap

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
)

func currentLimit() int64 { return debug.SetMemoryLimit(-1) }

func TestTheLimitFollowsWhatIsLiveUntilTheLastCallerLoosens(t *testing.T) {
	t.Setenv("GOGC", "")
	t.Setenv("GOMEMLIMIT", "")
	Own(t.Context())
	synctest.Test(t, func(t *testing.T) {
		renewed := func() int64 {
			runtime.GC()
			time.Sleep(limitRenewal)
			synctest.Wait()
			return currentLimit()
		}
		Tighten()
		Tighten()
		if got := renewed(); got != leastLimit {
			t.Errorf("a small heap has the limit %d", got)
		}
		large := make([]byte, 2*leastLimit)
		Loosen()
		if got := renewed(); got <= 2*leastLimit || got > 3*leastLimit {
			t.Errorf("a heap of %d has the limit %d", len(large), got)
		}
		runtime.KeepAlive(large)
		Loosen()
		if got := renewed(); got != math.MaxInt64 {
			t.Errorf("the limit %d is left", got)
		}
	})
}

func TestAnOperatorsLimitStays(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "1GiB")
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(1 << 30))
	Own(t.Context())
	Tighten()
	during := currentLimit()
	Loosen()
	if during != 1<<30 || currentLimit() != 1<<30 {
		t.Errorf("the limit became %d, and then %d", during, currentLimit())
	}
}
