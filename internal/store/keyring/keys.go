package keyring

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Keys follows the key ring through rotations.
type Keys struct {
	control *stream.Stream
	key     *seal.Key
	ring    atomic.Pointer[seal.Ring]
}

// Open opens the key ring. It waits out an outage, and an `init` that has not stored the ring yet.
func Open(ctx context.Context, control *stream.Stream, key *seal.Key) (*Keys, error) {
	keys := &Keys{control: control, key: key}
	for {
		switch err := keys.Refresh(ctx); {
		case err == nil:
			return keys, nil
		case !errors.Is(err, stream.ErrNotFound) && !errors.Is(err, stream.ErrUnavailable):
			return nil, err
		case !pace.Pause(ctx, 100*time.Millisecond):
			return nil, fmt.Errorf("%w: read the key ring: %w", ctx.Err(), err)
		}
	}
}

// Refresh reads the ring again.
func (k *Keys) Refresh(ctx context.Context) error {
	stored, err := read(ctx, k.control)
	if err != nil {
		return err
	}
	ring, err := stored.open(k.key)
	if err == nil {
		k.ring.Store(ring)
	}
	return err
}

// Ring is for sealing.
func (k *Keys) Ring() *seal.Ring { return k.ring.Load() }

// Reveal opens a webhook, also one that was sealed after a rotation a moment ago.
func (k *Keys) Reveal(ctx context.Context, webhook *eventsv1.Webhook, missionID string) (url, secret string, err error) {
	if url, secret, err = k.Ring().Reveal(webhook, missionID); err == nil {
		return url, secret, nil
	}
	if err := k.Refresh(ctx); err != nil {
		return "", "", fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
	}
	return k.Ring().Reveal(webhook, missionID)
}
