package stream

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Confirm returns once a message is on disk. A single server hands on the messages of an atomic
// batch just before it syncs them, but holds reads back until it has. If it meets its storage limit
// within a batch, it keeps the messages that fitted and leaves them unsynced until the next write.
func (s *Stream) Confirm(ctx context.Context, message Message) error {
	if message.Header.Get(headerBatchID) == "" || message.Position <= s.synced.Load() {
		return nil
	}
	// One answer confirms a whole batch, whose messages have many readers.
	s.confirming.Lock()
	defer s.confirming.Unlock()
	if message.Position <= s.synced.Load() {
		return nil
	}
	last, err := s.askLeader(ctx, getRequest{LastFor: ">"})
	switch torn := last.Header.Get(headerBatchID) != "" && last.Header.Get(headerBatchCommit) == ""; {
	case err != nil:
	case last.Position < message.Position:
		// A follower of a cluster may be ahead of its leader's store, or the server lost the batch.
		_, err = s.askLeader(ctx, getRequest{Seq: message.Position})
		last.Position = message.Position
	case torn && last.Header.Get(headerBatchID) == message.Header.Get(headerBatchID):
		last.Position, err = s.store(ctx, &nats.Msg{Subject: s.WriteSubject(s.SyncSubject)})
	case torn:
		last.Position = message.Position
	}
	if err != nil {
		//nolint:errorlint // Callers must not take a message that is gone for a subject that is empty.
		return fmt.Errorf("%w: confirm position %d of %s: %v", ErrUnavailable, message.Position, s.Name, err)
	}
	s.noteSynced(last.Position)
	return nil
}

// noteSynced may lose a race to a lower position, which only costs a question.
func (s *Stream) noteSynced(position uint64) {
	if position > s.synced.Load() {
		s.synced.Store(position)
	}
}

// AtConfirmed asks the leader for a position that may not be on disk yet.
func (s *Stream) AtConfirmed(ctx context.Context, position uint64) (Message, error) {
	return s.askConfirmed(ctx, getRequest{Seq: position})
}

func (s *Stream) askConfirmed(ctx context.Context, request getRequest) (Message, error) {
	message, err := s.askLeader(ctx, request)
	if err == nil {
		err = s.Confirm(ctx, message)
	}
	if err != nil {
		return Message{}, err
	}
	return message, nil
}
