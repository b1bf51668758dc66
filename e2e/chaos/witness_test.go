//go:build chaos

package chaos

import (
	"slices"
	"strings"

	"github.com/houston/houston/pkg/api"
)

// sighting is a program or the model at work, as it told of that itself.
type sighting struct {
	// heard are the inputs that it was given, in order. It works on the last.
	heard []string
	// notes are the inputs whose turns left what it found in its workspace.
	notes []string
}

// witnessed is a turn with its sightings, and where the first and the last stand among those of its agent.
type witnessed struct {
	*storedTurn
	sightings   []sighting
	first, last int
}

// takers gives the turn that ran or read each input.
func (s schedule) takers() map[string]*storedTurn {
	takers := map[string]*storedTurn{}
	for _, turn := range s.ran() {
		for _, input := range turn.heard() {
			takers[input] = turn
		}
	}
	return takers
}

// witnessed has each turn that ran, in order.
func (s schedule) witnessed(h *history) (turns []*witnessed) {
	byInput := map[string]*witnessed{}
	for _, turn := range s.ran() {
		turns = append(turns, &witnessed{storedTurn: turn})
		for _, input := range turn.heard() {
			byInput[input] = turns[len(turns)-1]
		}
	}
	for i, seen := range h.sightings {
		if w := byInput[seen.heard[len(seen.heard)-1]]; w != nil {
			if w.sightings, w.last = append(w.sightings, seen), i; len(w.sightings) == 1 {
				w.first = i
			}
		}
	}
	return turns
}

// undisturbed says that all of the turn's work lay between its command and its ending. That of a turn
// which was canceled or taken over may go on for as long as its runner is paused or cut off.
func (w *witnessed) undisturbed() bool {
	return len(w.sightings) > 0 && w.claims == 1 && w.status() == api.Completed
}

func atWork(turns []*witnessed) stretches[*witnessed, int] {
	return stretchesOf(turns, func(w *witnessed) (int, int) { return w.first, w.last })
}

// beside lists the undisturbed turns that were at work when another was first seen.
func (w *witnessed) beside(atWork stretches[*witnessed, int]) (others []*witnessed) {
	for _, other := range atWork.near(w.first, w.first) {
		if w.undisturbed() && other.undisturbed() && other.first < w.first && w.first < other.last {
			others = append(others, other)
		}
	}
	return others
}

// checkWitnesses is the eighth check: what the programs and the model saw agrees with the log. They ran
// within the concurrency, one at a time and in order in a scope, and heard each message once.
func checkWitnesses(h *history) (found findings) {
	taken := map[string]bool{}
	for _, s := range h.schedules() {
		turns, takers, before := s.witnessed(h), s.takers(), map[string]*witnessed{}
		seen := atWork(turns)
		for input := range takers {
			taken[input] = true
		}
		for _, w := range turns {
			others, limit, scope := w.beside(seen), s.limit(w.storedTurn), s.scopes[w.mission]
			for _, other := range others {
				limit = max(limit, s.limit(other.storedTurn))
			}
			if len(others) >= limit {
				found.add("%s was seen at work beside %d others, with a concurrency of %d", w.input, len(others), limit)
			}
			if earlier := before[scope]; w.undisturbed() {
				if before[scope] = w; earlier != nil && earlier.last > w.first {
					found.add("%s was seen at work before %s was done, in one scope", w.input, earlier.input)
				}
			}
			found = append(found, s.misheard(w, takers)...)
		}
	}
	for _, seen := range h.sightings {
		if input := seen.heard[len(seen.heard)-1]; !taken[input] {
			found.add("%s was worked on, and no turn ran or read it", input)
		}
	}
	return found
}

func (s schedule) misheard(w *witnessed, takers map[string]*storedTurn) (found findings) {
	whole := false
	for _, seen := range w.sightings {
		for i, input := range seen.heard {
			if turn := takers[input]; turn == nil || turn.mission != w.mission || slices.Contains(seen.heard[:i], input) {
				found.add("%v heard %s twice, or from elsewhere: %v", w.turnID, input, seen.heard)
			}
		}
		whole = whole || slices.Equal(seen.heard[max(len(seen.heard)-len(w.heard()), 0):], w.heard())
	}
	if !whole && w.status() == api.Completed && (s.kind == modelAgent || s.kind == notingAgent) {
		found.add("%v completed, and was never seen with all of %v", w.turnID, w.heard())
	}
	return found
}

// checkPrivacy is the ninth check: a turn finds what the one before it left in its scope, and nothing
// that was left in another.
func checkPrivacy(h *history) (found findings) {
	for _, s := range h.schedules() {
		takers, before := s.takers(), map[string]*witnessed{}
		for _, w := range s.witnessed(h) {
			scope := s.scopes[w.mission]
			for _, seen := range w.sightings {
				for _, note := range seen.notes {
					if writer := takers[note]; writer == nil || s.scopes[writer.mission] != scope {
						found.add("%v, in the scope %s, found the note of %s, which is another's", w.turnID, scope, note)
					}
				}
			}
			if earlier := before[scope]; s.queues && earlier != nil && earlier.status() == api.Completed && len(w.sightings) > 0 {
				if note := earlier.lastHeard(); !slices.Contains(w.sightings[0].notes, note) {
					found.add("%v found the notes of [%s], and not that of %s before it", w.turnID, strings.Join(w.sightings[0].notes, " "), note)
				}
			}
			before[scope] = w
		}
	}
	return found
}
