package admin

import (
	"fmt"
	"slices"

	"github.com/houston/houston/internal/eventlog"
)

// erasures says whether deleted text may still be on a disk, and what that waits for.
func (s status) erasures() string {
	if s.PendingErasures == 0 {
		return "No erasure is pending."
	}
	line := fmt.Sprintf("Erasures pending: %d. Their text may still be in NATS's files.", s.PendingErasures)
	if slices.ContainsFunc(s.Streams, func(stream eventlog.StreamStatus) bool { return stream.Current < stream.Replicas }) {
		line += " They wait until every replica is up to date."
	}
	return line
}
