package eventlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
)

const (
	feedPrefix    = "feed-"
	feedBatch     = 2048
	feedBytes     = 8 << 20
	feedHeartbeat = time.Second
	// A backlog keeps the server reading while a batch is applied, and larger batches are cheaper.
	backlogMessages = 16384
	backlogBytes    = 32 << 20
)

// ErrRewritten says that the stream no longer holds what a follower last read, as after a
// restore, which reuses positions. The follower must drop its copy and begin again.
var ErrRewritten = errors.New("the stream was restored or replaced")

// Stamp is the last message that a follower applied. The zero value is the stream's start.
type Stamp struct {
	Position    uint64
	OperationID string
}

// Stamp is where a follower stands once it has applied the message.
func (m Message) Stamp() Stamp { return Stamp{Position: m.Position, OperationID: m.OperationID()} }

// Follow hands apply the messages on subjects after a stamp, in order and with no gap, in batches
// as large as have arrived. It also passes how many more are waiting, and begins with an empty
// batch. It returns at the first error, reconnect or silence: call it again with the new stamp.
func (s *Stream) Follow(ctx context.Context, from Stamp, subjects []string, apply func(batch []Message, waiting uint64) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	broken := s.conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer s.conn.RemoveStatusListener(broken)

	if err := s.verify(ctx, from); err != nil {
		return err
	}
	consumer, err := s.feed(ctx, from.Position, subjects)
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.name, err)
	}
	// Nobody waits for the answer: an abandoned feed also expires.
	defer s.conn.PublishRequest("$JS.API.CONSUMER.DELETE."+s.name+"."+consumer.CachedInfo().Name, nats.NewInbox(), nil) //nolint:errcheck // See above.
	if err := apply(nil, consumer.CachedInfo().NumPending); err != nil {
		return err
	}

	arrived, room := make(chan jetstream.Msg, backlogMessages), semaphore.NewWeighted(backlogBytes)
	size := func(msg jetstream.Msg) int64 { return int64(min(len(msg.Data()), backlogBytes)) }
	pulling, err := consumer.Consume(
		func(msg jetstream.Msg) {
			if room.Acquire(ctx, size(msg)) != nil {
				return
			}
			select {
			case arrived <- msg:
			case <-ctx.Done():
			}
		},
		jetstream.PullMaxMessagesWithBytesLimit(feedBatch, feedBytes),
		jetstream.PullExpiry(10*feedHeartbeat),
		jetstream.PullHeartbeat(feedHeartbeat),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { stop(err) }))
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.name, err)
	}
	defer pulling.Stop()

	for delivered := uint64(0); ; {
		var first jetstream.Msg
		select {
		case first = <-arrived:
		case <-broken:
			return fmt.Errorf("follow %s: %w", s.name, nats.ErrDisconnected)
		case <-ctx.Done():
			return fmt.Errorf("follow %s: %w", s.name, context.Cause(ctx))
		}
		batch := make([]Message, 1+len(arrived))
		var waiting uint64
		var unsynced Message
		for i := range batch {
			msg := first
			if i > 0 {
				msg = <-arrived
			}
			room.Release(size(msg))
			meta, err := msg.Metadata()
			if delivered++; err != nil || meta.Sequence.Consumer != delivered {
				return fmt.Errorf("follow %s: a message was lost on the way", s.name)
			}
			batch[i], waiting = messageOf(msg, meta), meta.NumPending
			if batch[i].Header.Get(headerBatchID) != "" {
				unsynced = batch[i]
			}
		}
		if err := s.confirm(ctx, unsynced); err != nil {
			return err
		}
		if err := apply(batch, waiting); err != nil {
			return err
		}
	}
}

func (s *Stream) verify(ctx context.Context, stamp Stamp) error {
	if stamp.Position == 0 {
		return nil
	}
	message, err := s.askLeader(ctx, getRequest{Seq: stamp.Position})
	if errors.Is(err, ErrNotFound) {
		// A stamp is not known to be stored: a restore may have cut the stream short of it.
		var end uint64
		if end, err = s.SettledEnd(ctx); err != nil {
			return err
		}
		if message, err = s.askStored(ctx, getRequest{Seq: stamp.Position}, min(stamp.Position, end)); errors.Is(err, ErrNotFound) {
			return s.verifyErased(ctx, stamp, end)
		}
	}
	if err == nil && message.Stamp() != stamp {
		return ErrRewritten
	}
	return err
}

// verifyErased accepts a stamp whose message is gone only if a later event says that it erased
// that very message. A hole alone proves nothing: a restored stream may have one there too.
func (s *Stream) verifyErased(ctx context.Context, stamp Stamp, end uint64) error {
	for after := stamp.Position; ; {
		message, err := s.askStored(ctx, getRequest{NextFor: logPrefix + "*.*.*." + string(events.ClassErased), Seq: after + 1}, end)
		if errors.Is(err, ErrNotFound) {
			return ErrRewritten
		} else if err != nil || slices.Contains(Outline(message).Event.GetErased().GetOperationIds(), stamp.OperationID) {
			return err
		}
		after = message.Position
	}
}

// feed makes a consumer that stores nothing and belongs to one follower.
func (s *Stream) feed(ctx context.Context, after uint64, subjects []string) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	return s.js.CreateConsumer(ctx, s.name, jetstream.ConsumerConfig{
		Name:              feedPrefix + ids.New(ids.Short),
		FilterSubjects:    subjects,
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 30 * time.Second,
	})
}

// isFeedAdvisory tells a new feed's "election" from one that disturbs others.
func isFeedAdvisory(subject string) bool { return strings.Contains(subject, "."+feedPrefix) }

func messageOf(msg jetstream.Msg, meta *jetstream.MsgMetadata) Message {
	return Message{Subject: msg.Subject(), Position: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data()}
}
