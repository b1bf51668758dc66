// Package events holds the rules of an agent's log, which is an inbox and its lanes. [Decide] says
// which event a command gives, [Apply] what an event does to the state, and a [Plan] which requests
// start, wait or are refused. It has no I/O, clock or randomness.
//
// A decision holds only for the state that it was made from, so its event must be appended on
// condition that the head is still [State.Head]. That makes the inbox a lock, and each lane a fence.
package events

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// MaxFiles bounds a mission's list of the files that it changed, which each of its turns carries.
const MaxFiles = 1000

// MaxWarnings bounds a mission's warnings in the same way.
const MaxWarnings = 20

// Record is a stored event.
type Record struct {
	// Position is the event's sequence in its partition's stream.
	Position uint64
	Event    *eventsv1.Event
	// Unreadable says that the payload was damaged. Event then has only what else is known.
	Unreadable bool
}

// State is what the inbox amounts to, or a lane as far as one turn goes. The zero value is an empty inbox.
//
// A turn's command holds all that came before it, so a fold may begin at any command.
// States share messages with events and with each other: treat those as read-only.
type State struct {
	// Lane is 0 for the inbox. A turn runs there only if format 1 started it.
	Lane uint32
	// Head is the last event's position, and Number its number.
	Head   uint64
	Number uint64
	// Anchor is the position of the inbox's last event that is not progress. In a lane, it is the command's.
	Anchor uint64
	// Workspace is the agent's own files in the inbox, and the scope's in a lane.
	Workspace *eventsv1.Blob
	// Turn is the running turn, if [State.Busy].
	Turn Turn
	// Removed says that the agent is gone for good.
	Removed bool
}

// Turn is the state of a running turn.
type Turn struct {
	// Start is the position of the command of the turn's present leg, which identifies that.
	Start     uint64
	MissionID string
	Number    uint32
	// Seq is the number, in the mission, of the turn's last event.
	Seq     uint32
	Actor   *eventsv1.Actor
	Mission *eventsv1.Mission
	// Traceparent is the command's, if the turn is traced.
	Traceparent string
	// Attempt counts the claims. Holder is the runner with the last, unless it let go.
	Attempt uint32
	Holder  string
	// Takeovers counts the claims that displaced a holder.
	Takeovers int
	// Damage is the position of the turn's first unreadable event, or 0.
	Damage uint64
	// Tasks are the remote tasks of this leg whose calls have no result.
	Tasks []*eventsv1.Child
	// JustWoken says that the leg follows a wait, and has no step yet.
	JustWoken bool
}

// Busy reports whether a turn is running.
func (s State) Busy() bool { return s.Turn.Start != 0 }

// Begin is the state of a command's lane as its turn begins.
func Begin(command Record) State {
	started := command.Event.GetStarted()
	if started.GetLane() == 0 {
		return Apply(State{}, command)
	}
	s := State{Lane: started.GetLane(), Head: started.GetLaneHead(), Number: command.Event.GetNumber(), Anchor: command.Position, Workspace: started.GetWorkspace()}
	if s.Turn = turnOf(command); command.Unreadable {
		s.Turn.Damage = command.Position
	}
	return s
}

func turnOf(command Record) Turn {
	event := command.Event
	return Turn{
		Start: command.Position, MissionID: event.GetMissionId(), Number: event.GetTurn(), Seq: event.GetSeq(),
		Actor: event.GetActor(), Mission: event.GetStarted().GetMission(), Traceparent: event.GetTraceparent(),
		JustWoken: event.GetStarted().GetWoken() != nil,
	}
}

// Owns reports whether an event is one of the turn's.
func (t Turn) Owns(event *eventsv1.Event) bool {
	return event.GetMissionId() == t.MissionID && event.GetTurn() == t.Number
}

// Apply returns the state after one more event. It accepts anything: an event that it does
// not know, or that names an earlier turn, only moves the head.
func Apply(s State, record Record) State {
	event := record.Event
	s.Head, s.Number = record.Position, max(s.Number+1, event.GetNumber())
	if KindOf(event).Class.Indexed() && s.Lane == 0 {
		s.Anchor = record.Position
	}
	if started := event.GetStarted(); started != nil {
		files := started.GetOwnFiles()
		if started.GetLane() == 0 {
			s.Turn, files = turnOf(record), started.GetWorkspace()
		}
		if !record.Unreadable || event.GetSpilled() != nil {
			s.Workspace = files
		}
	}
	if workspace := event.GetWorkspaceSet(); workspace != nil {
		s.Workspace = workspace
	}
	if erased := event.GetErased(); erased != nil {
		s.Removed = s.Removed || erased.GetRemoved()
		if !s.Busy() || s.Turn.Start != erased.GetRunning() {
			// A reader that still sees another turn running came too late for its ending.
			s.Turn, s.Workspace = Turn{}, erased.GetWorkspace()
		}
	}
	if !s.Busy() {
		return s
	}
	if record.Unreadable && s.Turn.Damage == 0 {
		s.Turn.Damage = record.Position
	}
	if !s.Turn.Owns(event) {
		if other := event.GetAnchor(); s.Lane != 0 && s.Turn.Start < other && other < record.Position {
			s.Turn = Turn{} // The lane has gone on, so this turn's ending was erased.
		}
		return s
	}

	s.Turn.Seq = max(s.Turn.Seq, event.GetSeq())
	for _, part := range Parts(event) {
		s = applyToTurn(s, part)
	}
	return s
}

