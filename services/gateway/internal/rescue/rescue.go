// Package rescue looks after the turns that no job would bring to a runner, as when a file of NATS
// was damaged or a job was acknowledged by hand. Any number of gateways may do so at once.
package rescue

import (
	"context"
	"errors"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/services/gateway/internal/index"
)

const (
	every = 5 * time.Second
	// passTimeout ends a pass that would otherwise wait out an outage. The next goes on from there.
	passTimeout = 30 * time.Second
)

// Run makes a pass now and every few seconds, until ctx ends.
func Run(ctx context.Context, log *store.Log, x *index.Index) {
	pace.Repeat(ctx, every, func() error { return pass(ctx, log, x) }, "cannot look for turns that have no job; still trying")
}

func pass(ctx context.Context, log *store.Log, x *index.Index) (err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	for _, s := range log.All() {
		err = errors.Join(err, jobs.Rewind(ctx, s))
	}
	for number := range log.Partitions() {
		err = errors.Join(err, partition{log, x, number}.rescue(ctx))
	}
	return err
}

type partition struct {
	log    *store.Log
	index  *index.Index
	number int
}

func (p partition) rescue(ctx context.Context) error {
	turns, err := p.index.OpenTurns(p.number)
	if err != nil || len(turns) == 0 {
		return err
	}
	for _, turn := range turns {
		err = errors.Join(err, p.failIfLost(ctx, turn))
	}
	return errors.Join(err, jobs.RequeueTurns(ctx, p.log.Partition(p.number), func(fresh bool) (starts []uint64, err error) {
		if fresh {
			if err := p.index.Sync(ctx, events.Agent{Partition: p.number, Org: "*", ID: "*"}); err != nil {
				return nil, err
			}
		}
		turns, err := p.index.OpenTurns(p.number)
		for _, turn := range turns {
			if !turn.Overtaken {
				starts = append(starts, turn.Start)
			}
		}
		return starts, err
	}))
}

// failIfLost needs no runner, and its ending fences any that still holds the turn.
func (p partition) failIfLost(ctx context.Context, turn index.OpenTurn) error {
	if lost, err := p.log.Damage.LostAfter(ctx, p.number, turn.Start); !lost {
		return err
	}
	return p.log.Agent(turn.Agent).Abandon(ctx, turn.Start, events.CauseLoss)
}
