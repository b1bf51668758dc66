package stream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// Everything is a position past all of a stream.
	Everything = math.MaxUint64

	// purgeUpTo is the size of the largest stream in which a long-lived subject is purged. A purge
	// reads every block that holds the subject, even past its bound, and stops all writes meanwhile.
	purgeUpTo = 256 << 20
	// freeTimeout is generous, since a request that is sent again only adds to the server's work.
	freeTimeout = 30 * time.Second
	// codeNoSequence and codeNotDeleted are the answers for a message that is gone.
	codeNoSequence = 10043
	codeNotDeleted = 10057
)

// Delete frees one message, if it is still there, at the cost of one write. Its bytes may stay in
// NATS's files: see [Stream.Erase].
func (s *Stream) Delete(ctx context.Context, position uint64) error {
	return s.remove(ctx, position, false)
}

func (s *Stream) remove(ctx context.Context, position uint64, overwrite bool) error {
	err := s.free(ctx, "$JS.API.STREAM.MSG.DELETE.", fmt.Appendf(nil, `{"seq":%d,"no_erase":%t}`, position, !overwrite))
	if RefusedWith(err, codeNoSequence, codeNotDeleted) {
		// The second code also stands for a failure of the store.
		if _, missing := s.askLeader(ctx, getRequest{Seq: position}); errors.Is(missing, ErrNotFound) {
			return nil
		}
	}
	return err
}

// Purge frees a subject's messages below a position, in one request. It suits a subject that was
// written over a short time; see [Stream.Clear] for others.
func (s *Stream) Purge(ctx context.Context, subject string, below uint64) error {
	if below <= 1 {
		return nil
	}
	request := jetstream.StreamPurgeRequest{Subject: subject}
	if below != Everything {
		request.Sequence = below
	}
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return s.free(ctx, "$JS.API.STREAM.PURGE.", body)
}

// Clear is [Stream.Purge] for a subject that may run through the whole stream. In a large stream
// it deletes one message at a time, oldest first, which is slower but holds up nobody.
func (s *Stream) Clear(ctx context.Context, subject string, below uint64) error {
	info, err := s.info(ctx)
	if err != nil {
		return err
	} else if info.State.Bytes <= purgeUpTo {
		return s.Purge(ctx, subject, below)
	}
	return s.freeEach(ctx, subject, below, s.Delete)
}

func (s *Stream) freeEach(ctx context.Context, subject string, below uint64, free func(context.Context, uint64) error) error {
	positions, err := s.Positions(ctx, subject, below)
	for _, position := range positions {
		if err == nil {
			err = free(ctx, position)
		}
	}
	if err != nil {
		return err
	}
	// A replica whose files are damaged lists too few.
	left, err := s.Next(ctx, subject, 0)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err == nil && left.Position < below {
		return fmt.Errorf("%w: free %s: position %d was not listed", ErrUnavailable, subject, left.Position)
	}
	return err
}

func (s *Stream) free(ctx context.Context, api string, request []byte) error {
	ctx, cancel := context.WithTimeout(ctx, freeTimeout)
	defer cancel()
	if _, err := Decode[Answer](s.Conn.RequestWithContext(ctx, api+s.Name, request)); err != nil {
		return fmt.Errorf("%w: free messages of %s: %w", ErrUnavailable, s.Name, err)
	}
	return nil
}

// Positions lists where a subject's messages are, below a position. It may also list some that were just freed.
func (s *Stream) Positions(ctx context.Context, subject string, below uint64) ([]uint64, error) {
	positions, err := s.replicaPositions(ctx, subject, below)
	if err != nil {
		return nil, err
	}
	// The replica may have been behind, so the leader is asked for the rest.
	var last uint64
	if len(positions) > 0 {
		last = positions[len(positions)-1]
	}
	for {
		next, err := s.Next(ctx, subject, last)
		if errors.Is(err, ErrNotFound) || (err == nil && next.Position >= below) {
			return positions, nil
		} else if err != nil {
			return nil, err
		}
		positions, last = append(positions, next.Position), next.Position
	}
}

// replicaPositions asks any replica, and fetches no bodies.
func (s *Stream) replicaPositions(ctx context.Context, subject string, below uint64) ([]uint64, error) {
	consumer, drop, err := s.Feed(ctx, Patience, jetstream.ConsumerConfig{FilterSubject: subject, HeadersOnly: true})
	if err != nil {
		return nil, fmt.Errorf("%w: list %s: %w", ErrUnavailable, subject, err)
	}
	defer drop()

	var positions []uint64
	for left := consumer.CachedInfo().NumPending; left > 0; {
		batch, err := consumer.Fetch(int(min(left, FeedBatch)), jetstream.FetchMaxWait(Patience))
		if err != nil {
			return nil, fmt.Errorf("%w: list %s: %w", ErrUnavailable, subject, err)
		}
		for msg := range batch.Messages() {
			meta, err := msg.Metadata()
			if err != nil || meta.Sequence.Consumer != uint64(len(positions)+1) {
				break
			}
			if meta.Sequence.Stream >= below {
				return positions, nil
			}
			if positions, left = append(positions, meta.Sequence.Stream), meta.NumPending; left == 0 {
				return positions, nil
			}
		}
		info, err := consumer.Info(ctx)
		if err != nil || info.Delivered.Consumer != uint64(len(positions)) {
			return nil, fmt.Errorf("%w: list %s: messages were lost on the way", ErrUnavailable, subject)
		}
		left = info.NumPending
	}
	return positions, nil
}
