package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"
)

// finishSettings completes a change of a stream's settings that a kill cut short. NATS replaces the
// settings and then their checksum, and at its start passes over a stream whose two files disagree.
func finishSettings(storeDir string) error {
	pattern := server.JetStreamStoreDir + "/*/streams/*/" + server.JetStreamMetaFile
	files, err := fs.Glob(os.DirFS(storeDir), pattern)
	if err != nil {
		return err
	}
	for _, file := range files {
		folder := filepath.Dir(filepath.Join(storeDir, file))
		settings, err := os.ReadFile(filepath.Join(storeDir, file))
		if err != nil {
			return err
		}
		key := sha256.Sum256([]byte(filepath.Base(folder)))
		hash, _ := highwayhash.New64(key[:]) // It fails only for other sizes of key.
		hash.Write(settings)
		want, sumFile := hex.EncodeToString(hash.Sum(nil)), filepath.Join(folder, server.JetStreamMetaFileSum)
		if have, _ := os.ReadFile(sumFile); string(have) != want && json.Valid(settings) {
			if err := os.WriteFile(sumFile, []byte(want), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
