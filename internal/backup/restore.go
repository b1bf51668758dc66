package backup

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/status"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
)

// endTimeout bounds the ending of one turn or the pausing of one queue, which would otherwise wait out any outage.
const endTimeout = time.Minute

// Layout is the backup's, with a number of replicas or 0 for the default.
func (m Manifest) Layout(replicas int) layout.Layout {
	return layout.Layout{Replicas: replicas, Partitions: m.Partitions, KeyCheck: m.KeyCheck, Format: m.StreamFormat, Step: m.Step}
}

// Restore loads a verified backup, and leaves nothing that would run by itself. It returns the turns
// that it failed, which are those that had not ended, and the queues that it paused. Any of those
// may have run after the backup, even a turn that no runner had claimed.
func (f *File) Restore(ctx context.Context, target *Target, key *seal.Key) (failed []agentlog.Running, paused []status.Queue, err error) {
	for _, s := range f.Streams {
		slog.Info("restoring", "stream", s.Name, "messages", s.Messages)
		if err := target.create(ctx, s.Contents, f.messages(s)); err != nil {
			return nil, nil, err
		}
	}
	if err := target.settle(ctx); err != nil {
		return nil, nil, err
	}
	if target.Layout, err = upgrade.Migrate(ctx, target.Log, target.Layout, key); err != nil {
		return nil, nil, err
	}
	if failed, paused, err = status.Work(ctx, target.Log); err != nil {
		return nil, nil, err
	}
	for _, turn := range failed {
		if err := f.fail(ctx, target.Log, turn); err != nil {
			return nil, nil, fmt.Errorf("end mission %s: %w", turn.MissionID, err)
		}
	}
	for i, queue := range paused {
		paused[i].Paused = true
		if err := pause(ctx, target.Log, queue); err != nil {
			return nil, nil, fmt.Errorf("pause agent %s: %w", queue.Agent.ID, err)
		}
	}
	return failed, paused, target.drop(ctx, layout.RestoreStream) // This lets services in.
}

func pause(ctx context.Context, log *store.Log, queue status.Queue) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	_, err := stream.DespiteOutage(ctx, func() (struct{}, error) { return struct{}{}, log.Agent(queue.Agent).Pause(ctx, queue.Backlog) })
	return err
}

func (f *File) fail(ctx context.Context, log *store.Log, turn agentlog.Running) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	cause := "outcome unknown: houston was restored from a backup of " + f.Time.Format(time.RFC3339) +
		", when this turn had not ended; its tools or program may have acted since"
	_, err := stream.DespiteOutage(ctx, func() (struct{}, error) { return struct{}{}, log.Agent(turn.Agent).Abandon(ctx, turn.Start, cause) })
	return err
}
