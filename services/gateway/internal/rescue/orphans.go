package rescue

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

// askedAtOnce bounds the questions to holders that are under way for one partition.
const askedAtOnce = 256

// WatchRunners calls [Orphans] whenever a runner dies, until ctx ends.
func WatchRunners(ctx context.Context, log *store.Log, x *index.Index) error {
	return holder.WatchRunners(ctx, log.Conn, func(runner string) {
		slog.Warn("a runner has died, so its turns go to others", "runner", runner)
		Orphans(ctx, log, x)
	})
}

// Orphans offers the runners each open turn for which none listens, without waiting for its lease to end.
func Orphans(ctx context.Context, log *store.Log, x *index.Index) {
	ctx, cancel := context.WithTimeout(ctx, every)
	defer cancel()
	var partitions errgroup.Group
	for number := range log.Partitions() {
		partitions.Go(func() error { return partition{log, x, number}.hastenOrphans(ctx) })
	}
	if err := partitions.Wait(); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		slog.Warn("cannot offer a dead runner's turns at once; they wait for their leases", "error", err)
	}
}

func (p partition) hastenOrphans(ctx context.Context) error {
	if err := p.index.Sync(ctx, events.Agent{Partition: p.number, Org: "*", ID: "*"}); err != nil {
		return err
	}
	turns, err := p.index.OpenTurns(p.number)
	if err != nil || len(turns) == 0 {
		return err
	}
	s, starts := p.log.Partition(p.number), make([]uint64, len(turns))
	for i, turn := range turns {
		starts[i] = turn.Start
	}
	// A backlog that came round again would hold up the turns that were running.
	starts = jobs.NotWaiting(ctx, s, jobs.Runners, starts)
	hasten, err := jobs.Hastener(ctx, s, jobs.Runners)
	if err != nil {
		return err
	}
	var asking errgroup.Group
	asking.SetLimit(askedAtOnce)
	for _, start := range starts {
		asking.Go(func() error {
			if holder.Absent(ctx, p.log.Conn, events.Agent{Partition: p.number}, start) {
				hasten(start)
			}
			return nil
		})
	}
	return asking.Wait()
}
