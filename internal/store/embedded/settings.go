package embedded

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
)

// finishSettings completes a change of a stream's settings that a kill cut short. NATS replaces the
// settings and then their checksum, and at its start passes over a stream whose two files disagree.
func finishSettings(storeDir string) error {
	for _, file := range inStreams(storeDir, server.JetStreamMetaFile) {
		folder := filepath.Dir(file)
		settings, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		hash := checksummer(filepath.Base(folder))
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
