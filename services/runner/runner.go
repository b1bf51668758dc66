// Package runner claims turns from the log and runs them. Any number may run at once.
package runner

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/store/jobs/fair"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/turn"
	"github.com/houston/houston/services/runner/internal/worker"
)

// Options configure a runner. Only NATS is required.
type Options struct {
	// NATS should reconnect within 200 ms, jitter included. If not, this runner's death is noticed only when its leases end.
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
	// offered is withdrawn, and what they held is taken over, at once.
	Sole bool
	// Ready is called once gateways can see what this runner offers.
	Ready func()

	// Tests change these.
	shareFor   time.Duration
	lease      time.Duration
	maxHistory int
}

const (
	// defaultLease is how long a holder may be silent before others ask whether it lives.
	// Its other timers are fractions and multiples of this.
	defaultLease = 4 * time.Second
	// defaultShareFor is as long as text waits for more.
	defaultShareFor = 50 * time.Millisecond
	// defaultMaxHistory bounds the earlier turns that one turn holds in memory. With no bound, a long
	// conversation would kill each runner that took it, with all their other turns.
	defaultMaxHistory = 256 << 20
	// farewell is how long, after the drain, turns get to stop and store their release.
	farewell = 3 * time.Second
)

type runner struct {
	turn.Runner
	catalog *catalog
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
	log, err := store.Open(ctx, options.NATS)
	if err != nil {
		return err
	}
	ctx, finish, err := log.Attend(ctx, ops.Runner, options.DataDir)
	defer finish(&err)
	if err != nil {
		return err
	}
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	defer die()
	defer context.AfterFunc(log.Outdated, die)()
	work, stopWork := context.WithCancelCause(life)
	defer stopWork(nil)
	r := &runner{catalog: catalog, Runner: turn.Runner{
		ID: ids.New(ids.Short), Log: log, RuntimeFor: catalog.runtimeFor, Lease: cmp.Or(options.lease, defaultLease),
		MaxHistory: cmp.Or(options.maxHistory, defaultMaxHistory), Draining: ctx.Done(), Work: work, Life: life,
		ShareFor: cmp.Or(options.shareFor, defaultShareFor), Memory: turn.NewMemory(),
	}}
	var joined atomic.Pointer[fair.Line]
	roster, err := pools.Watch(life, log.Conn, func() {
		if line := joined.Load(); line != nil {
			line.Reconsider()
		}
	})
	if err != nil {
		return err
	}
	workers := &worker.Runtime{Conn: log.Conn, Roster: roster, Remote: catalog.remote, MaxJournal: r.MaxHistory}
	workers.Crowded = func() bool { line := joined.Load(); return line != nil && line.Crowded() }
	catalog.workers, r.LacksWorker = workers, workers.Lacks
	slots := cmp.Or(options.MaxTurns, 1024)
	metrics.TurnSlots.Set(float64(slots))
	r.Poster = books.NewPoster(life, log.Streams, r.ID)
	if !options.Sole {
		r.Disturb() // It may have just missed a disturbance.
	}
	if err := errors.Join(log.OnDisturbance(life, r.Disturb), holder.OnDeath(life, log.Conn, r.Disturb)); err != nil {
		return err
	}
	stopPulse := holder.Pulse(log.Conn, r.ID)
	defer stopPulse()
	withdraw, err := r.keepOffer(ctx, options.Sole)
	if err != nil {
		return err
	}
	defer withdraw()
	if ctx.Err() != nil {
		return nil
	}
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Runner, Log: log, Metadata: map[string]string{"runner": r.ID}})
	if err != nil {
		return err
	}
	defer leave()
	if err := catalog.answer(ctx, log.Conn); err != nil {
		return err
	}
	line, err := fair.Join(ctx, fair.Options{
		Log: log, Name: "turns", Worker: &jobs.Worker{Queue: jobs.Runners, Lease: r.Lease}, Size: slots, Sort: r.demandOf, Serves: r.serves, Do: r.Handle,
	})
	if err != nil {
		return err
	}
	joined.Store(line)
	if options.Ready != nil {
		options.Ready()
	}

	log.EachPartition(ctx, func(partition int) {
		line.Consume(log.Partition(partition), events.ClassSubject(partition, events.ClassCommand), nil)
	})

	timeout := cmp.Or(options.DrainTimeout, 30*time.Second)
	slog.Info("the runner is draining", "turns", line.Running(), "timeout", timeout)
	defer time.AfterFunc(timeout, func() { stopWork(turn.ErrShutdown) }).Stop()
	defer time.AfterFunc(timeout+farewell, die).Stop()
	line.Leave()
	stopPulse()
	_ = options.NATS.FlushTimeout(time.Second) // The last acks only save a redelivery.
	return nil
}
