package missions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
)

// writeTimeout bounds a start or a cancel, with all its retries.
const writeTimeout = 10 * time.Second

// maxScopeWaiting is how many entries a scope may have before its tokens add no more.
const maxScopeWaiting = 1000

// Started is an accepted request.
type Started struct {
	Mission api.Mission
	// After is the SSE cursor at which the request's turn begins. While the request waits behind another
	// turn of its mission, frames of that one follow the cursor first.
	After int

	// position is that of the request's command or entry.
	position uint64
}

// Start begins a mission or continues one, or queues that, and returns once the request is on disk.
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
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	for {
		st := &start{Service: s, caller: caller, agent: agent, request: request}
		if err := st.prepare(ctx); err != nil {
			return Started{}, err
		}
		record, err := s.desk.Write(ctx, agent.Log, inbox.Request{Decide: st.decide, Counted: true})
		switch {
		case errors.Is(err, inbox.ErrChanged):
		case errors.Is(err, errRepeated):
			mission, err := s.show(ctx, agent.Log, st.row)
			return Started{Mission: mission, After: cursorOf(st.row, st.earlier), position: st.earlier}, err
		case err != nil:
			return Started{}, err
		default:
			return st.accepted(ctx, record), nil
		}
	}
}

var (
	errRepeated = errors.New("the request was accepted before")
	// errUnsynced asks for a round that is synced, as any refusal does.
	errUnsynced = errors.New("the agent may have room by now")
)

// start is one request on its way into the log.
type start struct {
	*Service
	caller  directory.Caller
	agent   directory.Agent
	request Request

	turn turn
	// shown is the event from which the mission is shown, if it has one yet.
	shown *eventsv1.Event
	// missing refuses a mission or a conversation that was not there, and unresolved a model that is not.
	missing, unresolved error

	// row is the mission's as the request was decided, and earlier the position of the one that it repeats.
	row     index.Mission
	earlier uint64
}

// prepare reads what the decision will need of the log.
func (st *start) prepare(ctx context.Context) (err error) {
	r, t := st.request, &st.turn
	*t = turn{
		missionID: r.MissionID, actor: st.caller.Actor(), traceparent: tracing.Parent(ctx),
		asked: &eventsv1.Queued{Input: r.Input, Mode: r.Mode, Idempotency: st.idempotency(st.caller, r)},
	}
	if r.StartAt.After(time.Now()) {
		t.asked.StartAt = timestamppb.New(r.StartAt.Time)
	}
	for _, given := range r.Approvals {
		t.asked.Approvals = append(t.asked.Approvals, &eventsv1.Approval{Id: given.ID, Approved: given.Approved})
	}
	if r.MissionID != "" {
		err = st.continueMission(ctx)
	} else {
		err = st.newMission(ctx)
	}
	if errors.Is(err, refusal.ErrMissionNotFound) || errors.Is(err, ErrConversationNotFound) {
		st.missing = err // The request may still repeat one whose key says more.
		return nil
	} else if err != nil {
		return err
	}
	st.unresolved = st.resolve(ctx, st.agent, t)
	return nil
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
	return err
}

func (st *start) newMission(ctx context.Context) error {
	r, now := st.request, time.Now()
	id := ids.Ordered(now)
	mission := st.missionFor(id, r.StartRequest, now)
	mission.ConversationId = cmp.Or(r.ConversationID, mission.GetConversationId())
	if st.turn.missionID, st.turn.carried = id, mission; r.ConversationID == "" {
		return nil
	}
	var sibling index.Mission
	err := st.read.Fresh(ctx, st.agent.Log, func(x index.Snapshot) { sibling = x.FirstOf(r.ConversationID) })
	if err != nil {
		return err
	} else if sibling.ID == "" || !lookup.Sees(st.caller, sibling) {
		return ErrConversationNotFound
	}
	event, err := st.read.Outline(ctx, st.agent.Log, sibling.Latest())
	if mission.Scope = view.Carried(event).GetScope(); err == nil && r.Scope != "" && r.Scope != mission.GetScope() {
		return refusal.Invalid("'scope' is not that of the conversation, which keeps the one that it began with")
	}
	return err
}

// missionFor is a new mission in a new conversation.
func (s *Service) missionFor(id string, r api.StartRequest, now time.Time) *eventsv1.Mission {
	mission := &eventsv1.Mission{
		ConversationId: ids.Ordered(now),
		Title:          cmp.Or(r.Title, titleOf(r.Input)),
		CreatedAt:      timestamppb.New(now),
		Model:          r.Model,
		Effort:         r.Effort,
		Scope:          r.Scope,
	}
	if r.Webhook != nil {
		mission.Webhook = s.keys.Ring().Webhook(r.Webhook.URL, r.Webhook.Secret, id)
	}
	return mission
}

