package heap

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/houston/houston/internal/ops/pace"
)

const (
	// lull is longer than the 10 s for which NATS keeps a block of a stream that nobody reads.
	lull = 15 * time.Second
	// busyBytes is what a process must allocate in that time to count as busy. An idle one takes far less.
	busyBytes = 32 << 20
	// releases is how many collections it takes to free such a block: one hands it to a pool, and two empty that.
	releases = 3
)

// settle gives back what a busy spell took, once it is over. Go alone takes many minutes, since it collects
// an idle heap only every two.
func settle(ctx context.Context) {
	for before, owed := allocated(), 0; pace.Pause(ctx, lull); before = allocated() {
		if allocated()-before >= busyBytes {
			owed = releases
		} else if owed > 0 {
			owed--
			debug.FreeOSMemory()
		}
	}
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
