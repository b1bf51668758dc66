package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/security/seal"
)

// keyringSubject is in the control stream, and outside the directory's guard.
const keyringSubject = "houston.keyring"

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

func (l *Log) readRing(ctx context.Context) (storedRing, error) {
	message, err := l.Control.Last(ctx, keyringSubject)
	stored := storedRing{position: message.Position}
	if err == nil {
		err = json.Unmarshal(message.Data, &stored)
	}
	return stored, err
}

func (l *Log) writeRing(ctx context.Context, head uint64, ring *seal.Ring, key *seal.Key) (uint64, error) {
	data, err := json.Marshal(storedRing{KeyCheck: key.Check(), Wrapped: key.Wrap(ring)})
	if err != nil {
		return 0, err
	}
	return l.Control.Append(ctx, Write{Subject: keyringSubject, Guard: keyringSubject, Head: head, OperationID: ids.New(ids.Long), Data: data})
}

// ensureRing stores a first ring, unless there is one.
func (l *Log) ensureRing(ctx context.Context, ring *seal.Ring, key *seal.Key) error {
	_, err := l.readRing(ctx)
	if errors.Is(err, ErrNotFound) {
		_, err = l.writeRing(ctx, 0, ring, key)
	}
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// Rotate makes the first of the keys the secret key, in one write, and then erases the ring that the
// old one could open. It is safe to repeat.
func (l *Log) Rotate(ctx context.Context, key *seal.Key) error {
	stored, err := l.readRing(ctx)
	if err != nil {
		return fmt.Errorf("read the key ring: %w", err)
	}
	if stored.KeyCheck != key.Check() {
		ring, err := stored.open(key)
		if err != nil {
			return err
		}
		if stored.position, err = l.writeRing(ctx, stored.position, ring.Renewed(), key); err != nil {
			return fmt.Errorf("store the key ring: %w", err)
		}
	}
	if err = l.Control.EraseAll(ctx, keyringSubject, stored.position); err == nil {
		err = l.Control.Scrub(ctx)
	}
	if err != nil {
		return fmt.Errorf("the key is replaced, but the old key ring is not yet erased, so run this again: %w", err)
	}
	return nil
}
