// Package stream reads, writes and frees the messages of one JetStream stream, through outages and
// changes of leader. It knows nothing of what they mean.
package stream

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
	leaderGet  = "$JS.API.STREAM.MSG.GET."
	replicaGet = "$JS.API.DIRECT.GET."
)

// What can go wrong with a read or a write.
var (
	// ErrConflict says that the guard failed. Nothing was stored, and this write never will be.
	ErrConflict = errors.New("the log has moved on")
	// ErrUnavailable says that NATS did not answer or refused. Nothing was stored.
	ErrUnavailable = errors.New("the log is unavailable")
	// ErrOutcomeUnknown says that the write may have been stored, or may yet be.
	ErrOutcomeUnknown = errors.New("cannot tell whether the write was stored")
	// ErrNotFound says that the stream's leader has no such message.
	ErrNotFound = errors.New("no such message in the log")
)

// Link is what all the streams of a deployment share.
type Link struct {
	Conn *nats.Conn
	JS   jetstream.JetStream
	// WriteSubject gives where a message is published to be stored on a subject.
	WriteSubject func(stored string) string
	// Outdated ends once the streams have a newer format or an unknown key. Nothing is stored from then on.
	Outdated context.Context
	// Acknowledged hears of each write, or of a later one, before its writer does.
	Acknowledged func(stream string, stamp Stamp)
	// StandIn is nil but in the simulation.
	StandIn StandIn
}

// UnlessNotFound is for a read of which "none" is an answer: what it found is then empty.
func UnlessNotFound[T any](found T, err error) (none T, _ error) {
	if errors.Is(err, ErrNotFound) {
		return none, nil
	}
	return found, err
}

// Stream is one JetStream stream.
type Stream struct {
	*Link
	Name string
	// SyncSubject is set on the streams that take batches. See [Stream.Confirm].
	SyncSubject string

	batches batches
	// confirming is held while the leader is asked whether a batch is on disk.
	confirming sync.Mutex
	// replicated is a position that every replica is known to have reached.
	replicated atomic.Uint64
	// underWay counts the writes that are being published, and queue has those that wait for an atomic batch.
	underWay atomic.Int32
	queue    Queue
	erasing  erasing
	quorum   quorum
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
// Of one that was stored [Within], only the live copy can tell.
func (m Message) Follows(head uint64) bool {
	return m.Header.Get(jetstream.ExpectedLastSubjSeqHeader) == strconv.FormatUint(head, 10)
}

// Last asks the leader for the last message on a subject, which may have wildcards.
// What it returns was the last at some moment after the call began.
func (s *Stream) Last(ctx context.Context, subject string) (Message, error) {
	return s.askConfirmed(ctx, getRequest{LastFor: subject})
}

// Head asks the leader for the position of the last message that matches a subject, or 0. A guard or an index must confirm it.
func (s *Stream) Head(ctx context.Context, subject string) (uint64, error) {
	last, err := UnlessNotFound(s.LastUnconfirmed(ctx, subject))
	return last.Position, err
}

// LastUnconfirmed is [Stream.Last] for a caller that acts on nothing before it has read it another way.
func (s *Stream) LastUnconfirmed(ctx context.Context, subject string) (Message, error) {
	if last, answered := s.lastWithin(ctx, subject); answered && last.Position == 0 {
		return Message{}, ErrNotFound
	} else if answered {
		return last, nil
	}
	return s.askLeader(ctx, getRequest{LastFor: subject})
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
	if s.StandIn != nil {
		return s.askStored(ctx, request, known)
	}
	if reply, err := s.request(ctx, ReplicaTimeout, replicaGet, request); err == nil {
		if message, ok := Relayed(reply); ok {
			return message, nil
		}
	}
	return s.askStored(ctx, request, known)
}

// Relayed is the stored message in a direct get's answer, or in a republished copy.
func Relayed(msg *nats.Msg) (Message, bool) {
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
	retry := NewRetry()
	for {
		message, err := s.tryLeader(ctx, request)
		if err == nil || errors.Is(err, ErrNotFound) {
			return message, err
		}
		if !retry.Wait(ctx) {
			return Message{}, fmt.Errorf("%w: read %s: %w", ErrUnavailable, s.Name, err)
		}
	}
}

func (s *Stream) tryLeader(ctx context.Context, request getRequest) (Message, error) {
	if s.StandIn != nil {
		return s.StandIn.Get(ctx, s.Name, request.Seq, request.LastFor, request.NextFor)
	}
	return leaderAnswer(s.request(ctx, TryTimeout, leaderGet, request))
}

func leaderAnswer(reply *nats.Msg, err error) (Message, error) {
	answer, err := Decode[struct {
		Answer
		Message struct {
			Subject string `json:"subject"`
			Seq     uint64 `json:"seq"`
			Header  []byte `json:"hdrs"`
			Data    []byte `json:"data"`
		} `json:"message"`
	}](reply, err)
	if RefusedWith(err, jetstream.JSErrCodeMessageNotFound) {
		return Message{}, ErrNotFound
	} else if err != nil {
		return Message{}, err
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
	return s.Conn.RequestWithContext(ctx, api+s.Name, body)
}
