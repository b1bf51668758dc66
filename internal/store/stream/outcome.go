package stream

import (
	"context"
	"errors"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A refusal does not prove that a write was not stored. A deposed leader that wakes from a pause
// gets each write along with its successor, and refuses it before the successor has stored it.
// So a conflict must be seen in the log: another message follows the head, or the head is gone.

// JetStream's codes for a write that the answering server did not store.
const (
	codeWrongHead        = jetstream.JSErrCodeStreamWrongLastSequence
	codeGuardInFlight    = 10164
	codeBatchIncomplete  = 10176
	codeBatchesInFlight  = 10210
	codeQueueFull        = 10167
	codeAccountResources = 10002
	codeServerResources  = 10023
)

func outOfRoom(err error) bool { return RefusedWith(err, codeAccountResources, codeServerResources) }

// turnedAway reports a refusal that another try may overcome.
func turnedAway(err error) bool {
	return outOfRoom(err) || RefusedWith(err, codeGuardInFlight, codeBatchIncomplete, codeBatchesInFlight, codeQueueFull)
}

var errNotSent = errors.New("the write was not sent")

func reachedNoStream(err error) bool {
	return errors.Is(err, errNotSent) || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded) ||
		errors.Is(err, nats.ErrMaxPayload) || errors.Is(err, nats.ErrHeadersNotSupported)
}

// DoubtfulConflict is an [ErrConflict] of a write that may have been stored first, and freed since.
type DoubtfulConflict struct {
	// Follower is what now comes after the write's head, among the subjects of Guard.
	Guard    string
	Follower Message
}

func (*DoubtfulConflict) Error() string { return ErrConflict.Error() }

func (*DoubtfulConflict) Unwrap() error { return ErrConflict }

// outcome settles a write by the message that follows its head: only one ever can. Finding none
// proves nothing while the head is there, since the write may still be on its way.
func (s *Stream) outcome(ctx context.Context, writes []Write, mayBeStored bool) (uint64, error) {
	var unfollowed []Write
	for i, write := range slices.Backward(writes) {
		if write.Continues {
			continue
		}
		next, err := s.Next(ctx, write.Guard, write.Head)
		switch {
		case errors.Is(err, ErrNotFound):
			if write.Head != 0 {
				unfollowed = append(unfollowed, write)
			}
		case err != nil:
			return 0, ErrOutcomeUnknown
		case next.OperationID() != write.OperationID && mayBeStored:
			return 0, &DoubtfulConflict{Guard: write.Guard, Follower: next}
		case next.OperationID() != write.OperationID:
			return 0, ErrConflict
		case i == len(writes)-1:
			return next.Position, nil
		case writes[i+1].Continues:
			// A batch has consecutive positions, unless it was torn.
			last, err := s.AtConfirmed(ctx, next.Position+uint64(len(writes)-1-i))
			if err != nil || last.OperationID() != writes[len(writes)-1].OperationID {
				return 0, ErrOutcomeUnknown
			}
			return last.Position, nil
		}
	}
	for _, write := range unfollowed {
		if _, err := s.askStored(ctx, getRequest{NextFor: write.Guard, Seq: write.Head}, write.Head); errors.Is(err, ErrNotFound) {
			return 0, ErrConflict
		}
	}
	return 0, ErrOutcomeUnknown
}
