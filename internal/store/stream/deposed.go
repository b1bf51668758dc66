package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A deposed leader answers until it hears of its successor, and lacks all that came after it.
// What it has is true. These reads are for what it says that it lacks.
const (
	// secondAnswerWait is how long a successor gets to contradict it.
	secondAnswerWait = 500 * time.Millisecond
	// inTouch is above the second between heartbeats, and below the 4 s before any election.
	inTouch = 3 * time.Second
)

// ErrLeaderBehind is worth another try.
var ErrLeaderBehind = errors.New("the leader that answers is behind, and may be deposed")

// NextStored is [Stream.Next] up to a position that the caller knows to have been stored.
// Its [ErrNotFound] means freed.
func (s *Stream) NextStored(ctx context.Context, subject string, after, known uint64) (Message, error) {
	return s.askStored(ctx, getRequest{NextFor: subject, Seq: after + 1}, known)
}

// AtLeader is [Stream.At] from the leader's own files.
func (s *Stream) AtLeader(ctx context.Context, position uint64) (Message, error) {
	return s.askStored(ctx, getRequest{Seq: position}, position)
}

// askStored asks about positions up to one that the caller knows to have been stored.
// Its [ErrNotFound] means freed.
func (s *Stream) askStored(ctx context.Context, request getRequest, known uint64) (Message, error) {
	for retry := NewRetry(); ; {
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
			if !retry.Wait(ctx) {
				return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.Name, ErrLeaderBehind)
			}
		case CurrentReplicas(&info) >= info.Config.Replicas:
			s.replicated.Store(info.State.LastSeq)
		default:
			return s.askEveryLeader(ctx, request)
		}
	}
}

func (s *Stream) askEveryLeader(ctx context.Context, request getRequest) (message Message, err error) {
	for reply, failure := range s.everyAnswer(ctx, leaderGet, request) {
		if message, err = leaderAnswer(reply, failure); err == nil {
			break
		} else if !errors.Is(err, ErrNotFound) {
			return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.Name, err)
		}
	}
	return message, err
}

// SettledEnd is [Stream.End] from a leader that was not deposed. On a cluster it takes half a second.
func (s *Stream) SettledEnd(ctx context.Context) (uint64, error) {
	return Retried(ctx, "read the end of "+s.Name, func(ctx context.Context) (uint64, error) {
		var ends []uint64
		for reply, err := range s.everyAnswer(ctx, "$JS.API.STREAM.INFO.", struct{}{}) {
			answer, err := Decode[struct {
				Answer
				jetstream.StreamInfo
			}](reply, err)
			switch {
			case err != nil:
				return 0, err
			case answer.Config.Replicas <= 1:
				return answer.State.LastSeq, nil
			case hearsAQuorum(&answer.StreamInfo):
				ends = append(ends, answer.State.LastSeq)
			}
		}
		if ends == nil {
			return 0, ErrNoLeader
		}
		return slices.Max(ends), nil
	})
}

func hearsAQuorum(info *jetstream.StreamInfo) bool {
	if info.Cluster == nil || info.Cluster.Leader == "" {
		return false
	}
	heard := 1
	for _, follower := range info.Cluster.Replicas {
		// Zero stands for never.
		if follower.Active > 0 && follower.Active < inTouch {
			heard++
		}
	}
	return heard > info.Config.Replicas/2
}

// everyAnswer gives at least one answer or error, and listens on for [secondAnswerWait] after each.
func (s *Stream) everyAnswer(ctx context.Context, api string, request any) iter.Seq2[*nats.Msg, error] {
	return func(yield func(*nats.Msg, error) bool) {
		answers, err := s.Conn.SubscribeSync(s.Conn.NewInbox())
		if err != nil {
			yield(nil, err)
			return
		}
		defer answers.Unsubscribe() //nolint:errcheck // It fails only once the connection is closed.
		body, err := json.Marshal(request)
		if err == nil {
			err = s.Conn.PublishRequest(api+s.Name, answers.Subject, body)
		}
		for wait := TryTimeout; err == nil; wait = secondAnswerWait {
			var reply *nats.Msg
			listening, cancel := context.WithTimeout(ctx, wait)
			reply, err = answers.NextMsgWithContext(listening)
			cancel()
			silent := wait == secondAnswerWait && errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
			if silent || (err == nil && !yield(reply, nil)) {
				return
			}
		}
		yield(nil, err)
	}
}
