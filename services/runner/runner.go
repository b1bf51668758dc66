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
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/fair"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
)

// Options configure a runner. Only NATS is required.
type Options struct {
	NATS *nats.Conn
	// ConfigFile names the providers and programs. A turn goes to a runner that has what it needs.
	ConfigFile string
	// Hidden names the files and folders, beside ConfigFile, that programs and MCP servers must not reach.
	Hidden []string
	// DataDir, if set, is where the runner notes what NATS has acknowledged, to notice if that is lost.
	DataDir string
	// Runtimes are offered by name, like the file's programs, to the operator's organizations.
	Runtimes map[string]runtimes.Runtime
	// MaxTurns is how many turns may run at once: 1,024 by default.
	MaxTurns int
	// DrainTimeout is how long running turns get once Run's context ends: 30 s by default.
	DrainTimeout time.Duration
	// Sole says that the deployment has no other runner of its own, so that what stopped runners
	// offered is withdrawn at once, and not after a minute.
	Sole bool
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
	stopWatching, err := log.Watch(ctx, options.DataDir, ops.Runner)
	if err != nil {
		return err
	}
	defer stopWatching()
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	defer context.AfterFunc(log.Outdated(), die)()
	work, stopWork := context.WithCancelCause(life)
	defer stopWork(nil)
	r := &runner{
		id: ids.New(ids.Short), log: log, catalog: catalog, lease: cmp.Or(options.lease, defaultLease),
		maxHistory: cmp.Or(options.maxHistory, defaultMaxHistory), draining: ctx.Done(), work: work, life: life,
	}
	slots := cmp.Or(options.MaxTurns, 1024)
	metrics.TurnSlots.Set(float64(slots))
	disturb := func() { r.disturbed.Store(new(time.Now())) }
	disturb()
	if err := log.OnDisturbance(life, disturb); err != nil {
		return err
	}
	withdraw, err := r.keepOffer(ctx, options.Sole)
	if err != nil {
		return err
	}
	defer withdraw()
	if ctx.Err() != nil {
		return nil
	}
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Runner, Log: log, Metadata: map[string]string{"runner": r.id}})
	if err != nil {
		return err
	}
	defer leave()
	if err := catalog.listTools(ctx, log.Conn()); err != nil {
		return err
	}
	line, err := fair.Join(ctx, fair.Options{
		Log: log, Name: "turns", Queue: "runners", Lease: r.lease, Size: slots, Sort: r.demandOf, Serves: r.serves, Do: r.handle,
	})
	if err != nil {
		return err
	}
	if options.Ready != nil {
		options.Ready()
	}

	log.EachPartition(ctx, func(partition int) {
		line.Consume(log.Partition(partition), eventlog.ClassSubject(partition, events.ClassCommand), nil)
	})

	timeout := cmp.Or(options.DrainTimeout, 30*time.Second)
	slog.Info("the runner is draining", "turns", line.Running(), "timeout", timeout)
	defer time.AfterFunc(timeout, func() { stopWork(errShutdown) }).Stop()
	defer time.AfterFunc(timeout+farewell, die).Stop()
	line.Leave()
	_ = options.NATS.FlushTimeout(time.Second) // The last acks only save a redelivery.
	return nil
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
