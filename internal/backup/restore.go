package backup

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/security/seal"
)

// endTimeout bounds the ending of one turn, which would otherwise wait out any outage.
const endTimeout = time.Minute

// Layout is the backup's, with a number of replicas or 0 for the default.
func (m Manifest) Layout(replicas int) eventlog.Layout {
	return eventlog.Layout{Replicas: replicas, Partitions: m.Partitions, KeyCheck: m.KeyCheck, Format: m.StreamFormat, Step: m.Step}
}

// Restore loads a verified backup, and returns the turns that it failed: those that had not ended.
// A turn that no runner had claimed is among them, since one may have after the backup.
func (f *File) Restore(ctx context.Context, target *eventlog.Restore, key *seal.Key) ([]eventlog.Running, error) {
	for _, stream := range f.Streams {
		slog.Info("restoring", "stream", stream.Name, "messages", stream.Messages)
		if err := target.Load(ctx, stream.Contents, f.messages(stream)); err != nil {
			return nil, err
		}
	}
	if err := target.Settle(ctx); err != nil {
		return nil, err
	}
	if err := target.Upgrade(ctx, key); err != nil {
		return nil, err
	}
	running, err := target.Log.Running(ctx)
	if err != nil {
		return nil, err
	}
	for _, turn := range running {
		if err := f.fail(ctx, target.Log, turn); err != nil {
			return nil, fmt.Errorf("end mission %s: %w", turn.MissionID, err)
		}
	}
	return running, target.Finish(ctx)
}

func (f *File) fail(ctx context.Context, log *eventlog.Log, turn eventlog.Running) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	return log.Abandon(ctx, turn.Agent, turn.Start, "outcome unknown: houston was restored from a backup of "+f.Time.Format(time.RFC3339)+
		", when this turn had not ended; its tools or program may have acted since")
}
