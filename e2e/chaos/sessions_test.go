//go:build chaos

package chaos

import (
	"slices"
	"strings"
)

// checkSessions is "every write once": a turn has one session at a time, whose writes are stored once
// and in order. Nothing of a session follows its dismissal, or the end of its leg.
func checkSessions(h *history) (found findings) {
	for _, a := range h.pooled {
		// latest is by mission, and has the last event of its open session.
		latest, over := map[string]logged{}, map[string]bool{}
		for _, e := range a.log {
			last := latest[e.mission]
			switch {
			case e.session == "":
			case over[e.session]:
				found.add("%v has an event of a session that was over, at position %d", e.turnID, e.position)
			case last.session != "" && last.session != e.session:
				found.add("%v has two sessions at once, at position %d", e.turnID, e.position)
			case e.kind == dismissed:
			case e.write > last.write || (e.write == last.write && e.part > last.part):
				latest[e.mission] = e
			default:
				found.add("part %d of write %d follows part %d of write %d, at position %d of %v", e.part, e.write, last.part, last.write, e.position, e.turnID)
			}
			if e.kind == dismissed || e.kind == ended {
				over[e.session], over[last.session] = true, true
				delete(latest, e.mission)
			}
		}
	}
	return found
}

// checkPoolWaits holds workers' waits and children to those rules for a model's that need no word of the model.
func checkPoolWaits(h *history) (found findings) {
	agents := h.readWaits(h.pooled)
	children := childrenOf(agents)
	for _, w := range agents {
		found = slices.Concat(found, w.wrongWakes(), w.wrongSignals(), w.crowdedLegs())
		for _, e := range w.log {
			if e.childInput == "" {
				continue
			}
			c := *w.callsByID[e.call]
			if c.input = e.childInput; len(c.stored) > 0 {
				c.stored = []string{saidIn(c.result())}
			}
			found = append(found, c.wrongChild(children[c.input])...)
		}
	}
	return found
}

// saidIn reads a child's result from the JSON in which its call stores it.
func saidIn(content string) string {
	return strings.Join(saidWord.FindAllString(content, -1), "")
}
