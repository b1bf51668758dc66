package embedded_test

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func (s inner) unsynced() (pages uint64, blocks int) {
	return natstest.Unsynced(s.t, s.dir, s.near.Name)
}

// A write to /dev/null succeeds and its sync fails.
func TestAGroupThatIsNotSyncedIsNeverSeen(t *testing.T) {
	for name, fault := range map[string]struct {
		device  string
		reached bool
	}{"the write fails": {"/dev/full", false}, "the sync fails": {os.DevNull, false}, "the sync fails after the write": {"", true}} {
		t.Run(name, func(t *testing.T) {
			s := newInner(t)
			s.StopKeepers()
			s.requireStored([]uint64{1}, guardedOn(1, 0, "kept"))
			lost := guardedOn(1, 1, "lost")
			lost.OperationID = "lost"
			if fault.reached {
				s.FailAfterWriting(s.near.Name, s.near.Guarded(lost))
			} else if device, err := os.OpenFile(fault.device, os.O_WRONLY, 0); err != nil || unix.Dup3(int(device.Fd()), int(s.LastBlock(s.near.Name).Fd()), 0) != nil || device.Close() != nil {
				t.Fatal("cannot break the block: ", err)
			} else if positions, err := s.store(lost, guardedOn(2, 0, "lost")); err == nil {
				t.Fatal("stored at ", positions)
			}
			s.requireStored([]uint64{0}, guardedOn(3, 0, "refused"))
			_, state := s.info()
			if next, err := s.far.Next(t.Context(), ">", 1); !errors.Is(err, stream.ErrNotFound) || state.LastSeq != 1 {
				t.Errorf("the stream ends at %d, and shows %+v (%v)", state.LastSeq, next, err)
			}
			if last, err := s.near.LastUnconfirmed(t.Context(), lost.Guard); err != nil || last.Position != 1 {
				t.Errorf("the lane's head is %+v (%v)", last, err)
			}
			s.Stop()
			s = startInner(t, embedded.Options(s.dir, "right"))
			s.requireStored([]uint64{2, 3}, guardedOn(1, 1, "again"), guardedOn(2, 0, "again"))
		})
	}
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

func TestWhatAKillLeftInTheCacheIsSyncedBeforeItIsShown(t *testing.T) {
	s := newInner(t)
	s.requireStored([]uint64{1}, guardedOn(0, 0, "written"))
	dir, _ := s.crashed()
	if pages, _ := natstest.Unsynced(t, dir, s.near.Name); pages == 0 {
		t.Skip("this file system shows no difference when nothing is synced")
	}
	if pages, _ := startInner(t, embedded.Options(dir, "right")).unsynced(); pages != 0 {
		t.Errorf("%d pages are not synced", pages)
	}
}
