// Package runner claims turns from the log and runs them. Any number may run at once.
package runner

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/directory"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/ids"
	"github.com/houston/houston/internal/metrics"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
)

// Options configure a runner. Only NATS is required.
type Options struct {
	NATS *nats.Conn
	// ConfigFile names the providers and programs. All runners should have the same.
	ConfigFile string
	// Hidden names the files and folders, beside ConfigFile, that programs and MCP servers must not reach.
	Hidden []string
	// Runtimes are offered by name, like the file's programs, to the operator's organizations.
	Runtimes map[string]runtimes.Runtime
	// MaxTurns is how many turns may run at once: 1,024 by default.
	MaxTurns int
	// DrainTimeout is how long running turns get once Run's context ends: 30 s by default.
	DrainTimeout time.Duration
	// Ready is called once gateways can see what this runner offers.
	Ready func()

	// lease and maxHistory are made smaller by tests.
	lease      time.Duration
	maxHistory int
}

const (
	// defaultLease is how long a holder may be silent before others ask whether it lives.
	// Its other timers are fractions and multiples of this.
	defaultLease = 4 * time.Second
	// defaultMaxHistory bounds the earlier turns that one turn holds in memory. With no bound, a long
	// conversation would kill each runner that took it, with all their other turns.
	defaultMaxHistory = 256 << 20
	// pullSize keeps one runner from taking a whole burst that others could share.
	pullSize = 64
	// farewell is how long, after the drain, turns get to stop and store their release.
	farewell = 3 * time.Second
)

type runner struct {
	id      string
	log     *eventlog.Log
	catalog *catalog
	lease   time.Duration
	// maxHistory is in bytes.
	maxHistory int

	// slots has one entry for each job in hand.
	slots chan struct{}
	jobs  sync.WaitGroup
	// held has a [claim] for each turn that this runner is executing.
	held sync.Map
	// disturbed is when NATS last did something that makes live runners look dead.
	disturbed atomic.Pointer[time.Time]

	// Shutdown has three stages: draining closes, then work ends, then life ends.
	draining <-chan struct{}
	work     context.Context
	life     context.Context
}

// Run takes turns until ctx ends, then drains: it hands model turns over between steps and
// waits for programs, up to the drain timeout.
func Run(ctx context.Context, options Options) (err error) {
	file, err := config.Load(options.ConfigFile)
	if err != nil {
		return err
	}
	catalog, err := newCatalog(file, options)
	if err != nil {
		return err
	}
	defer catalog.close()
	log, err := eventlog.Open(ctx, options.NATS)
	if err != nil {
		return err
	}
	ctx, finish := log.WhileCurrent(ctx)
	defer finish(&err)
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	defer context.AfterFunc(log.Outdated(), die)()
	work, stopWork := context.WithCancelCause(life)
	defer stopWork(nil)
	r := &runner{
		id: ids.New(ids.Short), log: log, catalog: catalog, lease: cmp.Or(options.lease, defaultLease),
		slots: make(chan struct{}, cmp.Or(options.MaxTurns, 1024)), maxHistory: cmp.Or(options.maxHistory, defaultMaxHistory),
		draining: ctx.Done(), work: work, life: life,
	}
	metrics.TurnSlots.Set(float64(cap(r.slots)))
	disturb := func() { r.disturbed.Store(new(time.Now())) }
	disturb()
	if err := log.OnDisturbance(life, disturb); err != nil {
		return err
	}
	if !r.insist(ctx, "record what this runner offers", func() error { return directory.PublishOffer(ctx, log, catalog.offer) }) {
		return nil
	}
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Runner, Log: log, Metadata: map[string]string{"runner": r.id}})
	if err != nil {
		return err
	}
	defer leave()
	if options.Ready != nil {
		options.Ready()
	}

	log.EachPartition(ctx, func(partition int) { r.pull(ctx, partition) })

	timeout := cmp.Or(options.DrainTimeout, 30*time.Second)
	slog.Info("the runner is draining", "turns", len(r.slots), "timeout", timeout)
	defer time.AfterFunc(timeout, func() { stopWork(errShutdown) }).Stop()
	defer time.AfterFunc(timeout+farewell, die).Stop()
	r.jobs.Wait()
	_ = options.NATS.FlushTimeout(time.Second) // The last acks only save a redelivery.
	return nil
}

// pull takes a partition's commands, as many as there is room for, until ctx ends.
func (r *runner) pull(ctx context.Context, partition int) {
	var queue *eventlog.Queue
	for r.awaitRoom(ctx) {
		r.insist(ctx, "take commands", func() (err error) {
			if queue == nil {
				subject := eventlog.ClassSubject(partition, events.ClassCommand)
				if queue, err = r.log.Partition(partition).Queue(ctx, "runners", subject, r.lease); err != nil {
					return err
				}
			}
			if err = queue.Pull(ctx, min(max(cap(r.slots)-len(r.slots), 1), pullSize), r.take); err != nil {
				queue = nil
			}
			return err
		})
	}
}

func (r *runner) awaitRoom(ctx context.Context) bool {
	select {
	case r.slots <- struct{}{}:
		<-r.slots
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

func (r *runner) take(job eventlog.Job) {
	select {
	case r.slots <- struct{}{}:
		r.jobs.Go(func() {
			defer func() { <-r.slots }()
			r.handle(job)
		})
	default:
		// Another partition's puller counted on the same room.
		job.Later(0)
	}
}

// insist repeats an operation until it succeeds, and returns false if ctx ends first.
func (r *runner) insist(ctx context.Context, what string, operation func() error) bool {
	for tries := 0; ; tries++ {
		err := operation()
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if tries%50 == 5 {
			slog.Warn("cannot "+what+"; still trying", "error", err)
		}
		eventlog.Pause(ctx, 200*time.Millisecond)
	}
}
