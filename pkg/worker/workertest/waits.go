package workertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/pkg/worker"
)

// answer ends the waits that the script answers, or else lets time pass until the first that ends by itself.
func (h *host) answer(waits []*workerv1.Wait) error {
	for _, wait := range waits {
		if h.start(wait.GetId(), nameOf(wait)) {
			if length, ends := h.lengthOf(wait); ends {
				h.due[wait.GetId()] = h.outcome.Waited + max(length, 0)
			}
		}
	}
	before := len(h.journal)
	for _, wait := range waits {
		if end := h.scripted(wait); end != nil {
			end.Id = wait.GetId()
			h.end(end)
		}
	}
	if len(h.journal) > before {
		return nil
	}
	timed := slices.DeleteFunc(slices.Clone(waits), func(wait *workerv1.Wait) bool { _, ends := h.due[wait.GetId()]; return !ends })
	if len(timed) == 0 {
		return fmt.Errorf("the agent waits for %s, which the script does not give", nameOf(waits[0]))
	}
	first := slices.MinFunc(timed, func(a, b *workerv1.Wait) int { return cmp.Compare(h.due[a.GetId()], h.due[b.GetId()]) })
	if h.outcome.Waited = h.due[first.GetId()]; first.GetSleep() != nil {
		h.end(&workerv1.End{Id: first.GetId(), Result: "null"})
	} else {
		h.end(&workerv1.End{Id: first.GetId(), Failure: &workerv1.Failure{Type: worker.ErrSignalTimeout.Type, Message: "the time ran out before " + nameOf(first) + " came"}})
	}
	return nil
}

func nameOf(wait *workerv1.Wait) string {
	switch kind := wait.GetKind().(type) {
	case *workerv1.Wait_Approve:
		return fmt.Sprintf("the approval %q", kind.Approve.GetName())
	case *workerv1.Wait_Ask:
		return fmt.Sprintf("the answer to %q", kind.Ask)
	case *workerv1.Wait_Signal:
		return fmt.Sprintf("the signal %q", kind.Signal.GetName())
	case *workerv1.Wait_Delegate:
		return fmt.Sprintf("the delegate %q", kind.Delegate.GetAgent())
	}
	return "sleep"
}

func (h *host) lengthOf(wait *workerv1.Wait) (length time.Duration, ends bool) {
	if until, err := time.Parse(time.RFC3339Nano, wait.GetSleep().GetUntil()); err == nil {
		return time.Until(until) - h.outcome.Waited, true
	}
	seconds := wait.GetSleep().GetSeconds() + wait.GetSignal().GetTimeoutSeconds()
	return time.Duration(seconds * float64(time.Second)), wait.GetSleep() != nil || (wait.GetSignal() != nil && wait.GetSignal().TimeoutSeconds != nil)
}

func (h *host) scripted(wait *workerv1.Wait) *workerv1.End {
	switch kind := wait.GetKind().(type) {
	case *workerv1.Wait_Approve:
		if approved, given := h.script.Approvals[kind.Approve.GetName()]; given {
			return &workerv1.End{Result: strconv.FormatBool(approved)}
		}
	case *workerv1.Wait_Ask:
		if answer, given := h.script.Answers[kind.Ask]; given {
			return saying(answer)
		}
	case *workerv1.Wait_Signal:
		if name := kind.Signal.GetName(); h.signaled[name] < len(h.script.Signals[name]) {
			h.signaled[name]++
			return &workerv1.End{Result: cmp.Or(string(h.script.Signals[name][h.signaled[name]-1]), "null")}
		}
	case *workerv1.Wait_Delegate:
		if h.script.Delegate == nil {
			return nil
		}
		result, err := h.script.Delegate(kind.Delegate.GetAgent(), kind.Delegate.GetInput())
		if err != nil {
			return &workerv1.End{Failure: &workerv1.Failure{Type: worker.ErrDelegateFailed.Type, Message: err.Error()}}
		}
		return saying(result)
	}
	return nil
}

func saying(text string) *workerv1.End {
	encoded, _ := json.Marshal(text) // A string has JSON.
	return &workerv1.End{Result: string(encoded)}
}
