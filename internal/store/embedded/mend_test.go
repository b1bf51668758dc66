package embedded_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/stream"
)

// crashed copies the files as a kill would leave them, and gives the folder of the log's blocks.
func (s inner) crashed() (dir, blocks string) {
	dir = s.t.TempDir()
	if err := os.CopyFS(dir+"/jetstream", os.DirFS(s.dir+"/jetstream")); err != nil {
		s.t.Fatal(err)
	}
	return dir, filepath.Join(dir, "jetstream/$G/streams", s.near.Name, "msgs")
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	content, _ := os.ReadFile(path) // It may be new.
	if err := os.WriteFile(path, change(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWhatAPowerCutLeavesOfAnUnsyncedWriteIsNoLoss(t *testing.T) {
	zeroSecondPage := func(content []byte) []byte { clear(content[4096:8192]); return content }
	for name, c := range map[string]struct {
		spoil func([]byte) []byte
		// nextBlock leaves an empty one behind it, and laterWrite shows that the spoiled one had been synced.
		nextBlock, laterWrite bool
		wantMessages          uint64
		wantLosses            int
	}{
		"a page is missing":           {spoil: zeroSecondPage, wantMessages: 1},
		"it was to span two blocks":   {spoil: func(content []byte) []byte { return content[:5000] }, nextBlock: true, wantMessages: 1},
		"a synced page has been lost": {spoil: zeroSecondPage, laterWrite: true, wantMessages: 4, wantLosses: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newInner(t)
			s.requireStored([]uint64{1}, guardedOn(0, 0, "acknowledged"))
			group := []stream.Write{guardedOn(1, 0, strings.Repeat("x", 9000)), guardedOn(2, 0, "behind the hole"), guardedOn(3, 0, "also")}
			if s.requireStored([]uint64{2, 3, 4}, group...); c.laterWrite {
				time.Sleep(embedded.OneGo + 10*time.Millisecond)
				s.requireStored([]uint64{5}, guardedOn(4, 0, "later"))
			}
			dir, blocks := s.crashed()
			if rewrite(t, filepath.Join(blocks, "1.blk"), c.spoil); c.nextBlock {
				rewrite(t, filepath.Join(blocks, "2.blk"), func([]byte) []byte { return nil })
			}
			s = startInner(t, embedded.Options(dir, "right"))
			if _, state := s.info(); state.Msgs != c.wantMessages || len(embedded.NotedLosses(dir)) != c.wantLosses {
				t.Fatalf("the stream has %d messages, and the losses %v", state.Msgs, embedded.NotedLosses(dir))
			}
			if _, err := s.near.Append(t.Context(), guardedOn(0, 1, "next")); err != nil {
				t.Fatal(err)
			}
			if _, state := s.killed().info(); state.Msgs != c.wantMessages+1 {
				t.Errorf("after one more write and a kill, it has %d", state.Msgs)
			}
		})
	}
}
