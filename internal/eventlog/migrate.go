package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/holder"
	"github.com/houston/houston/internal/seal"
	"github.com/houston/houston/pkg/events"
)

// handOverTime is how long older runners get to finish their turns: as long as a drain.
const handOverTime = 30 * time.Second

// upgradeStep must be safe to kill at any point and to repeat. After each one the streams get this
// binary's settings and the step's number, so a step that only needs new settings has nothing to run.
type upgradeStep struct {
	what string
	run  func(context.Context, upgrade) error
}

// upgradeSteps are numbered from 1. Format 1 has been through none. Add at the end, and never remove.
func upgradeSteps() []upgradeStep {
	return []upgradeStep{
		{"take the queues and the streams from older processes", takeOver},
		{"put the sealing key on a key ring", func(ctx context.Context, u upgrade) error {
			return u.ensureRing(ctx, u.key.Format1Ring().Renewed(), u.key)
		}},
	}
}

// keyringStep is the one from which the ring, and not the streams' metadata, identifies the secret key.
const keyringStep = 2

type upgrade struct {
	*Log
	layout Layout
	key    *seal.Key
}

// migrate runs the steps that a layout has not been through.
func (l *Log) migrate(ctx context.Context, layout Layout, key *seal.Key) (Layout, error) {
	l.count.Store(int64(layout.Partitions))
	for _, step := range upgradeSteps()[layout.Step:] {
		slog.Info("upgrading the streams", "step", layout.Step+1, "to", step.what)
		err := step.run(ctx, upgrade{l, layout, key})
		if layout.Format, layout.Step = Format, layout.Step+1; err == nil {
			err = l.configure(ctx, layout)
		}
		if err != nil {
			return layout, fmt.Errorf("upgrade step %d (%s): %w", layout.Step, step.what, err)
		}
	}
	return layout, nil
}

// takeOver leaves older processes no new jobs, and lets their runners finish while they can still write.
func takeOver(ctx context.Context, u upgrade) error {
	for _, stream := range streamNames(u.layout) {
		queues, err := u.Queues(ctx, stream)
		if err != nil {
			return err
		}
		for _, queue := range queues {
			if err := u.remakeQueue(ctx, stream, queue.Bookmark); err != nil {
				return fmt.Errorf("queue %s of %s: %w", queue.Name, stream, unlessFinal(err))
			}
		}
	}
	return u.awaitHolders(ctx)
}

// remakeQueue may be killed with the queue gone or at its start. Jobs that were done then come
// again, as some do after any restore, and find in the log that they were.
func (l *Log) remakeQueue(ctx context.Context, stream string, queue Bookmark) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	name, config := queue.Config.Name, forThisFormat(queue.Config)
	if !slices.Contains([]string{"runners", "webhookers", "erasers"}, name) || config.MaxWaiting == queue.Config.MaxWaiting {
		return nil
	}
	for {
		if err := l.js.DeleteConsumer(ctx, stream, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
		// An older process may have made it again first.
		if _, err := l.js.CreateConsumer(ctx, stream, config); err == nil {
			break
		} else if !errors.Is(err, jetstream.ErrConsumerExists) {
			return err
		}
	}
	_, err := l.js.ResetConsumerToSequence(ctx, stream, name, queue.Done+1)
	return err
}

func (l *Log) awaitHolders(ctx context.Context) error {
	limit := handOverTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	giveUp := time.Now().Add(limit)
	running, err := l.Running(ctx)
	for _, turn := range running {
		for told := false; turn.Holder != "" && time.Now().Before(giveUp); told = true {
			if alive, _ := holder.Alive(ctx, l.conn, turn.Agent, events.Lease{Start: turn.Start, Attempt: turn.Attempt}); !alive {
				break
			}
			if !told {
				slog.Info("waiting for an older runner to finish a turn", "mission", turn.MissionID)
			}
			Pause(ctx, 100*time.Millisecond)
		}
	}
	return err
}
