// Package keyring stores the ring of sealing keys, wrapped under HOUSTON_SECRET_KEY, and rotates that key.
package keyring

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// ErrWrongKey says that the secret key does not open the deployment's key ring.
var ErrWrongKey = errors.New("HOUSTON_SECRET_KEY is not the key of this deployment, or was replaced by `houston secret rotate`")

type storedRing struct {
	KeyCheck string `json:"keyCheck"`
	Wrapped  []byte `json:"wrapped"`

	position uint64
}

func (s storedRing) open(key *seal.Key) (*seal.Ring, error) {
	if key = key.With(s.KeyCheck); key == nil {
		return nil, ErrWrongKey
	}
	return key.Unwrap(s.Wrapped)
}

func read(ctx context.Context, control *stream.Stream) (storedRing, error) {
	message, err := control.Last(ctx, layout.KeyringSubject)
	stored := storedRing{position: message.Position}
	if err == nil {
		err = json.Unmarshal(message.Data, &stored)
	}
	return stored, err
}

func write(ctx context.Context, control *stream.Stream, head uint64, ring *seal.Ring, key *seal.Key) (uint64, error) {
	data, err := json.Marshal(storedRing{KeyCheck: key.Check(), Wrapped: key.Wrap(ring)})
	if err != nil {
		return 0, err
	}
	return control.Append(ctx, stream.Write{Subject: layout.KeyringSubject, Guard: layout.KeyringSubject, Head: head, OperationID: ids.New(ids.Long), Data: data})
}

// WithCheck adds the ring's key check to a layout. It stays empty only if the first `init` was cut short.
func WithCheck(ctx context.Context, control *stream.Stream, found layout.Layout) (layout.Layout, error) {
	stored, err := read(ctx, control)
	if errors.Is(err, stream.ErrNotFound) {
		return found, nil
	}
	found.KeyCheck = stored.KeyCheck
	return found, err
}

// Ensure stores a first ring, unless there is one.
func Ensure(ctx context.Context, control *stream.Stream, ring *seal.Ring, key *seal.Key) error {
	_, err := read(ctx, control)
	if errors.Is(err, stream.ErrNotFound) {
		_, err = write(ctx, control, 0, ring, key)
	}
	if errors.Is(err, stream.ErrConflict) {
		return nil
	}
	return err
}

// Rotate makes the first of the keys the secret key, in one write, and then erases the ring that the
// old one could open. It is safe to repeat.
func Rotate(ctx context.Context, control *stream.Stream, key *seal.Key) error {
	stored, err := read(ctx, control)
	if err != nil {
		return fmt.Errorf("read the key ring: %w", err)
	}
	if stored.KeyCheck != key.Check() {
		ring, err := stored.open(key)
		if err != nil {
			return err
		}
		if stored.position, err = write(ctx, control, stored.position, ring.Renewed(), key); err != nil {
			return fmt.Errorf("store the key ring: %w", err)
		}
	}
	if err = control.EraseAll(ctx, layout.KeyringSubject, stored.position); err == nil {
		err = control.Scrub(ctx)
	}
	if err != nil {
		return fmt.Errorf("the key is replaced, but the old key ring is not yet erased, so run this again: %w", err)
	}
	return nil
}