func applyToTurn(s State, event *eventsv1.Event) State {
	s.Turn.JustWoken = s.Turn.JustWoken && KindOf(event).Role != RoleStep
	switch body := event.GetBody().(type) {
	case *eventsv1.Event_Claimed:
		if s.Turn.Holder != "" {
			s.Turn.Takeovers++
		}
		s.Turn.Attempt, s.Turn.Holder = event.GetAttempt(), body.Claimed.GetRunnerId()
	case *eventsv1.Event_Released:
		s.Turn.Holder = ""
	case *eventsv1.Event_Reply:
		s.Turn.Mission = withReply(s.Turn.Mission, body.Reply)
	case *eventsv1.Event_Warned:
		s.Turn.Mission = withWarning(s.Turn.Mission, body.Warned)
	case *eventsv1.Event_FileChanges:
		s = withChanges(s, body.FileChanges)
	case *eventsv1.Event_ToolEnded:
		s = withChanges(s, body.ToolEnded.GetChanges())
		s.Turn.Tasks = withoutCall(s.Turn.Tasks, body.ToolEnded.GetId())
	case *eventsv1.Event_Delegated:
		s.Turn.Mission, s.Turn.Tasks = WithChild(s.Turn.Mission, body.Delegated, nil), append(slices.Clip(s.Turn.Tasks), body.Delegated)
	case *eventsv1.Event_Ended:
		if workspace := body.Ended.GetWorkspace(); workspace != nil {
			s.Workspace = workspace
		}
		s.Turn = Turn{}
	}
	return s
}

// withReply also names the model, if the command left that to the runner.
func withReply(before *eventsv1.Mission, reply *eventsv1.Reply) *eventsv1.Mission {
	mission := withUsage(before, reply.GetUsage())
	if mission.GetRanModel() == "" && reply.GetKind() != "" {
		mission = editable(mission)
		mission.RanProvider, mission.RanModel = reply.GetProvider(), reply.GetModel()
	}
	return mission
}

func withUsage(before *eventsv1.Mission, usage *eventsv1.Usage) *eventsv1.Mission {
	if usage == nil {
		return before
	}
	mission := editable(before)
	mission.Usage = AddUsage(before.GetUsage(), usage)
	return mission
}

// withWarning keeps the latest, since a caller reads them after a turn.
func withWarning(before *eventsv1.Mission, warning string) *eventsv1.Mission {
	mission := editable(before)
	warnings := append(slices.DeleteFunc(mission.GetWarnings(), func(old string) bool { return old == warning }), warning)
	mission.Warnings = warnings[max(len(warnings)-MaxWarnings, 0):]
	return mission
}

func withChanges(s State, changes *eventsv1.FileChanges) State {
	if len(changes.GetCreated())+len(changes.GetModified()) > 0 {
		s.Turn.Mission = withFiles(s.Turn.Mission, changes)
	}
	if workspace := changes.GetWorkspace(); workspace != nil {
		s.Workspace = workspace
	}
	return s
}

// withFiles lists each file once, in order: one that the mission made stays "created" when it is edited.
// Once the list has [MaxFiles], it takes no new path.
func withFiles(before *eventsv1.Mission, changes *eventsv1.FileChanges) *eventsv1.Mission {
	mission := editable(before)
	if mission.Files == nil {
		mission.Files = &eventsv1.FileChanges{}
	}
	files := mission.Files
	list := func(paths []string, created bool) {
		for _, path := range paths {
			i, isCreated := slices.BinarySearch(files.Created, path)
			j, isModified := slices.BinarySearch(files.Modified, path)
			switch full := len(files.Created)+len(files.Modified) >= MaxFiles; {
			case isCreated, isModified && !created, full && !isModified:
			case isModified:
				files.Created, files.Modified = slices.Insert(files.Created, i, path), slices.Delete(files.Modified, j, j+1)
			case created:
				files.Created = slices.Insert(files.Created, i, path)
			default:
				files.Modified = slices.Insert(files.Modified, j, path)
			}
		}
	}
	list(changes.GetCreated(), true)
	list(changes.GetModified(), false)
	return mission
}

func editable(mission *eventsv1.Mission) *eventsv1.Mission {
	clone := &eventsv1.Mission{}
	proto.Merge(clone, mission)
	return clone
}
