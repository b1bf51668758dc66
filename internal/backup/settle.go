package backup

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/store/status"
	"github.com/houston/houston/internal/store/stream"
)

// settle waits, for as long as it takes, until every replica has its copy of what was loaded.
// A snapshot goes to one server, and the others fetch it from there.
func (t *Target) settle(ctx context.Context) error {
	reported := time.Now()
	for _, contents := range t.loaded {
		for whole := map[string]bool{}; ; {
			err := t.settled(ctx, contents, whole)
			if err == nil {
				break
			}
			if time.Since(reported) > 10*time.Second {
				slog.Info("waiting for the replicas", "stream", contents.Name, "reason", err)
				reported = time.Now()
			}
			if !pace.Pause(ctx, 100*time.Millisecond) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// settled adds to whole the servers that it finds to have every message.
func (t *Target) settled(ctx context.Context, contents Contents, whole map[string]bool) error {
	for t.Layout.Replicas > 1 && len(whole) < t.Layout.Replicas {
		server, messages, err := sampleReplica(ctx, t.Log.Named(contents.Name))
		switch {
		case err != nil:
			return err
		case messages < contents.Messages:
			return fmt.Errorf("%s has %d of %d messages", server, messages, contents.Messages)
		case whole[server]:
			return fmt.Errorf("only %d of %d servers have answered", len(whole), t.Layout.Replicas)
		}
		whole[server] = true
	}
	if queues, err := status.Queues(ctx, t.Log, contents.Name); err != nil || len(queues) < len(contents.Queues) {
		return cmp.Or(err, fmt.Errorf("it has %d of %d queues", len(queues), len(contents.Queues)))
	}
	return nil
}

// sampleReplica counts the messages on one replica, picked at random. A stream's info cannot tell:
// it calls a replica current before that has asked for its copy, and once the copy has been sent.
// A consumer with one replica counts what its own server has stored.
func sampleReplica(ctx context.Context, s *stream.Stream) (server string, messages uint64, err error) {
	consumer, _, err := s.Feed(ctx, stream.TryTimeout, jetstream.ConsumerConfig{InactiveThreshold: time.Second})
	if err != nil {
		return "", 0, err
	}
	info := consumer.CachedInfo()
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return "", 0, stream.ErrNoLeader
	}
	return info.Cluster.Leader, info.NumPending, nil
}
