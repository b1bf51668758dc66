package logtest

import (
	"cmp"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Inbox writes an agent's inbox as a gateway does, but reads the log in place of an index. It neither counts nor starts queued entries.
type Inbox struct {
	Log agentlog.Log

	state *agentlog.Fold
	t     testing.TB
}

// InboxOf begins at the start of an agent's log.
func InboxOf(t testing.TB, log *store.Log, agent events.Agent) *Inbox {
	return &Inbox{t: t, Log: log.Agent(agent), state: log.Agent(agent).From(events.State{})}
}

// Begin starts a turn in the lowest free lane. Unless the turn has a scope, it is put in its conversation's.
func (in *Inbox) Begin(start events.Start) *Writer {
	in.t.Helper()
	return in.writer(in.Must(func(plan *events.Plan) error { return plan.Start(scoped(start)) }))
}

// BeginInFormat1 starts a turn in lane 0, like one that was running at the upgrade.
func (in *Inbox) BeginInFormat1(start events.Start) *Writer {
	in.t.Helper()
	in.catchUp()
	command, err := in.state.Commit(in.t.Context(), start)
	check(in.t, err)
	return in.writer(command)
}

// Enqueue puts a new mission of the shared scope at the back of the queue.
func (in *Inbox) Enqueue(missionID string) events.Record {
	in.t.Helper()
	queued := &eventsv1.Queued{Mission: &eventsv1.Mission{ConversationId: missionID, ScopeKey: events.SharedScope}}
	return in.Must(func(plan *events.Plan) error {
		return plan.Enqueue(events.Enqueue{MissionID: missionID, Queued: queued}, events.AtBack, timestamppb.Now())
	})
}

// Erase stores an erasure, which takes no entry out of the queue.
func (in *Inbox) Erase(erased *eventsv1.Erased) events.Record {
	in.t.Helper()
	return in.Must(func(plan *events.Plan) error { return plan.Erase(events.Erase{Erased: erased}, 0) })
}

func scoped(start events.Start) events.Start {
	start.Started = proto.CloneOf(start.Started)
	mission := cmp.Or(start.Started.GetMission(), &eventsv1.Mission{})
	mission.ScopeKey = cmp.Or(mission.GetScopeKey(), mission.GetConversationId(), start.MissionID)
	start.Started.Mission = mission
	return start
}

func (in *Inbox) writer(command events.Record) *Writer {
	fold := in.Log.FromCommand(command)
	return &Writer{t: in.t, Command: command, Fold: fold, Log: in.Log.In(fold.Lane), Lease: events.Lease{Start: command.Position}}
}

// Must stores what decide adds to a plan, and returns the first event of that.
func (in *Inbox) Must(decide func(*events.Plan) error) events.Record {
	in.t.Helper()
	inbox := in.read()
	plan := events.NewPlan(inbox, nil, len(inbox.Running)+1)
	check(in.t, decide(plan))
	position, err := in.Log.Append(in.t.Context(), inbox.Head, plan.Events)
	check(in.t, err)
	record := events.Record{Position: position, Event: plan.Events[0]}
	in.state.State = events.Apply(in.state.State, record)
	return record
}

func (in *Inbox) read() events.Inbox {
	in.t.Helper()
	in.catchUp()
	work, err := in.Log.Work(in.t.Context())
	check(in.t, err)
	inbox := events.Inbox{State: in.state.State, LaneHeads: make([]uint64, len(work.Running)+2)}
	for _, turn := range work.Running {
		command, err := in.Log.At(in.t.Context(), turn.Start)
		check(in.t, err)
		inbox.Running = append(inbox.Running, events.Running{
			Start: turn.Start, Lane: command.Event.GetStarted().GetLane(), MissionID: turn.MissionID, Scope: turn.Mission.GetScopeKey(),
		})
	}
	for lane := 1; lane < len(inbox.LaneHeads); lane++ {
		ending, err := in.Log.In(uint32(lane)).Last(in.t.Context(), events.ClassEnded)
		check(in.t, err)
		inbox.LaneHeads[lane] = ending.Position
	}
	return inbox
}

func (in *Inbox) catchUp() {
	in.t.Helper()
	for stoppedEarly := true; stoppedEarly; {
		turn := in.state.Turn.Start
		check(in.t, in.state.CatchUp(in.t.Context(), nil))
		stoppedEarly = turn != 0 && turn != in.state.Turn.Start
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
