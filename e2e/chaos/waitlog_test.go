//go:build chaos

package chaos

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	projection "github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// waitFacts is what an event says of waits, calls, children and ticks.
type waitFacts struct {
	wait *storedWait
	// woken is on the entry and on the command of a later leg.
	woken *storedWake
	// modelIDs, on a reply, gives the model's own id of each call.
	modelIDs map[string]string
	// content is a call's result, a signal's payload, or a remote task's id.
	call, content string
	// asks is the approval that an ending leaves pending, until answerBy.
	asks     string
	answerBy time.Duration
	approval *eventsv1.Approval

	parent, schedule string
	tick             time.Duration
	// whole says that the event describes its mission in full, which a later entry does not.
	whole bool
}

type storedWait struct {
	kind, call string
	// until is 0 if it has no end.
	until    time.Duration
	children []*eventsv1.Child
}

type storedWake struct {
	suspension uint64
	cause      string
	answers    map[string]uint64
}

func waitFactsOf(event *eventsv1.Event, began time.Time) waitFacts {
	since := func(at *timestamppb.Timestamp) time.Duration {
		if at == nil {
			return 0
		}
		return at.AsTime().Sub(began)
	}
	command, entry, ending, mission := event.GetStarted(), event.GetQueued(), event.GetEnded(), projection.Carried(event)
	f := waitFacts{
		call:     event.GetToolStarted().GetId() + event.GetToolEnded().GetId() + event.GetDelegated().GetCallId() + event.GetReported().GetCallId(),
		content:  event.GetToolEnded().GetContent() + event.GetSignaled().GetPayload() + event.GetDelegated().GetId(),
		answerBy: since(ending.GetAnswerBy()), parent: mission.GetParent().GetId(), whole: mission.GetCreatedAt() != nil,
		schedule: mission.GetScheduleId() + event.GetSkipped().GetScheduleId(), tick: since(cmp.Or(mission.GetScheduledFor(), event.GetSkipped().GetTime())),
	}
	if wait := ending.GetWait(); ending.GetStatus() == eventsv1.Status_STATUS_SUSPENDED {
		f.wait = &storedWait{wait.GetKind(), wait.GetCallId(), since(wait.GetUntil()), wait.GetChildren()}
	}
	if woken := cmp.Or(command.GetWoken(), entry.GetWoken()); woken != nil {
		f.woken = &storedWake{woken.GetLeg().GetEnd(), woken.GetCause(), woken.GetAnswers()}
	}
	if calls := event.GetReply().GetToolCalls(); calls != nil {
		f.modelIDs = map[string]string{}
		for _, call := range calls {
			f.modelIDs[call.GetLedgerId()] = call.GetId()
		}
	}
	// No plan asks for two approvals at once.
	for _, step := range ending.GetPending() {
		f.asks = step.GetId()
	}
	for _, approval := range append(command.GetApprovals(), entry.GetApprovals()...) {
		f.approval = approval
	}
	return f
}

// enters says that the event is where a request or a wake came into the log: an entry, or a command that had none.
func (e logged) enters() bool { return e.kind == queued || (e.kind == started && e.entry == 0) }

// begins says that the event is its mission's first.
func (e logged) begins() bool { return e.enters() && e.whole && e.woken == nil && e.number <= 1 }

// storedCall is a tool call as the log has it, beside the model's account.
type storedCall struct {
	modelCall
	id       string
	turn     *storedTurn
	intended bool
	// stored are its results in the log, and waits the suspensions that name it.
	stored []string
	waits  []logged
	// wake is the command that followed its wait, if one did.
	wake *logged
	// child is the local one that its wait names, and task the remote one's id.
	child *eventsv1.Child
	task  string
}

// waiter is the log of an agent that waits, put together.
type waiter struct {
	*agentHistory
	*reading
	jumps     jumps
	began     time.Time
	at        map[uint64]logged
	calls     []*storedCall
	callsByID map[string]*storedCall
}

func (h *history) readWaiters() []waiter { return h.readWaits(h.waiters) }

func (h *history) readWaits(agents []*agentHistory) (all []waiter) {
	for _, a := range agents {
		w, calls := waiter{agentHistory: a, reading: read(a.log), jumps: h.jumps, began: h.began, at: map[uint64]logged{}}, map[string]*storedCall{}
		w.callsByID = calls
		callOf := func(id string, e logged) *storedCall {
			if calls[id] == nil {
				calls[id] = &storedCall{id: id, turn: cmp.Or(w.byID[e.turnID], &storedTurn{})}
				w.calls = append(w.calls, calls[id])
			}
			return calls[id]
		}
		awaited := map[uint64][]*storedCall{}
		await := func(id string, e logged) *storedCall {
			call := callOf(id, e)
			call.waits, awaited[e.position] = append(call.waits, e), append(awaited[e.position], call)
			return call
		}
		for _, e := range a.log {
			w.at[e.position] = e
			for id, modelID := range e.modelIDs {
				callOf(id, e).modelCall = h.calls[modelID]
			}
			switch {
			case e.kind == toolStarted:
				callOf(e.call, e).intended = true
			case e.kind == toolEnded:
				callOf(e.call, e).stored = append(callOf(e.call, e).stored, e.content)
			case e.kind == delegated:
				callOf(e.call, e).task = e.content
			case e.wait != nil && e.wait.call != "":
				await(e.wait.call, e)
			case e.wait != nil:
				for _, child := range e.wait.children {
					await(child.GetCallId(), e).child = child
				}
			case e.kind == started && e.woken != nil:
				for _, call := range awaited[e.woken.suspension] {
					call.wake = &e
				}
			}
		}
		all = append(all, w)
	}
	return all
}

// result is empty if the log has none.
func (c *storedCall) result() string {
	if len(c.stored) == 0 {
		return ""
	}
	return c.stored[0]
}
