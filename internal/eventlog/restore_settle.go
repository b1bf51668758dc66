package eventlog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/domain/ids"
)

// Settle waits, for as long as it takes, until every replica has its copy of what was loaded.
// A snapshot goes to one server, and the others fetch it from there.
func (r *Restore) Settle(ctx context.Context) error {
	reported := time.Now()
	for _, contents := range r.loaded {
		for whole := map[string]bool{}; ; {
			err := r.settled(ctx, contents, whole)
			if err == nil {
				break
			}
			if time.Since(reported) > 10*time.Second {
				slog.Info("waiting for the replicas", "stream", contents.Name, "reason", err)
				reported = time.Now()
			}
			if !Pause(ctx, 100*time.Millisecond) {
				return ctx.Err()
			}
		}
	}
	return nil
}

// settled adds to whole the servers that it finds to have every message.
func (r *Restore) settled(ctx context.Context, contents Contents, whole map[string]bool) error {
	for r.Layout.Replicas > 1 && len(whole) < r.Layout.Replicas {
		server, messages, err := r.Log.stream(contents.Name).sampleReplica(ctx)
		switch {
		case err != nil:
			return err
		case messages < contents.Messages:
			return fmt.Errorf("%s has %d of %d messages", server, messages, contents.Messages)
		case whole[server]:
			return fmt.Errorf("only %d of %d servers have answered", len(whole), r.Layout.Replicas)
		}
		whole[server] = true
	}
	if queues, err := r.Log.Queues(ctx, contents.Name); err != nil || len(queues) < len(contents.Queues) {
		return cmp.Or(err, fmt.Errorf("it has %d of %d queues", len(queues), len(contents.Queues)))
	}
	return nil
}

// sampleReplica counts the messages on one replica, picked at random. A stream's info cannot tell:
// it calls a replica current before that has asked for its copy, and once the copy has been sent.
// A consumer with one replica counts what its own server has stored.
func (s *Stream) sampleReplica(ctx context.Context) (server string, messages uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	consumer, err := s.js.CreateConsumer(ctx, s.name, jetstream.ConsumerConfig{
		Name: feedPrefix + ids.New(ids.Short), AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Second,
	})
	if err != nil {
		return "", 0, err
	}
	info := consumer.CachedInfo()
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return "", 0, errNoLeader
	}
	return info.Cluster.Leader, info.NumPending, nil
}
