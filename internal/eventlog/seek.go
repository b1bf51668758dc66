package eventlog

import (
	"context"
	"time"

	"github.com/synadia-io/orbit.go/jetstreamext"
)

// Before is a position from which [Stream.Range] gives all that was stored since a time, by the
// server's clock. It only saves reading: when no replica can tell, it is the stream's start.
func (s *Stream) Before(ctx context.Context, since time.Time) uint64 {
	ctx, cancel := context.WithTimeout(ctx, replicaTimeout)
	defer cancel()
	batch, err := jetstreamext.GetBatch(ctx, s.js, s.name, 1, jetstreamext.GetBatchStartTime(since))
	if err != nil {
		return 0
	}
	for first, err := range batch {
		if err == nil {
			return first.Sequence - 1
		}
	}
	return 0
}
