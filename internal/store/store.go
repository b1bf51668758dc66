// Package store opens what a deployment keeps in NATS. The packages below it are all of houston's
// use of JetStream: stream and layout at the bottom, and above them one for each thing that is kept.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/damage"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/pkg/events"
)

// Log is a prepared deployment's streams.
type Log struct {
	*layout.Streams
	Blobs  blob.Store
	Room   *room.Keeper
	Damage *damage.Watcher

	keys    atomic.Pointer[keyring.Keys]
	outdate context.CancelCauseFunc
}

// New is for those who make the streams. Others use [Open].
func New(conn *nats.Conn) (*Log, error) {
	outdated, outdate := context.WithCancelCause(context.Background())
	streams, err := layout.NewStreams(outdated, conn)
	l := &Log{Streams: streams, Damage: damage.NewWatcher(streams), outdate: outdate}
	l.Room = room.NewKeeper(l.Damage.Hurry)
	l.Blobs, l.Damage.Sighted = blob.Store{Chunks: streams.Chunks, Room: l.Room}, l.Room.Measure
	return l, err
}

// Open waits until the streams exist and have been upgraded, so that services may start before
// `houston init` or NATS itself. It refuses a stored format that is newer than this binary's.
func Open(ctx context.Context, conn *nats.Conn) (*Log, error) { return open(ctx, conn, layout.Steps) }

// OpenToRead is [Open] that also takes streams of an older format, and leaves them as they are.
func OpenToRead(ctx context.Context, conn *nats.Conn) (*Log, error) { return open(ctx, conn, 0) }

func open(ctx context.Context, conn *nats.Conn, leastStep int) (*Log, error) {
	l, err := New(conn)
	if err != nil {
		return nil, err
	}
	for tries := 0; ; tries++ {
		found, err := layout.Read(ctx, l.JS)
		if err == nil {
			err = layout.RefuseHalfRestored(ctx, l.JS)
		}
		if err == nil && found.Step < leastStep {
			err = layout.ErrOlderFormat
		}
		if err == nil {
			l.Grow(found.Partitions)
			return l, nil
		}
		if errors.Is(err, layout.ErrNewerFormat) {
			return nil, err
		}
		if tries%40 == 4 {
			slog.Warn("waiting for NATS and for the streams that `houston init` creates", "error", err)
		}
		if !pace.Pause(ctx, 250*time.Millisecond) {
			return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// Agent is one agent's log.
func (l *Log) Agent(agent events.Agent) agentlog.Log {
	return agentlog.Log{Agent: agent, Stream: l.Partition(agent.Partition), Blobs: l.Blobs, Room: l.Room}
}

// Admit returns [room.ErrFull] or [damage.ErrDamaged] unless new work of a size can be kept. It does not ask NATS.
func (l *Log) Admit(size int) error {
	if l.Damage.Damaged() {
		return damage.ErrDamaged
	}
	return l.Room.ForNewWork(size)
}

// Keys opens the key ring and follows it. After a rotation to a secret key that this process was not
// given, the log is outdated.
func (l *Log) Keys(ctx context.Context, key *seal.Key) (*keyring.Keys, error) {
	keys, err := keyring.Open(ctx, l.Control, key)
	if err == nil {
		l.keys.Store(keys)
	}
	return keys, err
}

// EachPartition runs work for every partition, those added later too, and returns once ctx has
// ended and all the work has returned.
func (l *Log) EachPartition(ctx context.Context, work func(partition int)) {
	var running sync.WaitGroup
	defer running.Wait()
	for started := 0; ; {
		for ; started < l.Partitions(); started++ {
			partition := started
			running.Go(func() { work(partition) })
		}
		if !pace.Pause(ctx, 2*time.Second) {
			return
		}
		l.refresh(ctx)
	}
}

// refresh notices another secret key, a newer format and added partitions.
func (l *Log) refresh(ctx context.Context) {
	if found, err := layout.Read(ctx, l.JS); err == nil {
		l.Grow(found.Partitions)
	} else if errors.Is(err, layout.ErrNewerFormat) {
		l.outdate(err)
	}
	if keys := l.keys.Load(); keys != nil && errors.Is(keys.Refresh(ctx), keyring.ErrWrongKey) {
		l.outdate(keyring.ErrWrongKey)
	}
}

// Attend is what every service does while it runs. It watches for losses, with a data folder that may
// be "", and gives a context that also ends once the log is outdated. The service defers finish on its
// error, which then says so, and does that before it looks at Attend's own error.
func (l *Log) Attend(ctx context.Context, service, dir string) (current context.Context, finish func(*error), err error) {
	current, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(l.Outdated, func() {
		slog.Error("stopping", "error", context.Cause(l.Outdated))
		cancel()
	})
	// Without this notice, the next look of [Log.EachPartition] finds the same.
	updates, _ := l.Conn.Subscribe("$JS.EVENT.ADVISORY.STREAM.UPDATED."+layout.ControlStream, func(*nats.Msg) { l.refresh(current) })
	stopWatching, err := l.Damage.Watch(current, dir, service)
	finish = func(err *error) {
		if stopWatching != nil {
			stopWatching()
		}
		stop()
		cancel()
		_ = updates.Unsubscribe() // It fails only with the connection.
		*err = cmp.Or(context.Cause(l.Outdated), *err)
	}
	return current, finish, err
}
