package index

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

func TestFileIsKeptOnlyIfNoWriteCanHaveBeenLost(t *testing.T) {
	killed := func(db *bbolt.DB, _ string) error { return db.Close() }
	for name, test := range map[string]struct {
		leave func(db *bbolt.DB, path string) error
		kept  bool
	}{
		"closed": {func(db *bbolt.DB, _ string) error { return closeFile(db) }, true},
		"killed": {killed, openMarker() != nil},
		"power cut": {func(db *bbolt.DB, path string) error {
			return errors.Join(db.Close(), writeMarker(path, []byte(layout+"an earlier boot")))
		}, false},
		"changed while closed": {func(db *bbolt.DB, path string) error {
			err := closeFile(db)
			content, _ := os.ReadFile(path)
			content[len(content)-1] ^= 1
			return errors.Join(err, os.WriteFile(path, content, 0o600))
		}, false},
		"garbage": {func(db *bbolt.DB, path string) error {
			return errors.Join(closeFile(db), os.WriteFile(path, make([]byte, 1<<16), 0o600))
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "index.db")
			db, err := openFile(path)
			if err != nil {
				t.Fatal(err)
			}
			err = db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err })
			if err := errors.Join(err, test.leave(db, path)); err != nil {
				t.Fatal(err)
			}
			if db, err = openFile(path); err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			_ = db.View(func(tx *bbolt.Tx) error {
				if kept := tx.Bucket(partitionKey(0)) != nil; kept != test.kept {
					t.Errorf("kept: %t", kept)
				}
				return nil
			})
		})
	}
}
