// Package eventlog is all of houston's use of JetStream: guarded appends, reads, feeds, work
// queues and blobs.
package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// What can go wrong with a read or a write.
var (
	// ErrConflict says that the guard failed. Nothing was stored, and this write never will be.
	ErrConflict = errors.New("the log has moved on")
	// ErrUnavailable says that NATS did not answer or refused. Nothing was stored.
	ErrUnavailable = errors.New("the log is unavailable")
	// ErrOutcomeUnknown says that the write may have been stored, or may yet be.
	ErrOutcomeUnknown = errors.New("cannot tell whether the write was stored")
	// ErrNotFound says that the stream's leader has no such message.
	ErrNotFound = errors.New("no such message in the log")
)

// Log is a prepared deployment's streams.
type Log struct {
	// Control holds the directory, on houston.control.>.
	Control *Stream
	// Deliveries holds webhook attempts, on houston.delivery.>.
	Deliveries *Stream

	conn       *nats.Conn
	js         jetstream.JetStream
	blobs      *Stream
	partitions sync.Map // int → *Stream
	count      atomic.Int64
	watcher    *watcher
	keys       atomic.Pointer[Keys]
	outdated   context.Context
	outdate    context.CancelCauseFunc
}

// Open waits until the streams exist and have been upgraded, so that services may start before
// `houston init` or NATS itself. It refuses a stored format that is newer than this binary's.
func Open(ctx context.Context, conn *nats.Conn) (*Log, error) {
	return open(ctx, conn, len(upgradeSteps()))
}

// OpenToRead is [Open] that also takes streams of an older format, and leaves them as they are.
func OpenToRead(ctx context.Context, conn *nats.Conn) (*Log, error) { return open(ctx, conn, 0) }

func open(ctx context.Context, conn *nats.Conn, leastStep int) (*Log, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	l := newLog(conn, js)
	for tries := 0; ; tries++ {
		layout, err := readLayout(ctx, js)
		if err == nil {
			err = refuseHalfRestored(ctx, js)
		}
		if err == nil && layout.Step < leastStep {
			err = errOlderFormat
		}
		if err == nil {
			l.count.Store(int64(layout.Partitions))
			return l, nil
		}
		if errors.Is(err, ErrNewerFormat) {
			return nil, err
		}
		if tries%40 == 4 {
			slog.Warn("waiting for NATS and for the streams that `houston init` creates", "error", err)
		}
		if !Pause(ctx, 250*time.Millisecond) {
			return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

func newLog(conn *nats.Conn, js jetstream.JetStream) *Log {
	l := &Log{conn: conn, js: js, watcher: newWatcher()}
	l.outdated, l.outdate = context.WithCancelCause(context.Background())
	l.Control, l.Deliveries, l.blobs = l.stream(controlStream), l.stream(deliveryStream), l.stream(blobStream)
	return l
}

// Conn is the connection, for what travels over core NATS.
func (l *Log) Conn() *nats.Conn { return l.conn }

// Partitions is how many partitions there were when this was last read.
func (l *Log) Partitions() int { return int(l.count.Load()) }

// Partition is the stream that holds one partition's agent logs.
func (l *Log) Partition(partition int) *Stream {
	stream, ok := l.partitions.Load(partition)
	if !ok {
		made := l.stream(partitionStream(partition))
		made.syncSubject = CountSubject(partition, "sync") // No organization has so short an id.
		stream, _ = l.partitions.LoadOrStore(partition, made)
	}
	return stream.(*Stream)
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
		if !Pause(ctx, 2*time.Second) {
			return
		}
		l.refresh(ctx)
	}
}

// OnDisturbance calls notice after each reconnect and each election of a leader, until ctx ends.
// At such times messages are lost, and live processes look dead.
func (l *Log) OnDisturbance(ctx context.Context, notice func()) error {
	elections, err := l.conn.Subscribe("$JS.EVENT.ADVISORY.*.LEADER_ELECTED.>", func(msg *nats.Msg) {
		if !isFeedAdvisory(msg.Subject) {
			notice()
		}
	})
	if err != nil {
		return fmt.Errorf("watch for elections: %w", err)
	}
	reconnects := l.conn.StatusChanged(nats.CONNECTED)
	go func() {
		defer l.conn.RemoveStatusListener(reconnects)
		for {
			select {
			case _, open := <-reconnects:
				if !open {
					return
				}
				notice()
			case <-ctx.Done():
				_ = elections.Unsubscribe()
				return
			}
		}
	}()
	return nil
}

func (l *Log) stream(name string) *Stream {
	return &Stream{log: l, conn: l.conn, js: l.js, name: name, outdated: l.outdated}
}

func partitionStream(partition int) string { return "HOUSTON_LOG_" + strconv.Itoa(partition) }

// Pause waits between tries. It returns false, early, if ctx ends.
func Pause(ctx context.Context, wait time.Duration) bool {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}
