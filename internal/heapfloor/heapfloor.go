// Package heapfloor paces a server's garbage collector: a small heap is not collected many times
// a second, and one that is large for a moment does not grow to twice its size.
package heapfloor

import (
	"os"
	"runtime/debug"
	"sync"
)

// ballast is never touched, so it takes no memory. The collector counts it as live, and so allows
// as much more garbage. A higher GOGC would cost in proportion to the heap, and not a fixed amount.
var ballast []byte

// Set sets the floor, unless the operator has tuned the collector.
func Set() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
}

// These are values of GOGC.
const usual, tight = 100, 25

var tightened struct {
	sync.Mutex
	callers int
}

// Tighten allows less garbage until each caller has called [Loosen]. It is for large texts, which
// hold no pointers and so cost a collection nothing. It does nothing unless [Set] took effect.
func Tighten() { adjust(1) }

// Loosen undoes one [Tighten].
func Loosen() { adjust(-1) }

func adjust(callers int) {
	tightened.Lock()
	defer tightened.Unlock()
	before := tightened.callers
	switch tightened.callers += callers; {
	case ballast == nil:
	case before == 0:
		debug.SetGCPercent(tight)
	case tightened.callers == 0:
		debug.SetGCPercent(usual)
	}
}
