package events

import (
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Parts gives the events that one message of a lane holds, in order and each whole. Most hold only one.
func Parts(stored *eventsv1.Event) []*eventsv1.Event {
	before := stored.GetBefore()
	if len(before) == 0 {
		return []*eventsv1.Event{stored}
	}
	parts := append(slices.Clone(before), stored)
	for i, part := range parts {
		parts[i] = &eventsv1.Event{
			OperationId: stored.GetOperationId(), Number: stored.GetNumber(), Time: stored.GetTime(), Actor: stored.GetActor(),
			MissionId: stored.GetMissionId(), Turn: stored.GetTurn(), Attempt: stored.GetAttempt(), Anchor: stored.GetAnchor(),
			Seq: stored.GetSeq() - uint32(len(before)-i), Mark: part.GetMark(), Body: part.GetBody(),
		}
	}
	return parts
}

// MayShare reports whether a step may be in one message with others. No index reads such a step, and a full store may refuse it.
func MayShare(step *eventsv1.Event) bool {
	return slices.Contains([]string{"text", "thinking", "reply", "warned", "tool_started", "tool_ended"}, KindOf(step).Name)
}
