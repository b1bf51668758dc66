package eventlog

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

	"github.com/houston/houston/internal/security/seal"
)

const (
	streamPrefix = "HOUSTON_"
	// restoreStream is empty. It exists from before a restore's first change until after its last.
	restoreStream = "HOUSTON_RESTORE"
	// abandonTime outlasts a server's wait for the next chunk of a snapshot, so that it has
	// given up on the old stream before a new one takes the name.
	abandonTime = 6 * time.Second
)

var (
	// ErrNotEmpty says that a restore would overwrite a deployment.
	ErrNotEmpty  = errors.New("it already holds houston's streams")
	errRestoring = errors.New("a restore is under way, or was cut short: let `houston restore` finish, or run it again")
)

// refuseHalfRestored returns nil only if NATS says that no restore is unfinished.
func refuseHalfRestored(ctx context.Context, js jetstream.JetStream) error {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	switch _, err := js.Stream(ctx, restoreStream); {
	case err == nil:
		return errRestoring
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil
	default:
		return err
	}
}

// Restore fills a NATS with a deployment's streams. Until [Restore.Finish], [Init] and [Open] refuse them.
type Restore struct {
	// Log reads and writes the streams that have been loaded.
	Log *Log
	// Layout has the number of replicas that was chosen.
	Layout Layout

	loaded []Contents
}

// BeginRestore refuses a NATS that has houston's streams, unless an unfinished restore left them:
// those it deletes. While ctx lasts it waits for a NATS that is still starting or electing.
func BeginRestore(ctx context.Context, conn *nats.Conn, layout Layout) (*Restore, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	layout.Replicas = cmp.Or(layout.Replicas, defaultReplicas(conn))
	r := &Restore{Log: newLog(conn, js), Layout: layout}
	r.Log.count.Store(int64(layout.Partitions))
	for {
		if err := r.clear(ctx); !errors.Is(err, ErrUnavailable) || !Pause(ctx, 100*time.Millisecond) {
			return r, err
		}
	}
}

func (r *Restore) clear(ctx context.Context) error {
	try, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	js := r.Log.js
	var found []string
	names := js.StreamNames(try)
	for name := range names.Name() {
		if strings.HasPrefix(name, streamPrefix) {
			found = append(found, name)
		}
	}
	if err := names.Err(); err != nil {
		return unlessFinal(err)
	}
	switch {
	case len(found) == 0:
		_, err := js.CreateStream(try, jetstream.StreamConfig{
			Name: restoreStream, Description: "Keeps services off a half-restored deployment", Storage: jetstream.FileStorage, Replicas: r.Layout.Replicas,
		})
		if err != nil {
			return fmt.Errorf("create stream %s: %w", restoreStream, unlessFinal(err))
		}
	case !slices.Contains(found, restoreStream):
		return ErrNotEmpty
	case !Pause(ctx, abandonTime):
		return fmt.Errorf("wait for NATS to give up an earlier restore: %w", ctx.Err())
	}
	for _, name := range found {
		if name == restoreStream {
			continue
		}
		if err := r.drop(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Upgrade brings what was loaded from an older backup to this binary's format.
func (r *Restore) Upgrade(ctx context.Context, key *seal.Key) (err error) {
	r.Layout, err = r.Log.migrate(ctx, r.Layout, key)
	return err
}

// Finish lets services in.
func (r *Restore) Finish(ctx context.Context) error { return r.drop(ctx, restoreStream) }

func (r *Restore) drop(ctx context.Context, name string) error {
	_, err := retried(ctx, "delete stream "+name, func(ctx context.Context) (struct{}, error) {
		if err := r.Log.js.DeleteStream(ctx, name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	})
	return err
}
