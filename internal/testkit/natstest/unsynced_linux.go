package natstest

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// Unsynced counts a stream's blocks, and their pages that a loss of power would take.
func Unsynced(t testing.TB, storeDir, stream string) (pages uint64, blocks int) {
	paths, _ := filepath.Glob(filepath.Join(storeDir, "jetstream/*/streams", stream, "msgs/*.blk"))
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		var cached unix.Cachestat_t
		err = unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &cached, 0)
		if _ = file.Close(); err != nil {
			t.Skip("this kernel does not tell what is synced: ", err)
		}
		pages += cached.Dirty + cached.Writeback
	}
	return pages, len(paths)
}
