package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/singleflight"
)

// A leader that is cut off answers reads for 10 to 20 s more. Two things show that it is not, and neither writes
// to a disk: it has heard most replicas lately, and most of their servers answer this process now. The first
// alone would be slow to fail, since an idle leader's heartbeats are up to 2 s apart.
const (
	// proofLasts and [inTouch] together are below the 4 s before any election.
	proofLasts = 500 * time.Millisecond
	// aloneLasts is how long a stream of one replica is taken to have no more.
	aloneLasts = time.Minute
	// The roll is called up to so many times, this far apart.
	quorumCalls, quorumCallInterval = 4, 250 * time.Millisecond
)

// CutOffLimit is how long after it last reached a quorum a process may go on as if it still did.
const CutOffLimit = 2 * time.Second

var errCutOff = errors.New("this NATS server cannot reach most of the replicas")

type quorum struct {
	asking singleflight.Group
	last   atomic.Pointer[proof]
	cutOff atomic.Bool
}

type proof struct {
	at    time.Time
	alone bool
	// roll has the servers of the replicas, if this process can call them.
	roll []string
}

// Vouch returns once the stream's leader can be believed, with a moment at which a quorum was within reach.
// That is at most half a second before the call.
func (s *Stream) Vouch(ctx context.Context) (time.Time, error) {
	called := time.Now()
	if s.Conn.Opts.InProcessServer != nil && s.Conn.ConnectedClusterName() == "" {
		return called, nil
	}
	for retry := NewRetry(); ; {
		if last := s.quorum.last.Load(); last != nil && last.alone && called.Sub(last.at) < aloneLasts {
			return called, nil
		} else if last != nil && called.Sub(last.at) < proofLasts {
			return last.at, nil
		}
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case shared := <-s.quorum.asking.DoChan("", func() (any, error) { return nil, s.prove(context.WithoutCancel(ctx)) }):
			err = shared.Err
		}
		if err != nil && (s.longCutOff() || !retry.Wait(ctx)) {
			return time.Time{}, fmt.Errorf("%w: reach a quorum of %s: %w", ErrUnavailable, s.Name, err)
		}
	}
}

// CutOff reports whether this process is known to be out of touch with the stream's quorum, as far as
// [Stream.Vouch] has found. A NATS that is only slow, or is electing a leader, does not count.
func (s *Stream) CutOff() bool { return s.quorum.cutOff.Load() || !s.Conn.IsConnected() }

func (s *Stream) longCutOff() bool {
	last := s.quorum.last.Load()
	return s.quorum.cutOff.Load() && last != nil && time.Since(last.at) > CutOffLimit
}

func (s *Stream) prove(ctx context.Context) error {
	asked := time.Now()
	// The roll comes first, since a server that is cut off may leave the other question unanswered.
	var called []string
	if last := s.quorum.last.Load(); last != nil && !s.quorum.cutOff.Load() {
		called = last.roll
	}
	if err := s.callRoll(ctx, called); err != nil {
		return err
	}
	try, cancel := context.WithTimeout(ctx, TryTimeout)
	defer cancel()
	info, err := s.info(try)
	if err != nil {
		return err
	}
	found := &proof{at: asked, alone: info.Config.Replicas <= 1}
	if !found.alone {
		if !hearsAQuorum(&info) {
			return ErrNoLeader
		}
		// A roll call does not cross from a leaf node.
		if info.Cluster.Name == s.Conn.ConnectedClusterName() {
			found.roll = serversOf(info.Cluster)
		}
	}
	if !slices.Equal(found.roll, called) {
		if err := s.callRoll(ctx, found.roll); err != nil {
			return err
		}
	}
	s.quorum.last.Store(found)
	s.quorum.cutOff.Store(false)
	return nil
}

func serversOf(cluster *jetstream.ClusterInfo) []string {
	servers := []string{cluster.Leader}
	for _, follower := range cluster.Replicas {
		servers = append(servers, follower.Name)
	}
	slices.Sort(servers)
	return servers
}

// callRoll returns nil once most of some servers have answered, or if NATS allows no roll call.
func (s *Stream) callRoll(ctx context.Context, roll []string) error {
	if roll == nil {
		return nil
	}
	answers, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
	if err != nil {
		return err
	}
	defer answers.Unsubscribe() //nolint:errcheck // It fails only once the connection is closed.
	present, own, lonely := map[string]bool{}, s.Conn.ConnectedServerId(), 0
	for range quorumCalls {
		if refusal := s.Conn.LastError(); errors.Is(refusal, nats.ErrPermissionViolation) && strings.Contains(refusal.Error(), rollCall) {
			return nil
		} else if err := callRoll(s.Conn, answers.Subject); err != nil {
			return err
		}
		listening, cancel := context.WithTimeout(ctx, quorumCallInterval)
		defer cancel()
		for {
			answer, err := answers.NextMsgWithContext(listening)
			if errors.Is(err, nats.ErrNoResponders) {
				return nil
			} else if err != nil {
				break
			}
			server := whoAnswered(answer)
			if slices.Contains(roll, server.Name) {
				present[server.Name] = true
			}
			if server.ID == own {
				lonely++
			}
			if len(present) > len(roll)/2 {
				return nil
			}
		}
	}
	// Counting answers, not time, means that a pause of this process or of its server proves nothing.
	if lonely < quorumCalls {
		return context.DeadlineExceeded
	}
	s.quorum.cutOff.Store(true)
	return errCutOff
}
