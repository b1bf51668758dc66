// Package heapfloor keeps a server with a small heap from collecting garbage many times a second.
package heapfloor

import "os"

// ballast is never touched, so it takes no memory. The collector counts it as live, and so allows
// as much more garbage. A higher GOGC would cost in proportion to the heap, and not a fixed amount.
var ballast []byte //nolint:unused // It works by being reachable.

// Set sets the floor, unless the operator has tuned the collector.
func Set() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
}
