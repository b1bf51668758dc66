package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/houston/houston/internal/ops/pace"
)

const (
	diskInterval = 500 * time.Millisecond
	// reserve is left free for the gateway's index, JetStream's own records, and the copy of a block
	// that an erasure makes. A small disk keeps an eighth, but no less than twoBlocks or its half.
	reserve, twoBlocks = 64 << 20, 16 << 20
	// trickle is still let through within the reserve, down to its lastBytes, so that a delete works
	// on a disk that another program has almost filled. houston stores nothing else in so little room.
	trickle, lastBytes = 128 << 10, 1 << 20
	// noStoreLimit replaces the limit that NATS would fix at its start, from the space then free.
	noStoreLimit = 1 << 60
)

// diskKeeper lets a single server outlast a full disk. After one failed write JetStream refuses all
// others to that stream until it is restarted. So the keeper has it refuse cleanly while there is
// still room and, if another program takes that room first, restarts it once there is room again.
type diskKeeper struct {
	server  *Server
	ballast ballast
	full    bool
}

func (s *Server) keepDisk(ctx context.Context) {
	keeper := &diskKeeper{server: s, ballast: ballast{path: filepath.Join(s.options.StoreDir, "ballast")}}
	for ; ctx.Err() == nil; pace.Pause(ctx, diskInterval) {
		if err := keeper.pass(); err != nil {
			slog.Warn("cannot look after the data folder's disk", "error", err)
		}
	}
}

// measureDisk gives a size of 0 for a file system that has no end to stop short of.
func measureDisk(path string) (size, free int64, err error) {
	var disk syscall.Statfs_t
	err = syscall.Statfs(path, &disk)
	block := int64(disk.Bsize) //nolint:unconvert // Its type depends on the system.
	return int64(disk.Blocks) * block, int64(disk.Bavail) * block, err
}

func (k *diskKeeper) pass() error {
	size, free, err := measureDisk(k.server.options.StoreDir)
	if err != nil || size == 0 {
		return err
	}
	failure := k.ballast.adjust(size, free)
	if size, free, err = measureDisk(k.server.options.StoreDir); err != nil {
		return err
	}
	// The ballast is a part of what is kept, so making or removing it changes no limit.
	return errors.Join(failure, k.limit(size, free+k.ballast.held()))
}

func (k *diskKeeper) limit(size, free int64) error {
	kept := max(min(reserve, size/8), min(twoBlocks, size/2))
	room := max(free-kept, min(trickle, free-lastBytes))
	// The largest write is 1 MiB, so below that some are refused.
	if full := room < 1<<20; full != k.full {
		if k.full = full; full {
			slog.Error("the data folder's disk is almost full; only deletes and cancels are stored until there is room", "reservedBytes", kept)
		} else {
			slog.Info("the data folder's disk has room again")
		}
	}
	// Until a replacement has started, the old server's log keeps asking for one.
	// The ballast's room is enough for that, though the disk stays full.
	if free >= ballastSize(size)*3/4 && k.server.current.Load().log.outOfSpace.Load() {
		if err := k.server.replace(); err != nil {
			return fmt.Errorf("reopen the streams: %w", err)
		}
		slog.Info("reopened the streams after a failed write")
	}
	nats := k.server.NATS()
	if !nats.JetStreamEnabled() {
		return nil
	}
	account := nats.GlobalAccount()
	usage := account.JetStreamUsage()
	usage.Limits.MaxStore = max(0, int64(usage.Store)+room)
	return account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": usage.Limits})
}
