package events

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/events/eventsv1"
)

// MaxRunners is how many runners may die under one turn. After that the turn fails, since it
// may be what kills them.
const MaxRunners = 5

// The reasons for which [Decide] refuses a command.
var (
	ErrBusy   = errors.New("the agent is busy with another turn")
	ErrEnded  = errors.New("the turn has ended")
	ErrFenced = errors.New("another runner has claimed the turn")
	// ErrRemoved refuses a writer that has not yet heard of the agent's removal.
	ErrRemoved = errors.New("the agent was removed")
)

// A Command is a wish to change an agent's log, such as [Start], [Claim] or [End].
type Command interface {
	decide(State) (*eventsv1.Event, error)
}

// Decide returns the event that carries out a command, for the writer to stamp with an operation
// id and a time. A turn that cannot go on gets a failed ending in place of a claim or progress.
// It changes neither the state nor the command, so the same command may be decided again.
func Decide(s State, command Command) (*eventsv1.Event, error) {
	if s.Removed {
		return nil, errors.Join(ErrRemoved, ErrEnded)
	}
	event, err := command.decide(s)
	if err != nil {
		return nil, err
	}
	event.Number = s.Number + 1
	if KindOf(event).Class == ClassProgress || s.Lane != 0 {
		event.Anchor = s.Anchor
	}
	return event, nil
}

// Start begins a turn, in a lane that [Plan.Start] has chosen.
type Start struct {
	MissionID string
	// Turn is the new turn's number, and AfterSeq the seq at which the mission's last turn ended.
	Turn     uint32
	AfterSeq uint32
	Actor    *eventsv1.Actor
	// Started is the event's body, but for the agent's own files, which the state gives.
	Started *eventsv1.Started
	// Traceparent names the request's span, if it has one.
	Traceparent string
}

func (c Start) decide(s State) (*eventsv1.Event, error) {
	if s.Busy() {
		return nil, ErrBusy
	}
	started := proto.CloneOf(c.Started)
	if started.GetLane() == 0 {
		started.Workspace = s.Workspace
	} else {
		started.OwnFiles = s.Workspace
	}
	return &eventsv1.Event{
		MissionId:   c.MissionID,
		Turn:        c.Turn,
		Seq:         c.AfterSeq + 1,
		Actor:       c.Actor,
		Traceparent: c.Traceparent,
		Body:        &eventsv1.Event_Started{Started: started},
	}, nil
}

// SetWorkspace replaces the agent's own files. A turn in lane 0 writes to those, and so shuts it out.
type SetWorkspace struct {
	Actor    *eventsv1.Actor
	Manifest *eventsv1.Blob
}

func (c SetWorkspace) decide(s State) (*eventsv1.Event, error) {
	if s.Busy() {
		return nil, ErrBusy
	}
	return &eventsv1.Event{Actor: c.Actor, Body: &eventsv1.Event_WorkspaceSet{WorkspaceSet: c.Manifest}}, nil
}

// Erase makes missions vanish. Its writer must know that none of them has a turn in a lane.
type Erase struct {
	Actor *eventsv1.Actor
	// Erased is the event's body, but for what must outlive the erased events, which the state gives.
	// It may name new files of the agent's own.
	Erased *eventsv1.Erased
}

func (c Erase) decide(s State) (*eventsv1.Event, error) {
	erased := proto.CloneOf(c.Erased)
	if s.Busy() && (erased.GetMissionId() == s.Turn.MissionID || erased.GetFloor() > s.Turn.Start || erased.GetRemoved() || erased.GetWorkspace() != nil) {
		return nil, ErrBusy
	}
	erased.Running = s.Turn.Start
	if erased.GetRemoved() {
		erased.Floor = s.Head + 1
	} else if erased.GetWorkspace() == nil {
		erased.Workspace = s.Workspace
	}
	return &eventsv1.Event{Actor: c.Actor, Body: &eventsv1.Event_Erased{Erased: erased}}, nil
}

// Lease names one claim on one turn.
type Lease struct {
	// Start is the position of the turn's command.
	Start   uint64
	Attempt uint32
}

// Claim takes a turn for a runner.
type Claim struct {
	// Start is the position of the turn's command. Seq is the last event that the runner saw
	// before it found the turn free or its holder dead: any later one proves it wrong.
	Start    uint64
	Seq      uint32
	RunnerID string
}

func (c Claim) decide(s State) (*eventsv1.Event, error) {
	switch {
	case !s.Busy() || s.Turn.Start != c.Start:
		return nil, ErrEnded
	case s.Turn.Seq != c.Seq:
		return nil, ErrFenced
	case s.Turn.Damage != 0:
		return s.damaged(), nil
	case s.Turn.Holder != "" && s.Turn.Takeovers+1 >= MaxRunners:
		return s.failed(fmt.Sprintf("gave up after %d runners stopped while running this turn", MaxRunners)), nil
	}
	event := s.next()
	event.Attempt++
	event.Body = &eventsv1.Event_Claimed{Claimed: &eventsv1.Claimed{RunnerId: c.RunnerID}}
	return event, nil
}

// Progress stores a step of the holder's.
type Progress struct {
	Lease Lease
	// Step gives the event's body and mark.
	Step *eventsv1.Event
}

