// Package heap keeps a heap that is large for a moment from growing to twice its size, or staying large,
// and a small one from being collected too often.
package heap

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Own says that the process is one of houston's servers, and not a program that embeds one. Only
// then is the collector touched, and not if the operator has tuned it.
func Own(ctx context.Context) {
	tightened.Lock()
	defer tightened.Unlock()
	if tightened.owned = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""; tightened.owned {
		go settle(ctx)
		go makeRoom(ctx, time.Time{})
	}
}

// These are values of GOGC.
const usual, tight = 100, 25

const (
	// leastLimit has room for all that a gateway's budget lends, with its copies.
	leastLimit   = 352 << 20
	limitRenewal = 100 * time.Millisecond
)

var tightened struct {
	sync.Mutex
	owned   bool
	callers int
	percent int
	renewal *time.Timer
}

// Tighten allows less garbage until each caller has called [Loosen]. It is for large texts, which
// hold no pointers and so cost a collection nothing. See [Own].
func Tighten() { adjust(1) }

// Loosen undoes one [Tighten].
func Loosen() { adjust(-1) }

func adjust(callers int) {
	tightened.Lock()
	defer tightened.Unlock()
	before := tightened.callers
	switch tightened.callers += callers; {
	case !tightened.owned:
	case before == 0:
		setPercent(tight)
		limit()
	case tightened.callers == 0:
		setPercent(usual)
		tightened.renewal.Stop()
		debug.SetMemoryLimit(math.MaxInt64)
	}
}

// limit makes the runtime give free pages back at once, since large texts seldom fit the gaps that
// others left. It follows what is live: a fixed limit would keep a larger server collecting.
func limit() {
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	live, overhead := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	for _, heap := range samples[2:] {
		overhead -= heap.Value.Uint64()
	}
	debug.SetMemoryLimit(max(leastLimit, int64(live+live/8+overhead)))
	tightened.renewal = time.AfterFunc(limitRenewal, func() {
		tightened.Lock()
		defer tightened.Unlock()
		if tightened.callers > 0 {
			tightened.renewal.Stop() // In case a new caller began its own meanwhile.
			limit()
		}
	})
}
