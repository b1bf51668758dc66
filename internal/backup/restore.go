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
	"github.com/houston/houston/internal/store/upgrade"
)

// endTimeout bounds the ending of one turn, which would otherwise wait out any outage.
const endTimeout = time.Minute

// Layout is the backup's, with a number of replicas or 0 for the default.
func (m Manifest) Layout(replicas int) layout.Layout {
	return layout.Layout{Replicas: replicas, Partitions: m.Partitions, KeyCheck: m.KeyCheck, Format: m.StreamFormat, Step: m.Step}
}

// Restore loads a verified backup, and returns the turns that it failed: those that had not ended.
// A turn that no runner had claimed is among them, since one may have after the backup.
func (f *File) Restore(ctx context.Context, target *Target, key *seal.Key) ([]agentlog.Running, error) {
	for _, s := range f.Streams {
		slog.Info("restoring", "stream", s.Name, "messages", s.Messages)
		if err := target.create(ctx, s.Contents, f.messages(s)); err != nil {
			return nil, err
		}
	}
	if err := target.settle(ctx); err != nil {
		return nil, err
	}
	var err error
	if target.Layout, err = upgrade.Migrate(ctx, target.Log, target.Layout, key); err != nil {
		return nil, err
	}
	running, err := status.Running(ctx, target.Log)
	if err != nil {
		return nil, err
	}
	for _, turn := range running {
		if err := f.fail(ctx, target.Log, turn); err != nil {
			return nil, fmt.Errorf("end mission %s: %w", turn.MissionID, err)
		}
	}
	return running, target.drop(ctx, layout.RestoreStream) // This lets services in.
}

func (f *File) fail(ctx context.Context, log *store.Log, turn agentlog.Running) error {
	ctx, cancel := context.WithTimeout(ctx, endTimeout)
	defer cancel()
	return log.Agent(turn.Agent).Abandon(ctx, turn.Start, "outcome unknown: houston was restored from a backup of "+f.Time.Format(time.RFC3339)+
		", when this turn had not ended; its tools or program may have acted since")
}
