package events

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// A turn that waits is suspended: an ending frees its lane and its scope, and says what it waits for. An entry of
// the inbox wakes it, and a new command begins its next leg. All legs have the turn's number, and their seqs run on.

// The bounds of delegating and of signals.
const (
	// MaxDepth is how many ancestors a child may have.
	MaxDepth = 8
	// MaxChildren is how many children one turn may have.
	MaxChildren = 100
	// MaxListedChildren bounds a mission's list of its children, which each of its turns carries. The oldest go first.
	MaxListedChildren = 1000
	// MaxSignals is how many signals may wait for one mission to read them, since its row in an index lists them.
	MaxSignals = 1000
	// MaxSignalName is in bytes. An outline keeps the name.
	MaxSignalName = 128
	// MaxTaskID is in bytes too, for the same reason.
	MaxTaskID = 512
)

// The causes for which a turn is woken.
const (
	WokenByTime     = "time"
	WokenBySignal   = "signal"
	WokenBySteer    = "steer"
	WokenByChildren = "children"
)

// Suspends reports whether an event ends a leg of its turn, and not the turn.
func Suspends(event *eventsv1.Event) bool {
	return event.GetEnded().GetStatus() == eventsv1.Status_STATUS_SUSPENDED
}

// SignalName is the form in which names are compared: letter case and outer spaces mean nothing.
func SignalName(name string) (string, error) {
	switch name = strings.TrimSpace(name); {
	case name == "":
		return "", errors.New("the signal's name is empty")
	case len(name) > MaxSignalName:
		return "", fmt.Errorf("the signal's name is over %d bytes", MaxSignalName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "", errors.New("the signal's name must be one line of text in UTF-8")
	}
	return strings.ToLower(name), nil
}

// WithChild is a mission that lists one more child, and has counted what that used, if anything.
func WithChild(before *eventsv1.Mission, child *eventsv1.Child, used *eventsv1.Usage) *eventsv1.Mission {
	mission := editable(withUsage(before, used))
	mission.Children = append(mission.Children, &eventsv1.Child{Agent: child.GetAgent(), Id: child.GetId(), Remote: child.GetRemote()})
	mission.Children = mission.Children[max(len(mission.Children)-MaxListedChildren, 0):]
	return mission
}

func withoutCall(tasks []*eventsv1.Child, callID string) []*eventsv1.Child {
	return slices.DeleteFunc(slices.Clone(tasks), func(task *eventsv1.Child) bool { return task.GetCallId() == callID })
}

// Note tells a mission something that is no request for a turn: a signal, a report, a push config, or that a timer was handled.
// Without a mission, it records a tick that was skipped.
type Note struct {
	MissionID string
	Actor     *eventsv1.Actor
	// Note gives the event's body.
	Note *eventsv1.Event
}

func (c Note) decide(State) (*eventsv1.Event, error) {
	if !IsNote(c.Note) {
		return nil, fmt.Errorf("an event of type %q is not a note", KindOf(c.Note).Name)
	}
	return &eventsv1.Event{MissionId: c.MissionID, Actor: c.Actor, Body: c.Note.GetBody()}, nil
}

// IsNote reports whether an event is one that [Note] stores.
func IsNote(event *eventsv1.Event) bool {
	return event.GetSignaled() != nil || event.GetReported() != nil || event.GetHandled() != nil || event.GetSkipped() != nil || event.GetPushSet() != nil
}
