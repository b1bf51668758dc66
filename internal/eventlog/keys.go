package eventlog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Keys follows the key ring through rotations. After one to a secret key that this process was
// not given, the log is [Log.Outdated].
type Keys struct {
	log  *Log
	key  *seal.Key
	ring atomic.Pointer[seal.Ring]
}

// Keys opens the key ring. It waits out an outage, and an `init` that has not stored the ring yet.
func (l *Log) Keys(ctx context.Context, key *seal.Key) (*Keys, error) {
	keys := &Keys{log: l, key: key}
	for {
		switch err := keys.refresh(ctx); {
		case err == nil:
			l.keys.Store(keys)
			return keys, nil
		case !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrUnavailable):
			return nil, err
		case !Pause(ctx, 100*time.Millisecond):
			return nil, fmt.Errorf("%w: read the key ring: %w", ctx.Err(), err)
		}
	}
}

func (k *Keys) refresh(ctx context.Context) error {
	stored, err := k.log.readRing(ctx)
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
	if err := k.refresh(ctx); err != nil {
		return "", "", fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return k.Ring().Reveal(webhook, missionID)
}
