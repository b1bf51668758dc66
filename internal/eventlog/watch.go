package eventlog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/houston/houston/internal/ops/metrics"
)

const (
	// watchEvery is below a runner's lease, within which all must have heard of a loss.
	watchEvery = 2 * time.Second
	// watchRest keeps a flood of refused requests from becoming one of checks.
	watchRest = 50 * time.Millisecond
)

// watcher is what a process knows of the streams' losses and room.
type watcher struct {
	witness witness
	ledger  atomic.Pointer[ledger]
	alarms  sync.Map // stream → *alarm
	room    roomKeeper
	wake    chan struct{}
	// damaged says that a single server holds a message that it cannot read.
	damaged      atomic.Bool
	mendRequests sync.Map // stream → mendRequest
	// checked is the [Log.connection] on which the streams were last checked, and restarted when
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

func newWatcher() *watcher {
	w := &watcher{wake: make(chan struct{}, 1), checking: make(chan struct{}, 1), servers: map[string]string{}}
	w.ledger.Store(&ledger{})
	return w
}

func (w *watcher) hurry() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// connection changes whenever a single server may have restarted. One of a cluster loses nothing by that.
func (l *Log) connection() uint64 {
	if l.conn.ConnectedClusterName() != "" {
		return 1
	}
	return 1 + l.conn.Stats().Reconnects
}

// Restarted is when this process found that its single server may have restarted, or the zero time.
// Others may still be on their way back, with news of a loss.
func (l *Log) Restarted() time.Time {
	if when := l.watcher.restarted.Load(); when != nil {
		return *when
	}
	return time.Time{}
}

// witnessed notes an acknowledgement, unless that would hide what the last server acknowledged.
func (s *Stream) witnessed(stamp Stamp) {
	if w := s.log.watcher; w.checked.Load() == s.log.connection() {
		w.witness.acknowledged(s.name, stamp)
	}
}

// Watch looks for losses and measures the room, from before it returns until stop. With a data
// folder, which may be "", it also finds what was lost while the service was down.
func (l *Log) Watch(ctx context.Context, dir, service string) (stop func(), err error) {
	w, closeFile := l.watcher, func() {}
	if dir != "" {
		w.inherited = testimoniesIn(dir)
		closeFile = w.witness.keepIn(dir, service)
	}
	failures := 0
	pass := func(ctx context.Context) error {
		err := l.check(ctx, true)
		if failures++; err == nil {
			failures = 0
		} else if failures%30 == 3 && ctx.Err() == nil {
			slog.Warn("cannot check the streams for losses; still trying", "error", err)
		}
		return err
	}
	for pass(ctx) != nil {
		if !Pause(ctx, 250*time.Millisecond) {
			closeFile()
			return nil, ctx.Err()
		}
	}
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(watchEvery); Pause(life, watchRest); w.witness.sync() {
			select {
			case <-ticks:
			case <-w.wake:
			case <-life.Done():
				return
			}
			_ = pass(life) // The next one tries again.
		}
	})
	stop = func() { die(); running.Wait(); closeFile() }
	if err := l.OnDisturbance(life, w.hurry); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

// Check is one pass of [Log.Watch], for a command that may be the first to start a data folder's NATS.
func (l *Log) Check(ctx context.Context, dir string) error {
	if dir != "" {
		l.watcher.inherited = testimoniesIn(dir)
	}
	return l.check(ctx, true)
}

// check may be spared, unless always is set, by another's that ended meanwhile.
func (l *Log) check(ctx context.Context, always bool) error {
	w := l.watcher
	select {
	case w.checking <- struct{}{}:
		defer func() { <-w.checking }()
	case <-ctx.Done():
		return errors.Join(ErrUnavailable, ctx.Err())
	}
	connection := l.connection()
	if !always && w.checked.Load() == connection {
		return nil
	}
	streams, err := l.findLosses(ctx)
	for errors.Is(err, ErrConflict) {
		streams, err = l.findLosses(ctx)
	}
	if err != nil {
		return err
	}
	if before := w.checked.Swap(connection); before != 0 && before != connection {
		w.restarted.Store(new(time.Now()))
		w.hurry() // What was acknowledged meanwhile is not witnessed yet.
	}
	w.noteDamage(streams)
	l.measureRoom(ctx, streams)
	return nil
}

// measureStorage sets the gauges of what [Log.Watch] has found.
func (l *Log) measureStorage() {
	for _, stream := range l.streams() {
		var lost, last float64
		for _, loss := range l.watcher.ledger.Load().of(stream.name) {
			lost, last = lost+float64(loss.Messages), float64(loss.Found.Unix())
		}
		metrics.LostMessages.WithLabelValues(stream.name).Set(lost)
		metrics.LastLoss.WithLabelValues(stream.name).Set(last)
	}
	metrics.StorageRoom.Reset()
	metrics.StorageLimit.Reset()
	if room := l.Room(); room != nil {
		metrics.StorageRoom.WithLabelValues().Set(float64(room.ForNewWork()))
		metrics.StorageLimit.WithLabelValues().Set(float64(room.Limit))
	}
}
