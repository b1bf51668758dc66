package missions

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/attachments"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// writeTimeout bounds a start or a cancel, with all its retries.
const writeTimeout = 10 * time.Second

// Started is an accepted request.
type Started struct {
	Mission api.Mission
	// After is the SSE cursor at which the request's turn begins. While the request waits behind another
	// turn of its mission, frames of that one follow the cursor first.
	After int

	// position is that of the request's command or entry.
	position uint64
}

// Start begins, forks, continues or retries a mission, or queues that, and returns once the request is on disk.
func (s *Service) Start(ctx context.Context, caller directory.Caller, agentID string, request Request) (Started, error) {
	agent, err := s.directory.Agent(ctx, caller, agentID)
	if err != nil {
		return Started{}, err
	}
	if err := confine(caller, &request); err != nil {
		return Started{}, err
	}
	if err := s.check(ctx, &request); err != nil {
		return Started{}, err
	}
	st := &start{Service: s, caller: caller, agent: agent, request: request, files: attachments.New(s.log, s.directory).Batch(caller, agent.Log, request.Attachments)}
	if request.Fork != nil {
		st.files.Inherit(st.bequeath)
	}
	started, err := st.write(ctx)
	if errors.Is(err, errUnstored) {
		started, err = st.writeWithFiles(ctx)
	}
	st.files.Settle(ctx, st.earlier != 0, err)
	return started, err
}

// write has the request decided, and prepares it again whenever the log has changed.
func (st *start) write(ctx context.Context) (Started, error) {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for ; ; st.prepared = false {
		if !st.prepared {
			*st = start{Service: st.Service, caller: st.caller, agent: st.agent, request: st.request, files: st.files, unstored: st.unstored, prepared: true}
			if err := st.prepare(ctx); err != nil {
				return Started{}, err
			}
		}
		st.turn.attach(st.files.Files)
		st.turn.asked.Inherited = st.files.Inherited
		record, err := st.desk.Write(ctx, st.agent.Log, inbox.Request{Decide: st.decide, Counted: true})
		switch {
		case errors.Is(err, inbox.ErrChanged):
		case errors.Is(err, errRepeated):
			mission, err := st.show(ctx, st.agent.Log, st.row)
			return Started{Mission: mission, After: cursorOf(st.row, st.earlier), position: st.earlier}, err
		case err != nil:
			return Started{}, err
		default:
			return st.accepted(ctx, record), nil
		}
	}
}

// writeWithFiles decides the request even if they cannot be stored: it may repeat one that has just used up its uploads.
func (st *start) writeWithFiles(ctx context.Context) (Started, error) {
	for {
		st.unstored = st.files.Store(ctx, st.turn.missionID, st.request.MissionID == "")
		if err := st.refreshAgent(ctx); err != nil {
			return Started{}, err
		}
		if started, err := st.write(ctx); !errors.Is(err, errUnstored) {
			return started, err
		}
	}
}

// refreshAgent is also for after storing, which may take long enough for the caller's access or the agent's settings to change.
func (st *start) refreshAgent(ctx context.Context) (err error) {
	if err := st.ground(ctx, st.agent.Log, &st.turn); err != nil {
		return err
	}
	if st.agent, err = st.directory.Agent(ctx, st.caller, st.agent.Log.ID); err == nil {
		st.unresolved = st.resolve(ctx, st.agent, &st.turn)
	}
	return err
}

// start is one request on its way into the log.
type start struct {
	*Service
	caller  directory.Caller
	agent   directory.Agent
	request Request
	// files are the request's attachments, or a fork's copy, and unstored says why they could not be stored.
	files    *attachments.Batch
	unstored error

	// prepared says that the fields below were read.
	prepared bool
	turn     turn
	// shown is the event from which the mission is shown, if it has one yet.
	shown *eventsv1.Event
	// joins says that the conversation which the request names had begun.
	joins bool
	// missing refuses a mission or a conversation that was not there, and unresolved a model or a version that is not.
	missing, unresolved error
	// A retry has the first of these, and a fork the second.
	failed failedTurn
	source source

	// row is the mission's as the request was decided, and earlier the position of the one that it repeats.
	row     index.Mission
	earlier uint64
}

// prepare reads what the decision will need of the log.
func (st *start) prepare(ctx context.Context) (err error) {
	r, t := st.request, &st.turn
	*t = turn{
		missionID: r.MissionID, actor: st.caller.Actor(), traceparent: tracing.Parent(ctx),
		asked: &eventsv1.Queued{Input: r.Input, Mode: r.Mode, AgentVersion: string(r.AgentVersion), Idempotency: st.idempotency(st.caller, r)},
	}
	if r.StartAt.After(time.Now()) {
		t.asked.StartAt = timestamppb.New(r.StartAt.Time)
	}
	for _, given := range r.Approvals {
		t.asked.Approvals = append(t.asked.Approvals, &eventsv1.Approval{Id: given.ID, Approved: given.Approved})
	}
	switch {
	case r.MissionID != "":
		err = st.continueMission(ctx)
	case r.Fork != nil:
		err = st.newFork(ctx)
	default:
		err = st.newMission(ctx)
	}
	if errors.Is(err, refusal.ErrMissionNotFound) || errors.Is(err, ErrConversationNotFound) {
		st.missing = err // The request may still repeat one whose key says more.
		return nil
	} else if err != nil {
		return err
	}
	t.asked.Push = st.sealPush(r.Push, t.missionID)
	return st.refreshAgent(ctx)
}

func (st *start) continueMission(ctx context.Context) error {
	row, err := st.read.Row(st.agent.Log, st.request.MissionID)
	if err != nil {
		row, err = st.read.FreshRow(ctx, st.agent.Log, st.request.MissionID)
	}
	if err == nil && !lookup.Sees(st.caller, row) {
		err = refusal.ErrMissionNotFound
	}
	if err == nil {
		st.shown, err = st.recall(ctx, st.agent.Log, row, &st.turn)
	}
	if err == nil && st.request.Retry {
		err = st.prepareRetry(ctx, row)
	} else if err == nil && st.request.KeepsPlanning {
		err = st.keepPlanning(ctx, row)
	}
	return err
}

// accepted is the mission as the request's own event left it.
func (st *start) accepted(ctx context.Context, record events.Record) Started {
	started := Started{Mission: view.Mission(st.agent.Log.ID, record.Event), After: cursorOf(st.row, record.Position), position: record.Position}
	started.Mission.Waiting = st.read.WorkerWait(st.agent.Log, started.Mission, record.Event.GetStarted().GetSettings())
	if entry := events.EntryOf(record); record.Event.GetQueued() != nil && st.shown != nil {
		row := st.row
		if row.Entries = append(row.Entries, index.Entry{Position: entry.Position, StartAt: view.Time(record.Event.GetQueued().GetStartAt()).Time}); !row.Status.Active() {
			row.Status = api.Queued
		}
		if started.Mission = st.read.Show(st.agent.Log, row, st.shown); entry.Steers != 0 {
			st.desk.Nudge(ctx, st.agent.Log, entry)
		}
	}
	tracing.Current(ctx).About(started.Mission.ID, uint32(started.Mission.Turn))
	return started
}

// cursorOf is [Started.After] for the request whose event is at a position.
func cursorOf(row index.Mission, position uint64) int {
	if turn, found := row.TurnOf(position); found {
		return int(turn.FirstSeq) - 1
	}
	return int(max(row.Last().FirstSeq, row.Last().LastSeq))
}