func (st *start) decide(r *inbox.Round) (err error) {
	t := &st.turn
	if st.row, st.earlier, err = refuseRepeat(r, t.asked.GetIdempotency()); err != nil {
		return err
	} else if st.missing != nil {
		return st.missing
	} else if r.Settings == nil {
		return refusal.ErrAgentNotFound
	}
	if st.row, err = t.row(r); err != nil {
		return err
	}
	scope, err := st.scopeIn(r)
	if err != nil {
		return err
	}
	manner, waits := st.manner(r)
	// A mission's first entry may be held out of line, and nothing goes before it.
	held := t.asked.GetStartAt() != nil || (st.request.MissionID != "" && len(st.row.Turns) == 0)
	free := !held && r.Free(&eventsv1.Mission{ScopeKey: scope, ConversationId: t.carried.GetConversationId()})
	switch {
	case !waits && r.Paused:
		return refusal.ErrAgentPaused
	case !free && !waits:
		return refusal.ErrAgentBusy
	case !free && !r.Synced && ((r.InLine() == 0 && !held) || st.request.MissionID != ""):
		return errUnsynced
	}
	if err := cmp.Or(st.log.Admit(len(st.request.Input)), st.checkAnswer(r), st.unresolved); err != nil {
		return err
	}
	return r.Tally.Spend(func() error {
		if free {
			return r.Start(t.command(r.Index, st.row, scope, 0))
		}
		return st.enqueue(r, scope, manner)
	})
}

// refuseRepeat returns [errRepeated] with the mission and the position of a request that was accepted before.
func refuseRepeat(r *inbox.Round, once *eventsv1.Idempotency) (row index.Mission, position uint64, err error) {
	if once == nil {
		return row, 0, nil
	} else if !r.Reserve(string(once.GetKeyHash())) {
		return row, 0, events.ErrNextPlan
	}
	earlier, repeated := r.Index.Request(once.GetKeyHash())
	if !repeated {
		return row, 0, nil
	}
	switch row, found := r.Index.Mission(earlier.MissionID); {
	case !found:
		return row, 0, refusal.ErrMissionNotFound // It was deleted, but a late retry must not run it again.
	case !bytes.Equal(earlier.Hash, once.GetRequestHash()):
		return row, 0, refusal.ErrIdempotencyConflict
	default:
		return row, earlier.Position, errRepeated
	}
}

// scopeIn gives the key of the turn's scope. A mission that has a turn running or queued stays in that
// turn's, so that its messages keep their order across a change of the agent's workspace.
func (st *start) scopeIn(r *inbox.Round) (string, error) {
	scope := st.turn.scopeUnder(r.Settings)
	if st.request.MissionID == "" && st.request.ConversationID != "" && r.Index.FirstOf(st.request.ConversationID).ID == "" {
		return "", ErrConversationNotFound
	}
	if scope = cmp.Or(st.row.ActiveScope(), scope); scope == events.SharedScope && st.caller.Scoped() {
		return "", refusal.ErrAgentBusy
	}
	return scope, nil
}

// manner says whether the request waits if it cannot start at once, and how.
func (st *start) manner(r *inbox.Round) (_ events.Manner, waits bool) {
	switch when := cmp.Or(st.request.WhenBusy, api.WhenBusy(r.Settings.GetWhenBusy())); {
	case len(st.request.Approvals) > 0, !st.request.StartAt.IsZero():
	case when == api.Reject:
		return 0, false
	case st.request.MissionID != "" && len(st.row.Turns) == 0: // Nothing goes before a mission's first entry.
	case when == api.Interrupt:
		return events.Interrupting, true
	case when == api.Steer:
		return events.Steering, true
	}
	return events.AtBack, true
}

// checkAnswer refuses to answer what the mission does not wait for, or has an answer queued for.
func (st *start) checkAnswer(r *inbox.Round) error {
	if !st.row.Rests() {
		return st.turn.checkApprovals(nil)
	} else if st.request.OnlyIfWaiting && st.request.MissionID != "" && len(st.turn.pending) == 0 {
		return refusal.ErrMissionFinished
	}
	return st.turn.checkApprovals(st.turn.stillPending(r.Index))
}

func (st *start) enqueue(r *inbox.Round, scope string, manner events.Manner) error {
	t := &st.turn
	if len(st.row.Waiting()) >= events.MaxWaitingMessages {
		return refusal.QueueFull("the mission has %d messages queued: send this one once some have run", events.MaxWaitingMessages)
	}
	// A browser may neither fill the queue for all, nor keep other scopes waiting: it goes ahead of
	// them only in place of a turn of its own that did not.
	if st.caller.Scoped() && r.Index.Holds(scope, maxScopeWaiting) {
		return refusal.QueueFull("the scope has %d starts and messages queued: send this one once some have run", maxScopeWaiting)
	}
	if st.caller.Scoped() && manner != events.AtBack {
		running, runs := r.RunningIn(scope)
		mission, _ := r.Index.Mission(running.MissionID)
		t.asked.Yields = !runs || mission.Overtook() || len(r.Index.Front(scope)) > 0 || !r.Reserve(scope)
	}
	return t.enqueue(r, scope, manner)
}

// accepted is the mission as the request's own event left it.
func (st *start) accepted(ctx context.Context, record events.Record) Started {
	started := Started{Mission: view.Mission(st.agent.Log.ID, record.Event), After: cursorOf(st.row, record.Position), position: record.Position}
	if entry := events.EntryOf(record); record.Event.GetQueued() != nil && st.shown != nil {
		row := st.row
		if row.Entries = append(row.Entries, index.Entry{Position: entry.Position, StartAt: view.Time(record.Event.GetQueued().GetStartAt()).Time}); !row.Status.Active() {
			row.Status = api.Queued
		}
		if started.Mission = lookup.Show(st.agent.Log.ID, row, st.shown); entry.Steers != 0 {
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
