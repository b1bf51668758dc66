package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// secondAnswerWait is how long a leader that has just answered gets to contradict a deposed one.
const secondAnswerWait = 500 * time.Millisecond

var errLeaderBehind = errors.New("the leader that answers is behind, and may be deposed")

// askStored asks about positions up to one that the caller knows to have been stored. Its
// [ErrNotFound] means freed, which a leader's alone does not: a deposed one lacks what came after it.
func (s *Stream) askStored(ctx context.Context, request getRequest, known uint64) (Message, error) {
	for retry := newRetry(); ; {
		everyReplicaHasIt := known <= s.replicated.Load()
		message, err := s.askLeader(ctx, request)
		if everyReplicaHasIt || !errors.Is(err, ErrNotFound) {
			return message, err
		}
		info, err := s.info(ctx)
		switch reached := info.State.LastSeq >= known; {
		case err != nil:
			return Message{}, err
		case !reached && info.Config.Replicas <= 1:
			return Message{}, ErrNotFound
		case !reached:
			if !retry.wait(ctx) {
				return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.name, errLeaderBehind)
			}
		case allCurrent(info.Cluster):
			s.replicated.Store(info.State.LastSeq)
		default:
			return s.askEveryLeader(ctx, request)
		}
	}
}

func allCurrent(cluster *jetstream.ClusterInfo) bool {
	return cluster == nil || !slices.ContainsFunc(cluster.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current })
}

// askEveryLeader listens past the first answer, since the replica that lags may believe that it leads.
func (s *Stream) askEveryLeader(ctx context.Context, request getRequest) (Message, error) {
	failed := func(err error) (Message, error) {
		return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.name, err)
	}
	body, err := json.Marshal(request)
	if err != nil {
		return failed(err)
	}
	answers, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return failed(err)
	}
	defer answers.Unsubscribe() //nolint:errcheck // It fails only once the connection is closed.
	if err := s.conn.PublishRequest(leaderGet+s.name, answers.Subject, body); err != nil {
		return failed(err)
	}
	for wait, denied := tryTimeout, false; ; wait, denied = secondAnswerWait, true {
		listening, cancel := context.WithTimeout(ctx, wait)
		reply, err := answers.NextMsgWithContext(listening)
		cancel()
		if denied && errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return Message{}, ErrNotFound
		} else if err != nil {
			return failed(err)
		}
		if message, err := leaderAnswer(reply); err == nil {
			return message, nil
		} else if !errors.Is(err, ErrNotFound) {
			return failed(err)
		}
	}
}
