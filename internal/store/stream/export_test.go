package stream

import "context"

const GroupFrom = groupFrom

var (
	Send, Publish = (*Stream).send, (*Stream).publish

	TurnedAway, ReachedNoStream, OutOfRoom = turnedAway, reachedNoStream, outOfRoom
)

// DeleteEach is what [Stream.Clear] does in a large stream.
func (s *Stream) DeleteEach(ctx context.Context, subject string, below uint64) error {
	return s.freeEach(ctx, subject, below, s.Delete)
}
