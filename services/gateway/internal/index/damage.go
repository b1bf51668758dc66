package index

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/ops/pace"
)

var errDamaged = errors.New("the index is damaged, and is being rebuilt")

// file is the index's database, for as long as no damage is found in it.
type file struct {
	db *bbolt.DB
	// sound ends, with the cause, at the first damage.
	sound   context.Context
	condemn context.CancelCauseFunc
}

func newFile(db *bbolt.DB) *file {
	f := &file{db: db}
	f.sound, f.condemn = context.WithCancelCause(context.Background())
	return f
}

// survive turns a panic into [errDamaged]. bbolt panics at a page that makes no sense, and faults
// at one that lies outside the file.
func survive(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%w: %v", errDamaged, panicked)
		}
	}()
	return use()
}

// guard keeps everyone off a damaged file, whose locks a panic may have left held.
func (f *file) guard(use func() error) error {
	if f.sound.Err() != nil {
		return context.Cause(f.sound)
	}
	err := survive(use)
	if errors.Is(err, errDamaged) {
		f.condemn(err)
	}
	return err
}

func (f *file) view(read func(*bbolt.Tx) error) error {
	return f.guard(func() error { return f.db.View(read) })
}

// update takes any failure for damage but a lack of room, which a new file would meet too.
func (f *file) update(change func(*bbolt.Tx) error) error {
	return f.guard(func() error {
		err := f.db.Update(change)
		if err != nil && !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		return err
	})
}

// replace puts an empty file in the place of a damaged one, unless ctx ends first.
func (x *Index) replace(ctx context.Context, damaged *file) {
	slog.Warn("the index is damaged; rebuilding it from the log", "error", context.Cause(damaged.sound))
	for partition := range x.log.Partitions() {
		x.update(partition, (*progress).restart)
	}
	go damaged.db.Close() // It waits for readers, and for ever if a lock was left held.
	pace.Insist(ctx, time.Second, func() error {
		db, err := openBolt(x.path, false)
		if err == nil {
			x.file.Store(newFile(db))
		}
		return err
	}, "cannot make a new index; still trying")
}
