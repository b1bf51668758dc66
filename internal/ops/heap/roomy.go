package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// A small heap under load is collected many times a second, each time for little. While collections
// come less than hurried apart, it may gather leastGarbage before the next.
const (
	hurried      = 2 * time.Second
	leastGarbage = 64 << 20
)

// makeRoom runs again after each collection, until ctx ends. last is when the one before was.
func makeRoom(ctx context.Context, last time.Time) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	tightened.Lock()
	defer tightened.Unlock()
	if ctx.Err() != nil {
		return
	} else if tightened.callers == 0 {
		if percent := percentFor(live[0].Value.Uint64(), time.Since(last)); percent != tightened.percent {
			setPercent(percent)
		}
	}
	runtime.AddCleanup(new(*byte), func(then time.Time) { makeRoom(ctx, then) }, time.Now())
}

// percentFor moves in steps, since each change stops the world.
func percentFor(live uint64, apart time.Duration) int {
	if apart >= hurried {
		return usual
	}
	return usual * int(min(max(leastGarbage/max(live, 1), 1), 4))
}

func setPercent(percent int) {
	tightened.percent = percent
	debug.SetGCPercent(percent)
}
