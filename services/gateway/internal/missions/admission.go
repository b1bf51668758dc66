package missions

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
)

// maxScopeWaiting is how many entries a scope may have before its tokens add no more.
const maxScopeWaiting = 1000

var (
	errRepeated = errors.New("the request was accepted before")
	// errUnsynced asks for a round that is synced, as any refusal does.
	errUnsynced = errors.New("the agent may have room by now")
	// errUnstored says that the request would be accepted, so it is worth storing its attachments.
	errUnstored = errors.New("the attachments are not stored yet")
)

// decide starts, queues or refuses a request, under the inbox's guard.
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
	if err := cmp.Or(t.stands(r.Index), st.checkRetry(r), st.checkStillAsked(r.Index)); err != nil {
		return err
	}
	scope, err := st.scopeIn(r)
	if err != nil {
		return err
	}
	if err := st.checkFork(r, scope); err != nil {
		return err
	}
	if err := r.Afford(t.carried); err != nil {
		if st.caller.Scoped() { // A browser is told no amounts.
			refusal.Of(err).Budget = nil
		}
		return err
	}
	manner, waits := st.manner(r, scope)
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
	if err := cmp.Or(st.log.Admit(len(st.request.Input)), st.checkAnswer(r), refusePush(st.row, t.asked.GetPush()), st.unresolved); err != nil {
		return err
	}
	if st.files.Lacks(t.missionID) {
		return cmp.Or(st.unstored, errUnstored)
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

// manner says whether the request waits if it cannot start at once, and how.
func (st *start) manner(r *inbox.Round, scope string) (_ events.Manner, waits bool) {
	switch when := cmp.Or(st.request.WhenBusy, api.WhenBusy(r.Settings.GetWhenBusy())); {
	case len(st.request.Approvals) > 0, st.request.Answers != "", !st.request.StartAt.IsZero():
	case when == api.Reject:
		return 0, false
	case st.request.MissionID != "" && len(st.row.Turns) == 0: // Nothing goes before a mission's first entry.
	case st.request.Retry: // It cancels nobody's turn, and has no words to steer with.
	case st.request.Fork != nil && st.request.WhenBusy == "": // Its source may be what runs in its scope.
	case st.request.SparesOthers && !st.hasOpenTurn(r, scope):
	case when == api.Interrupt:
		return events.Interrupting, true
	case when == api.Steer && len(st.request.Attachments) == 0 && st.request.AgentVersion == "":
		return events.Steering, true
	}
	return events.AtBack, true
}

// hasOpenTurn reports whether the mission's own turn runs or is suspended.
func (st *start) hasOpenTurn(r *inbox.Round, scope string) bool {
	running, runs := r.RunningIn(scope)
	return st.row.Suspended() || (runs && running.MissionID == st.request.MissionID)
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
