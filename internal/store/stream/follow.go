package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/houston/houston/internal/domain/ids"
)

const (
	// FeedPrefix begins the name of each consumer that is no queue.
	FeedPrefix = "feed-"
	// FeedBatch is how many messages are asked of one at once.
	FeedBatch     = 2048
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

// A Voucher returns nil if the stream, up to its end, says that the message of a stamp was erased,
// and otherwise [ErrRewritten]. A hole alone proves nothing: a restored stream may have one there too.
type Voucher func(ctx context.Context, stamp Stamp, end uint64) error

// Follow hands apply the messages on subjects after a stamp, in order and with no gap, in batches
// as large as have arrived. It also passes how many more are waiting, and begins with an empty
// batch. It returns at the first error, reconnect or silence: call it again with the new stamp.
func (s *Stream) Follow(ctx context.Context, from Stamp, subjects []string, vouch Voucher, apply func(batch []Message, waiting uint64) error) error {
	if s.StandIn != nil {
		return s.StandIn.Follow(ctx, s.Name, from, subjects, vouch, apply)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	broken := s.Conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer s.Conn.RemoveStatusListener(broken)

	if err := s.Verify(ctx, from, vouch); err != nil {
		return err
	}
	consumer, drop, err := s.Feed(ctx, TryTimeout, jetstream.ConsumerConfig{
		FilterSubjects: subjects, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from.Position + 1,
	})
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.Name, err)
	}
	defer drop()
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
		jetstream.PullMaxMessagesWithBytesLimit(FeedBatch, feedBytes),
		jetstream.PullExpiry(10*feedHeartbeat),
		jetstream.PullHeartbeat(feedHeartbeat),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { stop(err) }))
	if err != nil {
		return fmt.Errorf("follow %s: %w", s.Name, err)
	}
	defer pulling.Stop()

	for delivered := uint64(0); ; {
		var first jetstream.Msg
		select {
		case first = <-arrived:
		case <-broken:
			return fmt.Errorf("follow %s: %w", s.Name, nats.ErrDisconnected)
		case <-ctx.Done():
			return fmt.Errorf("follow %s: %w", s.Name, context.Cause(ctx))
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
				return fmt.Errorf("follow %s: a message was lost on the way", s.Name)
			}
			batch[i], waiting = MessageOf(msg, meta), meta.NumPending
			if batch[i].batchID() != "" {
				unsynced = batch[i]
			}
		}
		if err := s.Confirm(ctx, unsynced); err != nil {
			return err
		}
		if err := apply(batch, waiting); err != nil {
			return err
		}
	}
}

// Verify returns [ErrRewritten] unless the stream is the one in which a stamp was taken.
func (s *Stream) Verify(ctx context.Context, stamp Stamp, vouch Voucher) error {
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
			if vouch == nil {
				return ErrRewritten
			}
			return vouch(ctx, stamp, end)
		}
	}
	if err == nil && message.Stamp() != stamp {
		return ErrRewritten
	}
	return err
}

// Feed makes a consumer that stores nothing and belongs to one reader. One that is not dropped expires.
func (s *Stream) Feed(ctx context.Context, timeout time.Duration, config jetstream.ConsumerConfig) (consumer jetstream.Consumer, drop func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	config.Name, config.AckPolicy, config.MemoryStorage, config.Replicas = FeedPrefix+ids.New(ids.Short), jetstream.AckNonePolicy, true, 1
	config.InactiveThreshold = cmp.Or(config.InactiveThreshold, 30*time.Second)
	consumer, err = s.JS.CreateConsumer(ctx, s.Name, config)
	// Nobody waits for the answer.
	drop = func() {
		_ = s.Conn.PublishRequest("$JS.API.CONSUMER.DELETE."+s.Name+"."+config.Name, nats.NewInbox(), nil)
	}
	return consumer, drop, err
}

// MessageOf is the stored message that a consumer delivered.
func MessageOf(msg jetstream.Msg, meta *jetstream.MsgMetadata) Message {
	return Message{Subject: msg.Subject(), Position: meta.Sequence.Stream, Header: msg.Headers(), Data: msg.Data()}
}
