// Package upgrade makes a deployment's streams, and brings those of an older houston to this format.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
)

// Init creates the streams, or upgrades them and grows them to the layout. It is safe to repeat
// and to kill, and while ctx lasts it waits for a NATS that is still starting or electing.
func Init(ctx context.Context, conn *nats.Conn, want layout.Layout, key *seal.Key) (layout.Layout, error) {
	log, err := store.New(conn)
	if err != nil {
		return want, err
	}
	for {
		shape, err := upgrade{log}.initOnce(ctx, want, key)
		if passing := errors.Is(err, stream.ErrUnavailable) || errors.Is(err, stream.ErrOutcomeUnknown); !passing || !pace.Pause(ctx, 100*time.Millisecond) {
			return shape, err
		}
	}
}

func (u upgrade) initOnce(ctx context.Context, want layout.Layout, key *seal.Key) (layout.Layout, error) {
	have, err := layout.Read(ctx, u.JS)
	if err := layout.RefuseHalfRestored(ctx, u.JS); err != nil {
		return want, layout.UnlessFinal(err)
	}
	fresh := errors.Is(err, jetstream.ErrStreamNotFound)
	if fresh {
		if have, err = u.layoutWithoutControl(ctx, key); err != nil {
			return want, layout.UnlessFinal(err)
		}
	} else if err != nil {
		return want, layout.UnlessFinal(err)
	} else if have, err = keyring.WithCheck(ctx, u.Control, have); err != nil {
		return want, err
	}
	replicas, partitions := cmp.Or(want.Replicas, have.Replicas), cmp.Or(want.Partitions, have.Partitions)
	switch key = key.With(cmp.Or(have.KeyCheck, key.Check())); {
	case key == nil:
		return want, keyring.ErrWrongKey
	case partitions < have.Partitions || partitions > layout.MaxPartitions:
		return want, fmt.Errorf("partitions can only be added: ask for %d to %d", have.Partitions, layout.MaxPartitions)
	}
	if have, err = Migrate(ctx, u.Log, have, key); err != nil {
		return want, err
	}
	if fresh || replicas != have.Replicas || partitions != have.Partitions {
		have.Replicas, have.Partitions = replicas, partitions
		if err := u.configure(ctx, have); err != nil {
			return want, err
		}
	}
	if err := keyring.Ensure(ctx, u.Control, seal.NewRing(), key); err != nil {
		return want, err
	}
	// Another `init` may have stored its ring first.
	_, err = u.Keys(ctx, key)
	return have, err
}

// layoutWithoutControl is that of a new deployment, unless other streams have been written to. Then
// NATS has forgotten the control stream (see [upgrade.reopenStreams]), and every step is run again.
func (u upgrade) layoutWithoutControl(ctx context.Context, key *seal.Key) (layout.Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, stream.Patience)
	defer cancel()
	shape := layout.Layout{Replicas: layout.DefaultReplicas(u.Conn), Partitions: 1, Format: layout.Format, Step: layout.Steps}
	for partition := 0; ; partition++ {
		s, err := u.JS.Stream(ctx, layout.PartitionStream(partition))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return shape, nil
		} else if err != nil {
			return shape, err
		}
		shape.Replicas, shape.Partitions = s.CachedInfo().Config.Replicas, partition+1
		if s.CachedInfo().State.LastSeq > 0 {
			shape.Step, shape.KeyCheck = 0, key.Check()
		}
	}
}

func (u upgrade) configure(ctx context.Context, shape layout.Layout) error {
	for _, config := range shape.Configs() {
		try, cancel := context.WithTimeout(ctx, stream.Patience)
		_, err := u.JS.CreateOrUpdateStream(try, config)
		cancel()
		if err != nil {
			return fmt.Errorf("create stream %s: %w", config.Name, layout.UnlessFinal(err))
		}
	}
	return nil
}
