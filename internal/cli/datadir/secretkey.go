package datadir

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/status"
)

// SecretKey is the content of [Secret].
type SecretKey struct {
	SecretKey string `json:"secretKey"`
	// OtherKeys open earlier backups. A rotation saves its new key here first.
	OtherKeys []string `json:"otherKeys,omitempty"`
}

// All is in the form of HOUSTON_SECRET_KEY.
func (s SecretKey) All() string {
	return strings.Join(append([]string{s.SecretKey}, s.OtherKeys...), ",")
}

// SecretKeys is HOUSTON_SECRET_KEY, or else the keys that `serve` keeps in its folder.
func (d Dir) SecretKeys() (string, error) {
	if key := os.Getenv("HOUSTON_SECRET_KEY"); key != "" {
		return key, nil
	}
	saved, _, err := ReadOrCreate(d, Secret, SecretKey{SecretKey: ids.New(ids.Secret)})
	return saved.All(), err
}

// PutKeyFirst makes the folder's secretKey the one that the streams are under, which a rotation or
// a restore may have changed.
func (d Dir) PutKeyFirst(ctx context.Context, log *store.Log) error {
	if os.Getenv("HOUSTON_SECRET_KEY") != "" {
		return nil
	}
	saved, err := Read[SecretKey](d, Secret)
	if err != nil || len(saved.OtherKeys) == 0 {
		return err
	}
	layout, _, err := status.Survey(ctx, log)
	inUse := slices.IndexFunc(saved.OtherKeys, func(text string) bool {
		key, err := seal.ParseKey(text)
		return err == nil && key.Check() == layout.KeyCheck
	})
	if err != nil || inUse < 0 {
		return err
	}
	saved.SecretKey, saved.OtherKeys[inUse] = saved.OtherKeys[inUse], saved.SecretKey
	return Write(d, Secret, saved)
}
