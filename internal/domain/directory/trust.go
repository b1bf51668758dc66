package directory

import (
	"context"
	"fmt"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/stream"
)

// Both count from when a leader with a quorum last confirmed the copy.
const (
	// After freshFor, the copy lets nobody in. If this process is known to be cut off, it is no longer trusted.
	// If NATS may only be slow, requests wait for the next confirmation.
	freshFor = stream.CutOffLimit
	// After trustFor, it is not trusted whatever the cause.
	trustFor = 5 * time.Second
)

var errUnconfirmed = fmt.Errorf("%w: the directory cannot be confirmed with NATS", stream.ErrUnavailable)

// Ready returns [stream.ErrUnavailable] while the copy is not trusted.
func (d *Directory) Ready() error {
	return d.read(func(*state) error { return nil })
}

// trusted is called with mu held.
func (d *Directory) trusted() bool {
	age := time.Since(d.confirmed)
	return age < freshFor || (age < trustFor && !d.log.Control.CutOff())
}

func (d *Directory) freshLeft() time.Duration {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return time.Until(d.confirmed.Add(freshFor))
}

func (d *Directory) confirmAsOf(asked time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.confirmed = asked
}

func (d *Directory) distrust() {
	d.confirmAsOf(time.Time{})
	d.reviewWatches()
}

// A refresh may hang for as long as trust lasts, so these two run beside it.

// watchQuorum finds out whether this process is cut off.
func (d *Directory) watchQuorum(ctx context.Context) {
	for pace.Pause(ctx, pollEvery) {
		_, _ = d.log.Control.Vouch(ctx) // The stream notes what it finds.
	}
}

// watchTrust ends the watches, and the requests that wait, as soon as trust lapses.
func (d *Directory) watchTrust(ctx context.Context) {
	const lookEvery = 50 * time.Millisecond
	var lapsedAt time.Time
	for pace.Pause(ctx, max(d.freshLeft(), lookEvery)) {
		d.mu.RLock()
		confirmed, trusted := d.confirmed, d.trusted()
		d.mu.RUnlock()
		if trusted {
			lapsedAt = time.Time{}
		} else if !confirmed.Equal(lapsedAt) {
			lapsedAt = confirmed
			d.reviewWatches()
		}
	}
}
