package events

import (
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// Suspension is how the wait of a suspended turn stands.
type Suspension struct {
	// CallID is the call that sleeps or waits for a signal, and Until is nil if that has no end.
	CallID   string
	Until    *timestamppb.Timestamp
	Children []Awaited
	// Launched says that no child is left to start. One that no log has by then was erased.
	Launched bool
	// IgnoresSteers says that a steer waits for the turn, and does not wake it.
	IgnoresSteers bool
}

// Awaited is a child of a suspended turn.
type Awaited struct {
	CallID string
	// AgentID and MissionID are empty for a remote one.
	AgentID, MissionID string
	// Exists says that the log has the child's mission.
	Exists bool
	// Answer is the position of the child's ending or of a report, or 0.
	Answer uint64
}

// Remote reports whether the child is a task of a remote agent.
func (a Awaited) Remote() bool { return a.MissionID == "" }

// SuspensionOf is how a wait stands as it begins.
func SuspensionOf(wait *eventsv1.Wait) Suspension {
	s := Suspension{CallID: wait.GetCallId(), Until: wait.GetUntil(), Launched: true, IgnoresSteers: wait.GetIgnoresSteers()}
	for _, child := range wait.GetChildren() {
		awaited := Awaited{CallID: child.GetCallId()}
		if !child.GetRemote() {
			awaited.AgentID, awaited.MissionID, s.Launched = child.GetAgent(), child.GetId(), false
		}
		s.Children = append(s.Children, awaited)
	}
	return s
}

// Wakes says why the turn is to be woken, if anything will wake it as things stand, and from when if not at once.
// A steer leaves children to finish, since their calls could get no other result.
func (s Suspension) Wakes(signaled, steered bool) (cause string, from *timestamppb.Timestamp) {
	unanswered := func(child Awaited) bool { return child.Answer == 0 && (child.Exists || child.Remote()) }
	switch {
	case !s.Launched || slices.ContainsFunc(s.Children, unanswered):
		return "", nil
	case len(s.Children) > 0:
		return WokenByChildren, nil
	case signaled:
		return WokenBySignal, nil
	case steered && !s.IgnoresSteers:
		return WokenBySteer, nil
	case s.Until != nil:
		return WokenByTime, s.Until
	}
	return "", nil
}

// Settles reports whether a child's ending is its result. It is not while the child waits for a
// person, nor if it made way for a message of its own.
func Settles(ending *eventsv1.Event, hasMessages bool) bool {
	return !Suspends(ending) && len(ending.GetEnded().GetPending()) == 0 && (!ending.GetEnded().GetInterrupted() || !hasMessages)
}

// Erased reports whether one of the suspension's children was deleted before the turn had read its result.
func (s Suspension) Erased(child Awaited) bool {
	return s.Launched && !child.Remote() && !child.Exists && child.Answer == 0
}
