package eventlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/security/seal"
)

// Init creates the streams, or upgrades them and grows them to the layout. It is safe to repeat
// and to kill, and while ctx lasts it waits for a NATS that is still starting or electing.
func Init(ctx context.Context, conn *nats.Conn, want Layout, key *seal.Key) (Layout, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return want, err
	}
	for {
		layout, err := newLog(conn, js).initOnce(ctx, want, key)
		if passing := errors.Is(err, ErrUnavailable) || errors.Is(err, ErrOutcomeUnknown); !passing || !Pause(ctx, 100*time.Millisecond) {
			return layout, err
		}
	}
}

// unlessFinal marks as [ErrUnavailable] all but JetStream's reasoned refusals.
func unlessFinal(err error) error {
	const codeNoPeers, codeNoLeader = 10005, 10008
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if errors.Is(err, ErrNewerFormat) || errors.Is(err, errRestoring) || (ok && refusal.ErrorCode != codeNoPeers && refusal.ErrorCode != codeNoLeader) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

func (l *Log) initOnce(ctx context.Context, want Layout, key *seal.Key) (Layout, error) {
	have, err := readLayout(ctx, l.js)
	if err := refuseHalfRestored(ctx, l.js); err != nil {
		return want, unlessFinal(err)
	}
	fresh := errors.Is(err, jetstream.ErrStreamNotFound)
	if fresh {
		if have, err = l.layoutWithoutControl(ctx, key); err != nil {
			return want, unlessFinal(err)
		}
	} else if err != nil {
		return want, unlessFinal(err)
	} else if have, err = l.withKeyCheck(ctx, have); err != nil {
		return want, err
	}
	replicas, partitions := cmp.Or(want.Replicas, have.Replicas), cmp.Or(want.Partitions, have.Partitions)
	switch key = key.With(cmp.Or(have.KeyCheck, key.Check())); {
	case key == nil:
		return want, ErrWrongKey
	case partitions < have.Partitions || partitions > MaxPartitions:
		return want, fmt.Errorf("partitions can only be added: ask for %d to %d", have.Partitions, MaxPartitions)
	}
	if have, err = l.migrate(ctx, have, key); err != nil {
		return want, err
	}
	if fresh || replicas != have.Replicas || partitions != have.Partitions {
		have.Replicas, have.Partitions = replicas, partitions
		if err := l.configure(ctx, have); err != nil {
			return want, err
		}
	}
	if err := l.ensureRing(ctx, seal.NewRing(), key); err != nil {
		return want, err
	}
	// Another `init` may have stored its ring first.
	_, err = l.Keys(ctx, key)
	return have, err
}

// layoutWithoutControl is that of a new deployment, unless other streams have been written to. Then
// NATS has forgotten the control stream (see [Log.reopenStreams]), and every step is run again.
func (l *Log) layoutWithoutControl(ctx context.Context, key *seal.Key) (Layout, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	layout := Layout{Replicas: defaultReplicas(l.conn), Partitions: 1, Format: Format, Step: len(upgradeSteps())}
	for partition := 0; ; partition++ {
		stream, err := l.js.Stream(ctx, partitionStream(partition))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return layout, nil
		} else if err != nil {
			return layout, err
		}
		layout.Replicas, layout.Partitions = stream.CachedInfo().Config.Replicas, partition+1
		if stream.CachedInfo().State.LastSeq > 0 {
			layout.Step, layout.KeyCheck = 0, key.Check()
		}
	}
}

func (l *Log) configure(ctx context.Context, layout Layout) error {
	for _, config := range streamConfigs(layout) {
		try, cancel := context.WithTimeout(ctx, patience)
		_, err := l.js.CreateOrUpdateStream(try, config)
		cancel()
		if err != nil {
			return fmt.Errorf("create stream %s: %w", config.Name, unlessFinal(err))
		}
	}
	return nil
}

func defaultReplicas(conn *nats.Conn) int {
	if conn.ConnectedClusterName() != "" {
		return 3
	}
	return 1
}
