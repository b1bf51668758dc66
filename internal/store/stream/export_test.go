package stream

const GroupFrom = groupFrom

var (
	// DeleteEach is what [Stream.Clear] does in a large stream.
	DeleteEach    = (*Stream).deleteEach
	Send, Publish = (*Stream).send, (*Stream).publish

	TurnedAway, ReachedNoStream, OutOfRoom = turnedAway, reachedNoStream, outOfRoom
)
