package index

import (
	"errors"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/store/stream"
)

func TestReleasedPagesKeepWhatWasNeverSynced(t *testing.T) {
	x := &Index{}
	f := newFile(openScratch(t))
	x.file.Store(f)
	if err := f.update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err }); err != nil {
		t.Fatal(err)
	}
	err := errors.Join(x.apply(0, []stream.Message{blankAt(t, 1, "started", someMission, 1)}, skim), f.release())
	found := false
	if err = errors.Join(err, x.View(someAgent, func(s Snapshot) { found = s.Has(someMission) })); err != nil || !found {
		t.Errorf("found: %t, with %v", found, err)
	}
}
