package gateway

import (
	"cmp"
	"context"
	"syscall"
	"time"

	"github.com/houston/houston/internal/directory"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// vitals answers the operator's probes and scrapes.
type vitals struct {
	log       *eventlog.Log
	index     *index.Index
	directory *directory.Directory
	dataDir   string
}

func (v vitals) check() error {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	return cmp.Or(v.directory.Ready(), v.index.Loaded(now))
}

func (v vitals) measure(ctx context.Context) {
	var disk syscall.Statfs_t
	if syscall.Statfs(v.dataDir, &disk) == nil {
		metrics.DiskFree.WithLabelValues().Set(float64(disk.Bavail) * float64(disk.Bsize))
		metrics.DiskSize.WithLabelValues().Set(float64(disk.Blocks) * float64(disk.Bsize))
	}
	v.log.Measure(ctx)

	metrics.IndexLag.Reset()
	if ctx.Err() != nil {
		return // NATS took all the time, which says nothing of the index.
	}
	began := time.Now()
	for partition := range v.log.Partitions() {
		if v.index.Sync(ctx, events.Agent{Partition: partition, Org: "*", ID: "*"}) != nil && ctx.Err() == nil {
			return
		}
	}
	metrics.IndexLag.WithLabelValues().Set(time.Since(began).Seconds())
}
