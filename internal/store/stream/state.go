package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

// ErrNoLeader says that a follower answered, which may be behind.
var ErrNoLeader = errors.New("it has no leader")

// Sighting is a stream as its leader now shows it.
type Sighting struct {
	*Stream
	jetstream.StreamInfo
	// Server changes with each start of a single server, and with a cluster's leader.
	Server string
}

// Sight makes one try.
func (s *Stream) Sight(ctx context.Context) (Sighting, error) {
	ctx, cancel := context.WithTimeout(ctx, TryTimeout)
	defer cancel()
	server := s.Conn.ConnectedServerId()
	info, err := s.info(ctx)
	if err == nil && info.Cluster != nil && info.Cluster.Name != "" {
		if server = info.Cluster.Leader; server == "" {
			err = errors.Join(ErrUnavailable, ErrNoLeader)
		}
	}
	return Sighting{s, info, server}, err
}

// End is the last position that the stream has given out.
func (s *Stream) End(ctx context.Context) (uint64, error) {
	info, err := s.info(ctx)
	return info.State.LastSeq, err
}

// Subjects lists the subjects that match a filter and hold messages.
func (s *Stream) Subjects(ctx context.Context, filter string) ([]string, error) {
	counts, err := s.Counts(ctx, filter)
	return slices.Sorted(maps.Keys(counts)), err
}

// Counts is [Stream.Subjects] with how many messages each holds.
func (s *Stream) Counts(ctx context.Context, filter string) (map[string]uint64, error) {
	info, err := s.info(ctx, jetstream.WithSubjectFilter(filter))
	return info.State.Subjects, err
}

func (s *Stream) info(ctx context.Context, options ...jetstream.StreamInfoOpt) (jetstream.StreamInfo, error) {
	if s.StandIn != nil {
		return jetstream.StreamInfo{State: jetstream.StreamState{LastSeq: s.StandIn.End(s.Name)}}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	stream, err := s.JS.Stream(ctx, s.Name)
	if err == nil && len(options) == 0 {
		return *stream.CachedInfo(), nil
	}
	var info *jetstream.StreamInfo
	if err == nil {
		info, err = stream.Info(ctx, options...)
	}
	if err != nil {
		return jetstream.StreamInfo{}, fmt.Errorf("%w: read the state of %s: %w", ErrUnavailable, s.Name, err)
	}
	return *info, nil
}

// CurrentReplicas counts the leader, and the followers that are seen to have kept up.
func CurrentReplicas(info *jetstream.StreamInfo) int {
	current := 1
	if info.Cluster != nil {
		for _, follower := range info.Cluster.Replicas {
			if follower.Current && !follower.Offline {
				current++
			}
		}
	}
	return current
}

// Before is a position from which [Stream.Range] gives all that was stored since a time, by the
// server's clock. It only saves reading: when no replica can tell, it is the stream's start.
func (s *Stream) Before(ctx context.Context, since time.Time) uint64 {
	ctx, cancel := context.WithTimeout(ctx, ReplicaTimeout)
	defer cancel()
	batch, err := jetstreamext.GetBatch(ctx, s.JS, s.Name, 1, jetstreamext.GetBatchStartTime(since))
	if err != nil {
		return 0
	}
	for first, err := range batch {
		if err == nil {
			return first.Sequence - 1
		}
	}
	return 0
}
