package events

import (
	"errors"
	"fmt"
	"slices"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Together is some commands of a turn's holder, whose events are stored as one message: the last, with the
// others in its Before. It may begin with a [Claim] and finish with an [End]. See [MayShare].
type Together []Command

func (c Together) decide(s State) (*eventsv1.Event, error) {
	var before []*eventsv1.Event
	for _, command := range c {
		event, err := command.decide(s)
		if err != nil {
			return nil, err
		}
		ends := event.GetEnded() != nil
		if len(c) > 1 && !ends && !MayShare(event) {
			return nil, fmt.Errorf("an event of type %q cannot share a message", KindOf(event).Name)
		}
		if ends || len(before) == len(c)-1 {
			event.Before = before
			return event, nil
		}
		before = append(before, &eventsv1.Event{Mark: event.GetMark(), Body: event.GetBody()})
		s.Turn.Seq = event.GetSeq()
		s = applyToTurn(s, event)
	}
	return nil, errors.New("there is nothing to store")
}

// Parts gives the events that one message of a lane holds, in order and each whole. Most hold only one.
func Parts(stored *eventsv1.Event) []*eventsv1.Event {
	before := stored.GetBefore()
	if len(before) == 0 {
		return []*eventsv1.Event{stored}
	}
	parts := append(slices.Clone(before), stored)
	for i, part := range parts {
		parts[i] = &eventsv1.Event{
			OperationId: stored.GetOperationId(), Number: stored.GetNumber(), Time: stored.GetTime(), Actor: part.GetActor(),
			MissionId: stored.GetMissionId(), Turn: stored.GetTurn(), Attempt: stored.GetAttempt(), Anchor: stored.GetAnchor(),
			Seq: stored.GetSeq() - uint32(len(before)-i), Mark: part.GetMark(), Traceparent: part.GetTraceparent(), Body: part.GetBody(),
		}
	}
	return parts
}

// MayShare reports whether an event may be in one message with others, or with an ending. No index reads such an
// event, and a full store may refuse it.
func MayShare(event *eventsv1.Event) bool {
	return slices.Contains([]string{"claimed", "text", "thinking", "reply", "warned", "tool_started", "tool_ended", "file_changes"}, KindOf(event).Name)
}
