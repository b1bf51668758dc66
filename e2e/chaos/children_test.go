//go:build chaos

package chaos

import (
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
)

// storedChild is a mission that has a parent.
type storedChild struct {
	// first is its first event, and last its last turn, if it has any.
	first logged
	last  *storedTurn
	agent string
}

// childrenOf goes by input, which is unique to a call, so it finds a second child under any id.
func childrenOf(waiters []waiter) map[string][]storedChild {
	children := map[string][]storedChild{}
	for _, w := range waiters {
		for _, e := range w.log {
			if e.begins() && e.parent != "" {
				children[e.input] = append(children[e.input], storedChild{e, w.latest[e.mission], w.id})
			}
		}
	}
	return children
}

// checkChildren is "every child once": a delegate call has one child or one remote task, whose result its parent
// heard, unless the parent ended first and took it along.
func checkChildren(h *history) (found findings) {
	waiters := h.readWaiters()
	children, intended := childrenOf(waiters), map[string]bool{}
	for _, w := range waiters {
		for _, c := range w.calls {
			if c.input == "" {
				continue
			}
			if intended[c.input] = c.intended; c.remote {
				found = append(found, c.wrongTask(h.tasks[c.input])...)
			} else {
				found = append(found, c.wrongChild(children[c.input])...)
			}
			if c.turn.status() == api.Completed && !slices.Equal(c.results, []string{c.result()}) {
				found.add("%s gave %q, and its parent heard %q", c.input, c.result(), c.results)
			}
		}
	}
	for input := range children {
		if !intended[input] {
			found.add("the child %s comes from no stored call", input)
		}
	}
	for input := range h.tasks {
		if !intended[input] {
			found.add("the remote task %s comes from no stored call", input)
		}
	}
	return found
}

func (c *storedCall) wrongChild(children []storedChild) (found findings) {
	if len(children) == 0 && c.wake == nil && c.turn.status() != api.Completed {
		return nil // The parent ended first.
	} else if len(children) != 1 {
		found.add("%s has %d children", c.input, len(children))
		return found
	}
	switch child := children[0]; {
	case c.child.GetId() != child.first.mission || c.child.GetAgent() != child.agent || child.first.parent != c.turn.mission || child.first.position < c.waits[0].position:
		found.add("%s is not the child that a suspension of %v named before", c.input, c.turn.turnID)
	case child.last == nil || child.last.end == open || child.last.asks:
		found.add("the child %s never ended", c.input)
	case child.last.status() == api.Canceled && child.last.end < c.turn.end:
		found.add("the child %s was canceled while its parent waited", c.input)
	case c.wake == nil:
	case c.wake.woken.answers[c.id] != child.last.end || c.wake.entry < child.last.end:
		found.add("%v went on without the last ending of %s", c.turn.turnID, c.input)
	case child.last.status() == api.Completed && len(c.stored) > 0 && c.result() != child.last.result:
		found.add("the child %s answered %q, and its call %q", c.input, child.last.result, c.result())
	}
	return found
}

func (c *storedCall) wrongTask(task remoteTask) (found findings) {
	switch result := c.result(); {
	case task.sends > 1 || (task.sends == 0 && c.task != ""):
		found.add("%s was sent %d times", c.input, task.sends)
	case task.cancels > 0 && c.turn.status() == api.Completed:
		found.add("the task %s was canceled while its parent waited", c.input)
	case task.cancels == 0 && isHeld(c.task):
		found.add("the task %s outlives its parent %v", c.input, c.turn.turnID)
	case c.wake == nil && c.turn.status() != api.Completed, len(c.stored) == 0 && c.turn.status() != api.Completed:
	case c.task == "" && (c.isUnknown() || (task.sends == 0 && strings.Contains(result, "did not take the task"))):
	case task.sends == 1 && result == signed(c.input):
	default:
		found.add("the task %s, whose stored id is %q, has the result %q", c.input, c.task, result)
	}
	return found
}
