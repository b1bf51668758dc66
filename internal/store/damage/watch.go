// Package damage notices when NATS has lost or can no longer read messages that it acknowledged, and
// keeps the ledger of such losses, by which the turns that were open fail instead of running twice.
package damage

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

const (
	// watchEvery is below a runner's lease, within which all must have heard of a loss.
	watchEvery = 2 * time.Second
	// watchRest keeps a flood of refused requests from becoming one of checks.
	watchRest = 50 * time.Millisecond
)

// Watcher is what a process knows of the streams' losses.
type Watcher struct {
	// Sighted is given the streams after each check, since others need a look at them as often.
	Sighted func(context.Context, []stream.Sighting)

	streams *layout.Streams
	witness witness
	ledger  atomic.Pointer[ledger]
	alarms  sync.Map // stream → *alarm
	wake    chan struct{}
	// damaged says that a single server holds a message that it cannot read.
	damaged      atomic.Bool
	mendRequests sync.Map // stream → mendRequest
	// checked is the [Watcher.connection] on which the streams were last checked, and restarted when
	// that last changed.
	checked   atomic.Uint64
	restarted atomic.Pointer[time.Time]

	// checking has room for one, and guards the rest.
	checking chan struct{}
	// inherited is what earlier processes left, until it has been checked.
	inherited []testimony
	// servers has, for each stream, who last answered for it.
	servers map[string]string
}

// NewWatcher notes what the streams acknowledge, once [Watcher.Watch] has checked them.
func NewWatcher(streams *layout.Streams) *Watcher {
	w := &Watcher{streams: streams, wake: make(chan struct{}, 1), checking: make(chan struct{}, 1), servers: map[string]string{}}
	w.ledger.Store(&ledger{})
	streams.Acknowledged = w.witnessed
	return w
}

// Hurry brings the next check forward.
func (w *Watcher) Hurry() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// connection changes whenever a single server may have restarted. One of a cluster loses nothing by that.
func (w *Watcher) connection() uint64 {
	if w.streams.StandIn != nil {
		return 0 // It loses nothing, and so needs no check.
	} else if w.streams.Conn.ConnectedClusterName() != "" {
		return 1
	}
	return 1 + w.streams.Conn.Stats().Reconnects
}

// Restarted is when this process found that its single server may have restarted, or the zero time.
// Others may still be on their way back, with news of a loss.
func (w *Watcher) Restarted() time.Time {
	if when := w.restarted.Load(); when != nil {
		return *when
	}
	return time.Time{}
}

// witnessed notes an acknowledgement, unless that would hide what the last server acknowledged.
func (w *Watcher) witnessed(name string, stamp stream.Stamp) {
	if w.checked.Load() == w.connection() {
		w.witness.acknowledged(name, stamp)
	}
}

// Watch looks for losses, from before it returns until stop. With a data
// folder, which may be "", it also finds what was lost while the service was down.
func (w *Watcher) Watch(ctx context.Context, dir, service string) (stop func(), err error) {
	closeFile := func() {}
	if dir != "" {
		w.inherited = testimoniesIn(dir)
		closeFile = w.witness.keepIn(dir, service)
	}
	const warning = "cannot check the streams for losses; still trying"
	if !pace.Insist(ctx, 250*time.Millisecond, func() error { return w.check(ctx, true) }, warning) {
		closeFile()
		return nil, ctx.Err()
	}
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		ticks := time.Tick(watchEvery)
		pace.Repeat(life, watchRest, func() error {
			select {
			case <-ticks:
			case <-w.wake:
			case <-life.Done():
				return nil
			}
			defer w.witness.sync()
			return w.check(life, true)
		}, warning)
	})
	stop = func() { die(); running.Wait(); closeFile() }
	if err := w.streams.OnDisturbance(life, w.Hurry); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// Check is one pass of [Watcher.Watch], for a command that may be the first to start a data folder's NATS.
func (w *Watcher) Check(ctx context.Context, dir string) error {
	w.inherited = testimoniesIn(dir)
	return w.check(ctx, true)
}

// check may be spared, unless always is set, by another's that ended meanwhile.
func (w *Watcher) check(ctx context.Context, always bool) error {
	select {
	case w.checking <- struct{}{}:
		defer func() { <-w.checking }()
	case <-ctx.Done():
		return errors.Join(stream.ErrUnavailable, ctx.Err())
	}
	connection := w.connection()
	if !always && w.checked.Load() == connection {
		return nil
	}
	streams, err := w.findLosses(ctx)
	for errors.Is(err, stream.ErrConflict) {
		streams, err = w.findLosses(ctx)
	}
	if err != nil {
		return err
	}
	if before := w.checked.Swap(connection); before != 0 && before != connection {
		w.restarted.Store(new(time.Now()))
		w.Hurry() // What was acknowledged meanwhile is not witnessed yet.
	}
	w.noteDamage(streams)
	seen := make([]stream.Sighting, len(streams))
	for i, s := range streams {
		seen[i] = s.Sighting
	}
	w.Sighted(ctx, seen)
	return nil
}

// Measure sets the gauges of the losses.
func (w *Watcher) Measure() {
	for _, s := range w.streams.All() {
		var lost, last float64
		for _, loss := range w.ledger.Load().of(s.Name) {
			lost, last = lost+float64(loss.Messages), float64(loss.Found.Unix())
		}
		metrics.LostMessages.WithLabelValues(s.Name).Set(lost)
		metrics.LastLoss.WithLabelValues(s.Name).Set(last)
	}
}