func (c Progress) decide(s State) (*eventsv1.Event, error) {
	if err := s.Holds(c.Lease); err != nil {
		return nil, err
	}
	if kind := KindOf(c.Step); kind.Role != RoleOutput && kind.Role != RoleStep {
		return nil, fmt.Errorf("an event of type %q is not a step", kind.Name)
	}
	if s.Turn.Damage != 0 {
		return s.damaged(), nil
	}
	event := s.next()
	event.Body, event.DropThinkingFrom, event.Restarted = c.Step.GetBody(), c.Step.GetDropThinkingFrom(), c.Step.GetRestarted()
	event.Mark = c.Step.GetMark()
	return event, nil
}

// Release gives a turn back, for another runner to claim.
type Release struct{ Lease Lease }

func (c Release) decide(s State) (*eventsv1.Event, error) {
	if err := s.Holds(c.Lease); err != nil {
		return nil, err
	}
	event := s.next()
	event.Body = &eventsv1.Event_Released{Released: &eventsv1.Released{}}
	return event, nil
}

// End finishes a turn, or suspends it. The first ending wins.
type End struct {
	// Lease is the holder's. With Attempt 0 the turn is ended whoever holds it, as by a cancel.
	Lease Lease
	// Actor is who ended the turn, if not who started it.
	Actor   *eventsv1.Actor
	Status  eventsv1.Status
	Result  string
	Output  string
	Error   string
	Pending []*eventsv1.Interaction
	// AnswerBy is when the pending approvals are declined, if ever.
	AnswerBy *timestamppb.Timestamp
	// Wait goes with the status of a suspension.
	Wait *eventsv1.Wait
	// CancelID is the request that a cancel carries out.
	CancelID string
	// Interrupted says that the cancel makes way for another turn.
	Interrupted bool
	// Traceparent names the holder's span. Without one, the ending has the command's.
	Traceparent string
}

func (c End) decide(s State) (*eventsv1.Event, error) {
	if err := s.Holds(c.Lease); errors.Is(err, ErrEnded) || (err != nil && c.Lease.Attempt != 0) {
		return nil, err
	}
	if s.Turn.Damage != 0 && (c.Status == eventsv1.Status_STATUS_COMPLETED || c.Status == eventsv1.Status_STATUS_SUSPENDED) {
		return s.damaged(), nil
	}
	event := s.ending(&eventsv1.Ended{
		Status: c.Status, Result: c.Result, Output: c.Output, Error: c.Error, Pending: c.Pending,
		AnswerBy: c.AnswerBy, Wait: c.Wait, CancelId: c.CancelID, Interrupted: c.Interrupted,
	})
	event.Attempt, event.Traceparent = c.Lease.Attempt, cmp.Or(c.Traceparent, event.GetTraceparent())
	if c.Actor != nil {
		event.Actor = c.Actor
	}
	return event, nil
}

// Seal is stored on a lane whose head is about to be erased. A writer that slept through the
// erasure would otherwise find its guard true again.
type Seal struct{}

func (Seal) decide(State) (*eventsv1.Event, error) {
	return &eventsv1.Event{Body: &eventsv1.Event_Sealed{Sealed: &eventsv1.Sealed{}}}, nil
}

// Holds returns nil while the lease is good, and otherwise [ErrEnded] or [ErrFenced].
func (s State) Holds(lease Lease) error {
	switch {
	case !s.Busy() || s.Turn.Start != lease.Start:
		return ErrEnded
	case s.Turn.Attempt != lease.Attempt || s.Turn.Holder == "":
		return ErrFenced
	}
	return nil
}

// next is the envelope of the running turn's next event.
func (s State) next() *eventsv1.Event {
	turn := s.Turn
	return &eventsv1.Event{MissionId: turn.MissionID, Turn: turn.Number, Seq: turn.Seq + 1, Attempt: turn.Attempt}
}

func (s State) ending(ended *eventsv1.Ended) *eventsv1.Event {
	ended.Mission, ended.Start, ended.Workspace = s.Turn.Mission, s.Turn.Start, s.Workspace
	if ended.GetStatus() != eventsv1.Status_STATUS_SUSPENDED {
		ended.Abandoned, ended.Unheeded = s.Turn.Tasks, s.Turn.JustWoken && ended.GetStatus() != eventsv1.Status_STATUS_COMPLETED
	}
	event := s.next()
	event.Body, event.Actor, event.Traceparent = &eventsv1.Event_Ended{Ended: ended}, s.Turn.Actor, s.Turn.Traceparent
	return event
}

func (s State) failed(cause string) *eventsv1.Event {
	return s.ending(&eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED, Error: cause})
}

func (s State) damaged() *eventsv1.Event { return s.failed(UnreadableAt(s.Turn.Damage)) }

// UnreadableAt is the error of a turn that has a damaged event.
func UnreadableAt(position uint64) string {
	return fmt.Sprintf("the event at position %d of the log is unreadable", position)
}

// FailureUnknown is the type of failure of a worker's step that may or may not have taken effect.
const FailureUnknown = "OutcomeUnknown"

// LostEvents is how many ids the ending of a turn skips, if the log may lack a part of it. A client may have
// seen those events, and resumes after them.
const LostEvents = 1_000_000

// CauseLoss is the error of a turn that was open when stored events were lost. Readers know such a
// turn by these words, so they cannot change.
const CauseLoss = "outcome unknown: stored events were lost while this turn was open, so it is not run again; its tools or program may have acted"

// CauseRestore begins the error of a turn that was open in a backup which was restored. Its words cannot change either.
const CauseRestore = "outcome unknown: houston was restored from a backup of "

// LacksSteps reports whether a turn with this error may have done more than the log shows.
func LacksSteps(cause string) bool {
	return cause == CauseLoss || strings.HasPrefix(cause, CauseRestore)
}
