package index

import (
	"context"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/ops/pace"
)

// releaseEvery is seldom enough that mapping the pages in use again costs nothing to speak of.
const releaseEvery = 20 * time.Second

// releasePages keeps the process's resident size to the rows in use, until ctx ends. The file is mapped, so
// every page that was ever read would otherwise count, such as those of missions that sleep for months.
func (f *file) releasePages(ctx context.Context) {
	pace.Repeat(ctx, releaseEvery, f.release, "cannot release the index's pages")
}

// release leaves the pages in the kernel's cache. The transaction keeps the mapping where it is.
func (f *file) release() error {
	return f.view(func(tx *bbolt.Tx) error {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, f.db.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED); errno != 0 {
			return errno
		}
		return nil
	})
}
