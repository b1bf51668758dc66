package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"syscall"
	"time"
)

// copyRoom is what an erasure needs for a moment: the wiper's copy of a block, and the half block
// that NATS writes when it shrinks one. A failure of the second closes the stream.
const copyRoom = 12<<20 + lastBytes

// ballast is a file that holds room for erasures, so that another program cannot take it first.
type ballast struct {
	path string
	made bool
	// retry is when to try again after a failure, as under a quota that the disk's figures hide.
	retry time.Time
}

func ballastSize(diskSize int64) int64 { return min(twoBlocks, diskSize/4) }

// adjust gives the room up when the disk is short of it, and takes it back when there is plenty.
func (b *ballast) adjust(diskSize, free int64) error {
	needed, size := min(copyRoom, diskSize/2), ballastSize(diskSize)
	switch {
	case free < needed:
		b.made = false
		if err := os.Remove(b.path); !errors.Is(err, fs.ErrNotExist) {
			slog.Warn("the data folder's disk is short of room; gave up the ballast, so that deletes can be carried out", "file", b.path)
			return err
		}
	case !b.made && free+b.held() >= needed+size+lastBytes && time.Now().After(b.retry):
		if err := b.make(size); err != nil {
			b.retry = time.Now().Add(time.Minute)
			_ = os.Remove(b.path) // It may not be there.
			return fmt.Errorf("set room aside for deletes: %w", err)
		}
		b.made = true
	}
	return nil
}

// held is what the file takes of the disk.
func (b *ballast) held() int64 {
	var file syscall.Stat_t
	if syscall.Stat(b.path, &file) != nil {
		return 0
	}
	return file.Blocks * 512
}

func (b *ballast) make(size int64) error {
	if b.held() >= size {
		return nil
	}
	file, err := os.OpenFile(b.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = allocate(file, size); errors.Is(err, errors.ErrUnsupported) {
		_, err = io.CopyN(file, rand.Reader, size) // Zeros might be compressed away.
	}
	return errors.Join(err, file.Close())
}
