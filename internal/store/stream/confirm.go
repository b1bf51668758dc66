package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

var errBatchLost = errors.New("the server lost its batch before the sync")

// Confirm returns once a message is on disk. A single server hands on the messages of an atomic
// batch just before it syncs them, but holds reads back until it has. If it meets its storage limit
// within a batch, it keeps the messages that fitted and leaves them unsynced.
func (s *Stream) Confirm(ctx context.Context, message Message) error {
	id := message.batchID()
	if id == "" || s.batches.isSynced(id) {
		return nil
	}
	// One answer confirms a whole batch, whose messages have many readers.
	s.confirming.Lock()
	defer s.confirming.Unlock()
	if s.batches.isSynced(id) {
		return nil
	}
	whole, err := s.isWhole(ctx, message)
	if err == nil && !whole {
		err = s.syncPart(ctx, message)
	}
	if err != nil {
		//nolint:errorlint // Callers must not take a message that is gone for a subject that is empty.
		return fmt.Errorf("%w: confirm position %d of %s: %v", ErrUnavailable, message.Position, s.Name, err)
	}
	s.batches.noteSynced(id)
	return nil
}

// isWhole reports whether the leader has stored a message's batch to its end.
func (s *Stream) isWhole(ctx context.Context, message Message) (bool, error) {
	atEnd := getRequest{Seq: message.batchEnd()}
	end, err := s.askLeader(ctx, atEnd)
	if errors.Is(err, ErrNotFound) {
		if last, err := s.askLeader(ctx, getRequest{LastFor: ">"}); err != nil || last.Position < atEnd.Seq {
			return false, err
		}
		// It was either erased, or stored just now.
		if end, err = s.askLeader(ctx, atEnd); errors.Is(err, ErrNotFound) {
			return true, nil
		}
	}
	return end.batchID() == message.batchID(), err
}

// syncPart has the server sync what it kept of a batch. That takes another batch: a single write
// syncs only the newest file, and the part may begin in the one before.
func (s *Stream) syncPart(ctx context.Context, message Message) error {
	if kept, err := s.askLeader(ctx, getRequest{Seq: message.Position}); err != nil {
		return err
	} else if kept.batchID() != message.batchID() {
		return errBatchLost
	}
	s.batches.noteUnfinished(message.batchID())
	_, err := s.storeBatch(ctx, nats.NewMsg(s.WriteSubject(s.SyncSubject)))
	return err
}

// AtConfirmed asks the leader for a position that may not be on disk yet.
func (s *Stream) AtConfirmed(ctx context.Context, position uint64) (Message, error) {
	return s.askConfirmed(ctx, getRequest{Seq: position})
}

func (s *Stream) askConfirmed(ctx context.Context, request getRequest) (Message, error) {
	message, err := s.askLeader(ctx, request)
	// The leader shows the last message of a batch only once that is synced.
	if err == nil && message.batchEnd() != message.Position {
		err = s.Confirm(ctx, message)
	}
	if err != nil {
		return Message{}, err
	}
	return message, nil
}
