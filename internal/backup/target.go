package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// abandonTime outlasts a server's wait for the next chunk of a snapshot, so that it has
// given up on the old stream before a new one takes the name.
const abandonTime = 6 * time.Second

// ErrNotEmpty says that a restore would overwrite a deployment.
var ErrNotEmpty = errors.New("it already holds houston's streams")

// Target is a NATS that a backup is restored into. Until that is finished, no service or `init` takes its streams.
type Target struct {
	// Log reads and writes the streams that have been loaded.
	Log *store.Log
	// Layout has the number of replicas that was chosen.
	Layout layout.Layout

	loaded []Contents
}

// Begin refuses a NATS that has houston's streams, unless an unfinished restore left them:
// those it deletes. While ctx lasts it waits for a NATS that is still starting or electing.
func Begin(ctx context.Context, conn *nats.Conn, want layout.Layout) (*Target, error) {
	log, err := store.New(conn)
	if err != nil {
		return nil, err
	}
	want.Replicas = cmp.Or(want.Replicas, layout.DefaultReplicas(conn))
	t := &Target{Log: log, Layout: want}
	log.Grow(want.Partitions)
	return stream.DespiteOutage(ctx, func() (*Target, error) { return t, t.clear(ctx) })
}

func (t *Target) clear(ctx context.Context) error {
	try, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	js := t.Log.JS
	var found []string
	names := js.StreamNames(try)
	for name := range names.Name() {
		if strings.HasPrefix(name, layout.StreamPrefix) {
			found = append(found, name)
		}
	}
	if err := names.Err(); err != nil {
		return layout.UnlessFinal(err)
	}
	switch {
	case len(found) == 0:
		_, err := js.CreateStream(try, jetstream.StreamConfig{
			Name: layout.RestoreStream, Description: "Keeps services off a half-restored deployment", Storage: jetstream.FileStorage, Replicas: t.Layout.Replicas,
		})
		if err != nil {
			return fmt.Errorf("create stream %s: %w", layout.RestoreStream, layout.UnlessFinal(err))
		}
	case !slices.Contains(found, layout.RestoreStream):
		return ErrNotEmpty
	case !pace.Pause(ctx, abandonTime):
		return fmt.Errorf("wait for NATS to give up an earlier restore: %w", ctx.Err())
	}
	for _, name := range found {
		if name == layout.RestoreStream {
			continue
		}
		if err := t.drop(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (t *Target) drop(ctx context.Context, name string) error {
	_, err := stream.Retried(ctx, "delete stream "+name, func(ctx context.Context) (struct{}, error) {
		if err := t.Log.JS.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	return err
}
