package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// tryTimeout bounds one request to NATS, and patience all the tries of one read or write.
	tryTimeout = 2 * time.Second
	patience   = 5 * time.Second
	// replicaTimeout is how long any replica may take before the leader is asked instead.
	replicaTimeout = 500 * time.Millisecond

	leaderGet  = "$JS.API.STREAM.MSG.GET."
	replicaGet = "$JS.API.DIRECT.GET."
)

// Stream is one JetStream stream.
type Stream struct {
	log  *Log
	conn *nats.Conn
	js   jetstream.JetStream
	name string
	// outdated is the log's. See [Log.Outdated].
	outdated context.Context
	// syncSubject is set on the streams that take batches. See [Stream.confirm].
	syncSubject string
	// synced is a position up to which the stream is known to be on disk.
	synced atomic.Uint64
	// confirming is held while the leader is asked how far that is.
	confirming sync.Mutex
	// replicated is a position that every replica is known to have reached.
	replicated atomic.Uint64
	group      group
	erasing    erasing
}

// Message is a stored message.
type Message struct {
	Subject  string
	Position uint64
	Header   nats.Header
	Data     []byte
}

// OperationID is the id under which the message was written.
func (m Message) OperationID() string { return m.Header.Get(headerOperation) }

// Follows reports whether the message was guarded on a position, and so is the next after it.
func (m Message) Follows(head uint64) bool {
	return m.Header.Get(jetstream.ExpectedLastSubjSeqHeader) == strconv.FormatUint(head, 10)
}

// Last asks the leader for the last message on a subject, which may have wildcards.
// What it returns was the last at some moment after the call began.
func (s *Stream) Last(ctx context.Context, subject string) (Message, error) {
	return s.askConfirmed(ctx, getRequest{LastFor: subject})
}

// Next asks the leader for the first message on a subject after a position.
func (s *Stream) Next(ctx context.Context, subject string, after uint64) (Message, error) {
	return s.askConfirmed(ctx, getRequest{NextFor: subject, Seq: after + 1})
}

// At reads a position that the caller knows to have been stored. [ErrNotFound] says that it was freed.
func (s *Stream) At(ctx context.Context, position uint64) (Message, error) {
	return s.askReplica(ctx, getRequest{Seq: position}, position)
}

// askReplica takes any replica's answer, since messages never change and each replica has a
// prefix of the stream. One that has no answer may only be behind, so the leader is asked then.
func (s *Stream) askReplica(ctx context.Context, request getRequest, known uint64) (Message, error) {
	if reply, err := s.request(ctx, replicaTimeout, replicaGet, request); err == nil {
		if message, ok := relayed(reply); ok {
			return message, nil
		}
	}
	return s.askStored(ctx, request, known)
}

// relayed is the stored message in a direct get's answer, or in a republished copy.
func relayed(msg *nats.Msg) (Message, bool) {
	position, err := strconv.ParseUint(msg.Header.Get(jetstream.SequenceHeader), 10, 64)
	return Message{Subject: msg.Header.Get(jetstream.SubjectHeader), Position: position, Header: msg.Header, Data: msg.Data}, err == nil
}

type getRequest struct {
	Seq     uint64 `json:"seq,omitempty"`
	LastFor string `json:"last_by_subj,omitempty"`
	NextFor string `json:"next_by_subj,omitempty"`
}

// askLeader uses the API that only the leader answers. The client library's GetMsg would use a
// direct get, which a stale follower may answer.
func (s *Stream) askLeader(ctx context.Context, request getRequest) (Message, error) {
	retry := newRetry()
	for {
		message, err := s.askLeaderOnce(ctx, request)
		if err == nil || errors.Is(err, ErrNotFound) {
			return message, err
		}
		if !retry.wait(ctx) {
			return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.name, err)
		}
	}
}

func (s *Stream) askLeaderOnce(ctx context.Context, request getRequest) (Message, error) {
	reply, err := s.request(ctx, tryTimeout, leaderGet, request)
	if err != nil {
		return Message{}, err
	}
	return leaderAnswer(reply)
}

func leaderAnswer(reply *nats.Msg) (Message, error) {
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message struct {
			Subject string `json:"subject"`
			Seq     uint64 `json:"seq"`
			Header  []byte `json:"hdrs"`
			Data    []byte `json:"data"`
		} `json:"message"`
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil {
		return Message{}, err
	}
	if answer.Error != nil {
		if answer.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound {
			return Message{}, ErrNotFound
		}
		return Message{}, answer.Error
	}
	stored := answer.Message
	header, _ := nats.DecodeHeadersMsg(stored.Header) // A message without headers is judged by its reader.
	return Message{Subject: stored.Subject, Position: stored.Seq, Header: header, Data: stored.Data}, nil
}

func (s *Stream) request(ctx context.Context, timeout time.Duration, api string, request getRequest) (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return s.conn.RequestWithContext(ctx, api+s.name, body)
}

// retry spaces the tries of one operation, and ends them when patience runs out.
type retry struct {
	deadline time.Time
	next     time.Duration
}

func newRetry() retry { return retry{deadline: time.Now().Add(patience), next: time.Millisecond} }

func (r *retry) wait(ctx context.Context) bool {
	wait := r.next
	r.next = min(2*wait, 100*time.Millisecond)
	return time.Now().Before(r.deadline) && Pause(ctx, wait)
}
