package eventlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/holder"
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
		err := l.reopenStreams(ctx, layout)
		if err == nil {
			err = step.run(ctx, upgrade{l, layout, key})
		}
		if layout.Format, layout.Step = Format, layout.Step+1; err == nil {
			err = l.configure(ctx, layout)
		}
		if err != nil {
			return layout, fmt.Errorf("upgrade step %d (%s): %w", layout.Step, step.what, err)
		}
	}
	return layout, nil
}

// reopenStreams makes the streams that NATS does not know. A server that is killed while a step
// changes a stream's settings forgets that stream, and finds its files again when it is made.
func (l *Log) reopenStreams(ctx context.Context, layout Layout) error {
	for _, config := range streamConfigs(layout) {
		try, cancel := context.WithTimeout(ctx, patience)
		_, err := l.js.Stream(try, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = l.js.CreateStream(try, config)
		}
		if cancel(); err != nil {
			return fmt.Errorf("open stream %s: %w", config.Name, unlessFinal(err))
		}
	}
	return nil
}

// takeOver leaves older processes no new jobs, and lets their runners finish while they can still write.
func takeOver(ctx context.Context, u upgrade) error {
	for _, stream := range streamNames(u.layout) {
		for _, queue := range []string{"runners", "webhookers", "erasers"} {
			if err := u.remakeQueue(ctx, stream, queue); err != nil {
				return fmt.Errorf("queue %s of %s: %w", queue, stream, unlessFinal(err))
			}
		}
	}
	return u.awaitHolders(ctx)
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
			if !holder.Answers(ctx, l.conn, turn.Agent, events.Lease{Start: turn.Start, Attempt: turn.Attempt}) {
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
