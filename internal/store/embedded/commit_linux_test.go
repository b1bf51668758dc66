package embedded_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/stream"
)

// unsynced counts the pages of a stream's blocks that a loss of power would take.
func (s inner) unsynced() (pages uint64, blocks int) {
	paths, _ := filepath.Glob(filepath.Join(s.dir, "jetstream/*/streams", s.near.Name, "msgs/*.blk"))
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			s.t.Fatal(err)
		}
		var cached unix.Cachestat_t
		err = unix.Cachestat(uint(file.Fd()), &unix.CachestatRange{}, &cached, 0)
		if _ = file.Close(); err != nil {
			s.t.Skip("this kernel does not tell what is synced: ", err)
		}
		pages += cached.Dirty + cached.Writeback
	}
	return pages, len(paths)
}

func TestAGroupIsOnDiskInEachBlockThatItSpans(t *testing.T) {
	t.Parallel()
	data := string(make([]byte, 900<<10))
	careless := embedded.Options(t.TempDir(), "right")
	careless.SyncAlways = false
	control := startInner(t, careless)
	control.requireStored([]uint64{1}, guardedOn(0, 0, data))
	if pages, _ := control.unsynced(); pages == 0 {
		t.Skip("this file system shows no difference when nothing is synced")
	}

	s := startInner(t, embedded.Options(t.TempDir(), "right"))
	for first := 0; first < 12; first += 4 {
		var group []stream.Write
		var want []uint64
		for lane := first; lane < first+4; lane++ {
			group, want = append(group, guardedOn(lane, 0, data)), append(want, uint64(lane+1))
		}
		s.requireStored(want, group...)
		if pages, blocks := s.unsynced(); pages != 0 || (first == 8) != (blocks == 2) {
			t.Fatalf("after %d messages, %d pages of %d blocks are not synced", first+4, pages, blocks)
		}
	}
}
