package events

import (
	"cmp"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// The bounds of a queue.
const (
	// MaxWaiting is how many entries may wait for one agent.
	MaxWaiting = 100_000
	// MaxWaitingMessages is how many of them may be one mission's, since its row in an index lists them.
	MaxWaitingMessages = 1000
)

// Entry is a start or a message that waits in the queue. Those at the front go first, and within
// each part the oldest.
type Entry struct {
	// Position is that of its event, which identifies it.
	Position  uint64
	MissionID string
	// Scope is the scope's key.
	Scope string
	// Yields says that it is at the front of its scope only.
	Front, Yields bool
	// Interrupts and Steers are the positions of the first commands of the turn that it cancels or joins, or 0.
	Interrupts, Steers uint64
	// Time is when it was accepted, or when it is to start.
	Time *timestamppb.Timestamp
	// Size is that of its event as stored, if an index gave it.
	Size uint64
}

// EntryOf is the entry that a queued event makes.
func EntryOf(record Record) Entry {
	queued := record.Event.GetQueued()
	return Entry{
		Position: record.Position, MissionID: record.Event.GetMissionId(), Scope: queued.GetMission().GetScopeKey(),
		Front: queued.GetFront(), Yields: queued.GetYields(), Interrupts: queued.GetInterrupts(), Steers: queued.GetSteers(),
		Time: cmp.Or(queued.GetStartAt(), record.Event.GetTime()),
	}
}

// Leaving says which of its mission's entries an event takes out of the queue: all, the one at a
// position, or with 0 none.
func Leaving(event *eventsv1.Event) (entry uint64, all bool) {
	ended := event.GetEnded()
	if entry = max(event.GetStarted().GetEntry(), event.GetSteered().GetEntry(), ended.GetEntry()); entry != 0 {
		return entry, false
	}
	return 0, ended.GetStatus() == eventsv1.Status_STATUS_CANCELED && !ended.GetInterrupted()
}

// Enqueue accepts a start or a message that must wait. [Plan.Enqueue] decides that.
type Enqueue struct {
	MissionID   string
	Actor       *eventsv1.Actor
	Queued      *eventsv1.Queued
	Traceparent string
}

func (c Enqueue) decide(State) (*eventsv1.Event, error) {
	return &eventsv1.Event{MissionId: c.MissionID, Actor: c.Actor, Traceparent: c.Traceparent, Body: &eventsv1.Event_Queued{Queued: c.Queued}}, nil
}

// Withdraw gives a mission that has no running turn one that ends without having run. It cancels
// the mission with all that it waits for, or ends the one entry that its ending names.
type Withdraw struct {
	MissionID string
	// Turn and AfterSeq are as in [Start]. With the number of a suspended turn, it ends that.
	Turn, AfterSeq uint32
	Actor          *eventsv1.Actor
	Ended          *eventsv1.Ended
	Traceparent    string
}

func (c Withdraw) decide(State) (*eventsv1.Event, error) {
	return &eventsv1.Event{
		MissionId: c.MissionID, Turn: c.Turn, Seq: c.AfterSeq + 1, Actor: c.Actor, Traceparent: c.Traceparent, Body: &eventsv1.Event_Ended{Ended: c.Ended},
	}, nil
}

// SetQueue pauses or resumes the queue.
type SetQueue struct {
	Actor  *eventsv1.Actor
	Paused bool
}

func (c SetQueue) decide(State) (*eventsv1.Event, error) {
	return &eventsv1.Event{Actor: c.Actor, Body: &eventsv1.Event_QueueSet{QueueSet: &eventsv1.QueueSet{Paused: c.Paused}}}, nil
}

// SetScope states the files of a scope that runs no turn.
type SetScope struct {
	Scope    string
	Manifest *eventsv1.Blob
}

func (c SetScope) decide(State) (*eventsv1.Event, error) {
	return &eventsv1.Event{Body: &eventsv1.Event_ScopeSet{ScopeSet: &eventsv1.ScopeSet{ScopeKey: c.Scope, Workspace: c.Manifest}}}, nil
}

// RunningIn lists the commands that a backlog names as running.
func RunningIn(backlog *eventsv1.Backlog) (starts []uint64) {
	start := backlog.GetFirstRunning()
	if start == 0 {
		return nil
	}
	starts = append(starts, start)
	for _, distance := range backlog.GetMoreRunning() {
		start += uint64(distance)
		starts = append(starts, start)
	}
	return starts
}
