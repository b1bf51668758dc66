// Package index is a gateway's cache of the commands, entries and endings in the log: small rows and
// positions in a bbolt file, and no text. A file that is missing or damaged is rebuilt.
package index

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// lagTimeout is how long a request waits for the index to reach the log.
const lagTimeout = 5 * time.Second

// Index follows every partition of the log.
type Index struct {
	path string
	file atomic.Pointer[file]
	log  *store.Log
	// lendFrom is the size from which other gateways get a copy.
	lendFrom int64

	mu         sync.Mutex
	partitions map[int]progress
	// advanced is closed and replaced whenever any partition moves.
	advanced chan struct{}
	// alarmed is closed and replaced whenever timers change.
	alarmed chan struct{}
}

type progress struct {
	position uint64
	// verified says that the rows were checked against the stream, and loaded that they have
	// also caught up with it since.
	verified, loaded bool
	// floor is how far the rows had come when they were last thrown away. Until they are back
	// there, or at the log's end, a reader would miss what it has waited for.
	floor uint64
	// drained is the last position at which no more events were waiting.
	drained uint64
	// builds counts the times that they were thrown away.
	builds int
}

func (p *progress) restart() { *p = progress{floor: max(p.floor, p.position), builds: p.builds + 1} }

// Build changes before a partition's rows are thrown away, after which a position may mean another event.
func (x *Index) Build(partition int) int { return x.progress(partition).builds }

// Open opens or creates the index file. Nothing is followed until [Index.Run].
func Open(path string, log *store.Log) (*Index, error) {
	db, err := openFile(path)
	if err != nil {
		return nil, err
	}
	x := &Index{path: path, log: log, lendFrom: worthCopying, partitions: map[int]progress{}, advanced: make(chan struct{}), alarmed: make(chan struct{})}
	x.file.Store(newFile(db))
	return x, nil
}

// Close makes the file durable and closes it.
func (x *Index) Close() error {
	f := x.file.Load()
	if f.sound.Err() != nil {
		return writeMarker(x.path, nil)
	}
	return closeFile(f.db)
}

// Run follows the log until ctx ends. It tells the listeners of each event, once it can be read back.
// A posting of the books comes with "*" as its agent's ID.
func (x *Index) Run(ctx context.Context, listeners ...func(events.Agent, stream.Message)) {
	applied := func(agent events.Agent, message stream.Message) {
		for _, listener := range listeners {
			listener(agent, message)
		}
	}
	x.borrow(ctx)
	for ctx.Err() == nil {
		f := x.file.Load()
		whileSound, stop := context.WithCancel(ctx)
		context.AfterFunc(f.sound, stop)
		var beside sync.WaitGroup
		beside.Go(func() { f.releasePages(whileSound) })
		beside.Go(func() { x.lend(whileSound, f) })
		x.followAll(whileSound, applied)
		stop()
		if beside.Wait(); ctx.Err() == nil {
			x.replace(ctx, f)
		}
	}
}

func (x *Index) followAll(ctx context.Context, applied func(events.Agent, stream.Message)) {
	x.log.EachPartition(ctx, func(partition int) {
		pace.Repeat(ctx, 100*time.Millisecond, func() error {
			err := x.follow(ctx, partition, applied)
			if errors.Is(err, stream.ErrRewritten) {
				slog.Warn("the log was restored or replaced, or has lost events; rebuilding the index", "partition", partition)
				x.update(partition, (*progress).restart)
				err = x.file.Load().update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(partitionKey(partition)) })
			}
			return err
		}, "the index cannot follow the log; still trying", "partition", partition)
	})
}

func (x *Index) follow(ctx context.Context, partition int, applied func(events.Agent, stream.Message)) error {
	// A loss in the middle of the log leaves the stamp true, and rows of events that are gone.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(x.log.Damage.NextLoss(partition), stop)()
	losses := row{}.putNumber(uint64(len(x.log.Damage.KnownLosses(partition))))
	var stamp stream.Stamp
	stale := false
	err := x.file.Load().update(func(tx *bbolt.Tx) error {
		tables, err := createTables(tx, partition)
		if err != nil {
			return err
		}
		if stamp = tables.stamp(); stamp.Position == 0 {
			return tables.root.Put(lossesKey, losses)
		}
		stale = !bytes.Equal(tables.root.Get(lossesKey), losses)
		return nil
	})
	if err != nil {
		return err
	} else if stale {
		return stream.ErrRewritten
	}
	reported, turns := time.Now(), running(0)
	return agentlog.Follow(ctx, x.log.Partition(partition), partition, stamp, func(batch []stream.Message, waiting uint64) error {
		if len(batch) > 0 {
			if err := x.apply(partition, batch, skim); err != nil {
				return err
			}
			stamp = batch[len(batch)-1].Stamp()
		}
		x.update(partition, func(p *progress) {
			p.position, p.verified, p.loaded = stamp.Position, true, p.loaded || waiting < loadedWithin
			if waiting == 0 {
				p.floor, p.drained = min(p.floor, p.position), p.position
			}
			if !p.loaded && time.Since(reported) > 2*time.Second {
				slog.Info("building the index", "partition", partition, "position", stamp.Position, "eventsLeft", waiting)
				reported = time.Now()
			}
		})
		for _, message := range batch {
			agent, class, _ := events.ParseSubject(message.Subject)
			if org, posted := books.OrgOf(partition, message.Subject); posted {
				agent = org
			}
			turns.see(class)
			applied(agent, message)
		}
		pace.Pause(ctx, turns.linger(len(batch), waiting))
		return nil
	})
}

// loadedWithin is a backlog that requests wait out unnoticed. A busy log may never show none.
const loadedWithin = 1000

func (x *Index) update(partition int, change func(*progress)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	p := x.partitions[partition]
	change(&p)
	x.partitions[partition] = p
	close(x.advanced)
	x.advanced = make(chan struct{})
}

func (x *Index) progress(partition int) progress {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.partitions[partition]
}

// await returns once holds is true. It is called with the lock held.
func (x *Index) await(ctx context.Context, holds func() bool) error {
	for {
		x.mu.Lock()
		done, advanced := holds(), x.advanced
		x.mu.Unlock()
		if done {
			return nil
		}
		if !pace.Await(ctx, advanced) {
			return fmt.Errorf("%w: the index is behind the log", stream.ErrUnavailable)
		}
	}
}

// Loaded returns once every partition has caught up, or with an error when ctx ends.
func (x *Index) Loaded(ctx context.Context) error {
	return x.await(ctx, func() bool {
		for partition := range x.log.Partitions() {
			if !x.partitions[partition].loaded {
				return false
			}
		}
		return true
	})
}
