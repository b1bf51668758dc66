// Package worker is the runtime that stands in for a user's worker. It gives a turn to one, stores
// what that writes, and gives the turn to another if it dies or falls silent.
//
// A worker has a turn for one session. Each event that it causes is marked with that, so the runner
// that takes the turn over goes on with the same worker.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/ops/metrics"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/remote"
)

const (
	// lease is how long a worker may leave a turn out of its heartbeats.
	lease = 5 * pools.Beat
	// steady is how long some worker of the pool must have been heard before silence is held against one.
	// After a gateway's death, each has had its chance by then.
	steady = 5 * pools.Beat / 2
	// A turn whose pool is down leaves its runner's slot after one of these: with no worker, or with a silent one.
	unassignedStay, silentStay = pools.Beat, 2 * lease
	// look is how often a turn checks these.
	look = pools.Beat / 4
)

// Turn is what the runner's handle offers beyond [runtimes.Turn].
type Turn interface {
	runtimes.Turn
	Leg() uint64
	RecordAll([]*eventsv1.Event) error
	Holds() bool
	Afterwards(func(ended bool))
}

// Runtime runs the turns of all pools.
type Runtime struct {
	Conn   *nats.Conn
	Roster *pools.Roster
	Remote *remote.Agents
	// Crowded reports whether any turn waits for a slot of this runner's.
	Crowded func() bool
	// MaxJournal bounds, in bytes, what one run stores.
	MaxJournal int

	offers offers
}

// Lacks reports whether a turn runs on a pool of which no worker is up.
func (r *Runtime) Lacks(org string, command *eventsv1.Started) bool {
	name := command.GetSettings().GetWorker()
	return name != "" && !r.Roster.Up(pools.Pool{Org: org, Name: name}, 0)
}

// standIn is one attempt at a worker's turn. Only the goroutine of Run uses it, but for its door.
type standIn struct {
	*Runtime
	turn Turn
	info runtimes.Info
	pool pools.Pool
	door *door

	// first is the turn that began the run.
	first   runtimes.Past
	journal journal
	bundle  bundle
	// receipt answers the session's last write that this runner has done.
	receipt *workerv1.Receipt

	// unfetched are the answers to reads that may still be in memory.
	unfetched []func() bool

	// These are read when first wanted.
	files   *workspace.Workspace
	history []*workerv1.Message
}

// Run implements [runtimes.Runtime].
func (r *Runtime) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	info := turn.Info()
	s := &standIn{Runtime: r, turn: turn.(Turn), info: info, pool: pools.Pool{Org: info.OrgID, Name: info.Command.GetSettings().GetWorker()}}
	if err := s.recall(ctx); err != nil {
		return runtimes.Outcome{}, err
	}
	if err := s.endWaits(ctx); err != nil {
		return runtimes.Outcome{}, err
	}
	if err := s.openDoor(ctx); err != nil {
		return runtimes.Outcome{}, errors.Join(runtimes.ErrHandOver, err)
	}
	var timeUp <-chan time.Time
	for {
		if s.journal.session.ID == "" {
			if err := s.assign(ctx); err != nil {
				return runtimes.Outcome{}, err
			}
		}
		// The time that a turn waits for its first worker does not count.
		if limit, _ := info.TimeLimit(); limit > 0 && timeUp == nil {
			timeUp = time.After(limit)
		}
		outcome, err := s.serve(ctx, timeUp)
		// However the session ends, what its steps came to is worth keeping.
		if err = cmp.Or(s.flush(), err); err != nil {
			return runtimes.Outcome{}, err
		} else if outcome != nil {
			return *outcome, nil
		}
	}
}

// serve does what the session's worker asks, until the leg has an outcome or the session is dismissed.
func (s *standIn) serve(ctx context.Context, timeUp <-chan time.Time) (*runtimes.Outcome, error) {
	ticks := time.NewTicker(look)
	defer ticks.Stop()
	for s.journal.session.ID != "" {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.turn.Draining():
			return nil, runtimes.ErrHandOver
		case <-timeUp:
			_, reached := s.info.TimeLimit()
			return nil, reached
		case <-s.bundle.due:
			if err := s.flush(); err != nil {
				return nil, err
			}
		case asked := <-s.door.requests:
			if outcome, err := s.answer(ctx, asked); outcome != nil || err != nil {
				s.door.last = asked
				return outcome, err
			}
		case <-ticks.C:
			switch silence, worker := s.door.silence(); {
			case silence > lease && s.Roster.Up(s.pool, steady):
				return nil, s.lose("a worker fell silent, so its turn goes to another", worker, silence)
			case silence > pools.RedialWithin && s.Roster.Died(s.pool, worker):
				return nil, s.lose("a worker hung up, so its turn goes to another", worker, silence)
			case silence > silentStay && s.Roster.Down(s.pool):
				return nil, s.awaitWorker()
			}
		}
	}
	return nil, nil
}

// answer leaves a request that ends the leg to be answered once the ending is stored.
func (s *standIn) answer(ctx context.Context, asked *request) (*runtimes.Outcome, error) {
	write := asked.GetWrite()
	if write == nil && asked.GetSession() == s.journal.session.ID {
		return nil, s.answerRead(ctx, asked)
	}
	switch s.journal.session.Take(asked.GetSession(), write.GetNumber()) {
	case pools.Foreign:
		asked.settle(workerv1.Status_STATUS_RETRY) // The door has changed since, and tells the next try.
	case pools.Delayed:
		asked.settle(workerv1.Status_STATUS_OK)
	case pools.Repeated:
		asked.reply(s.receipt)
	case pools.Taken:
		receipt := &workerv1.Receipt{Status: workerv1.Status_STATUS_OK}
		s.receipt = receipt
		if outcome, err := s.write(ctx, write); outcome != nil || err != nil {
			return outcome, err
		}
		asked.reply(receipt)
	}
	return nil, nil
}

func (s *standIn) dismiss(lost bool) error {
	err := s.record(&eventsv1.Event{Body: &eventsv1.Event_Dismissed{Dismissed: &eventsv1.Dismissed{Session: s.journal.session.ID, Lost: lost}}})
	if err == nil {
		s.door.admit("", 0)
	}
	return err
}

func (s *standIn) lose(warning, worker string, silence time.Duration) error {
	if s.journal.session.Lost+1 >= events.MaxRunners {
		return fmt.Errorf("gave up after %d workers stopped while running this turn", events.MaxRunners)
	}
	metrics.WorkersLost.Inc()
	slog.Warn(warning, "mission", s.info.MissionID, "org", s.pool.Org, "pool", s.pool.Name, "worker", worker, "silent", silence.Round(time.Millisecond))
	return s.dismiss(true)
}

// awaitWorker says why nothing happens, and leaves the turn to the line. A silent worker keeps its session.
func (s *standIn) awaitWorker() error {
	if err := s.turn.Record(&eventsv1.Event{Body: &eventsv1.Event_AwaitsWorker{AwaitsWorker: s.pool.Name}}); err != nil {
		return err
	}
	return runtimes.ErrHandOver
}
