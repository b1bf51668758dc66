package index

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// The file is written without fsync, which would double the cost of a turn. The kernel keeps such
// writes through a kill -9 but not through a loss of power, so a marker beside the file says under
// which boot it was last opened, or that it was closed and synced, and with what checksum.
// Any other file is thrown away.
const (
	// layout changes with the rows' encoding, and a file with another is rebuilt.
	layout       = "11 "
	closedMarker = layout + "closed "
)

func markerPath(path string) string { return path + ".state" }

// openMarker is empty on a system that cannot tell one boot from the next.
func openMarker() []byte {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil
	}
	return append([]byte(layout), boot...)
}

func closedMarkerOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sum := crc32.New(castagnoli)
	size, err := io.Copy(sum, file)
	return fmt.Appendf(nil, "%s%d %x", closedMarker, size, sum.Sum32()), err
}

func openFile(path string) (*bbolt.DB, error) {
	marker, _ := os.ReadFile(markerPath(path)) // Without one, the file is not trusted.
	trusted := len(marker) > 0 && bytes.Equal(marker, openMarker())
	if bytes.HasPrefix(marker, []byte(closedMarker)) {
		now, err := closedMarkerOf(path)
		if trusted = err == nil && bytes.Equal(marker, now); !trusted && !errors.Is(err, fs.ErrNotExist) {
			slog.Warn("the index is damaged; rebuilding it from the log", "error", "the file has changed since it was closed")
		}
	}
	db, err := openBolt(path, trusted)
	if trusted && err != nil && !errors.Is(err, bolterrors.ErrTimeout) {
		slog.Warn("the index is damaged; rebuilding it from the log", "error", err)
		db, err = openBolt(path, false)
	}
	if err != nil {
		return nil, fmt.Errorf("open the index %s: %w", path, err)
	}
	if err := writeMarker(path, openMarker()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func openBolt(path string, keep bool) (db *bbolt.DB, err error) {
	if !keep {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	err = survive(func() (err error) {
		db, err = bbolt.Open(path, 0o600, &bbolt.Options{
			Timeout: time.Second, NoSync: true, NoGrowSync: true, NoStatistics: true, FreelistType: bbolt.FreelistMapType,
		})
		return err
	})
	return db, err
}

func closeFile(db *bbolt.DB) error {
	path := db.Path()
	if err := errors.Join(db.Sync(), db.Close()); err != nil {
		return err
	}
	marker, err := closedMarkerOf(path)
	if err != nil {
		return err
	}
	return writeMarker(path, marker)
}

func writeMarker(path string, marker []byte) error {
	file, err := os.OpenFile(markerPath(path), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(marker)
	return errors.Join(err, file.Sync(), file.Close())
}
