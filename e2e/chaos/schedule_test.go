//go:build chaos

package chaos

import (
	"net/http"
	"slices"
	"sort"
	"time"

	"github.com/houston/houston/pkg/api"
)

// schedule is an agent's log beside what its clients asked for.
type schedule struct {
	*agentHistory
	*reading
	// silences are the faults that may depose a NATS leader, and changes those of the concurrency, in order.
	silences stretches[fault, time.Duration]
	changes  []request
	jumps    jumps
	// asked has a request for each input.
	asked map[string]request
	// scopes are by mission, and by what the clients named: the log's word is not taken for them.
	scopes map[string]string
}

func (h *history) schedules() (all []schedule) {
	silences := stretchesOf(slices.DeleteFunc(slices.Clone(h.faults), func(f fault) bool { return f.role != "nats" || (f.kind != pause && f.kind != cut) }),
		func(f fault) (time.Duration, time.Duration) { return f.from, f.to })
	for _, a := range h.agents {
		s := schedule{agentHistory: a, reading: read(a.log), silences: silences, jumps: h.jumps, asked: map[string]request{}, scopes: map[string]string{}}
		for _, r := range a.requests {
			switch r.verb {
			case startTurn:
				s.asked[r.input] = r
			case setConcurrency:
				s.changes = append(s.changes, r)
			}
		}
		for _, e := range a.log {
			switch named := s.asked[e.input].scope; {
			case e.mission == "" || s.scopes[e.mission] != "":
			case a.shared:
				s.scopes[e.mission] = "the shared one"
			case named != "":
				s.scopes[e.mission] = named
			default:
				s.scopes[e.mission] = "that of " + e.mission
			}
		}
		all = append(all, s)
	}
	return all
}

// runningAt lists the turns that began before a position, and had not ended by it.
func (s schedule) runningAt(position uint64) (running []*storedTurn) {
	for _, turn := range s.running.near(position, position) {
		if turn.start < position && position < turn.end {
			running = append(running, turn)
		}
	}
	return running
}

// decidedWithin is how long before its time a command may have been decided, if no fault held it up.
const decidedWithin = 2 * time.Second

// limit is the highest concurrency that may have been the agent's when a turn's start was decided.
// A change may hold from its request until a later one is acknowledged, or for as long as a deposed
// NATS leader may have vouched for it.
func (s schedule) limit(turn *storedTurn) int {
	earliest, latest := s.jumps.span(turn.at)
	from := earliest
	for _, f := range s.silences.near(earliest-decidedWithin, latest) {
		if f.from <= latest && earliest-decidedWithin <= f.to {
			from = min(from, f.from-decidedWithin)
		}
	}
	highest, asked := 0, sort.Search(len(s.changes), func(i int) bool { return s.changes[i].call > latest })
	for _, r := range slices.Backward(s.changes[:asked]) {
		if highest = max(highest, r.concurrency); r.status == http.StatusOK && r.ret < from {
			return highest
		}
	}
	return max(highest, s.concurrency)
}

// checkRoom is the sixth check: no turn began beyond the agent's concurrency, beside another of its
// scope or its lane, or while the agent was paused.
func checkRoom(h *history) (found findings) {
	for _, s := range h.schedules() {
		for _, turn := range s.ran() {
			running := s.runningAt(turn.start)
			if limit := s.limit(turn); len(running) >= limit {
				found.add("%v began at %v beside %d others, with a concurrency of %d", turn.turnID, turn.at, len(running), limit)
			}
			for _, other := range running {
				if scope := s.scopes[turn.mission]; s.scopes[other.mission] == scope {
					found.add("%v and %v ran at once in one scope, %s", other.turnID, turn.turnID, scope)
				} else if other.lane == turn.lane {
					found.add("%v and %v ran at once in lane %d", other.turnID, turn.turnID, turn.lane)
				}
			}
		}
		found = append(found, s.startsWhilePaused()...)
	}
	return found
}

func (s schedule) startsWhilePaused() (found findings) {
	paused := false
	for _, e := range s.log {
		if e.kind == queueSet {
			paused = e.paused
		} else if e.kind == started && paused {
			found.add("%v began while the log says that its agent is paused", e.turnID)
		}
	}
	since, byTime := never, stretchesOf(s.ran(), func(turn *storedTurn) (time.Duration, time.Duration) { return s.jumps.span(turn.at) })
	for _, r := range s.requests {
		if r.verb == pauseAgent && r.status == http.StatusOK {
			since = r.ret
		} else if r.verb == resumeAgent {
			for _, turn := range byTime.near(since, r.call) {
				if earliest, latest := s.jumps.span(turn.at); since < earliest && latest < r.call {
					found.add("%v began at %v, after a pause was acknowledged at %v", turn.turnID, turn.at, since)
				}
			}
			since = never
		}
	}
	return found
}

// known gives, for each event of the inbox, a position up to which its writer must have read the log.
// Its guard proves that it had the inbox up to its batch. It may lack later events of lanes, but for the
// endings that freed the lanes and scopes which it gave out, and all before those.
func (s schedule) known() map[uint64]uint64 {
	known, freed := map[uint64]uint64{}, map[any]uint64{}
	var last, upTo uint64
	for _, e := range s.log {
		if e.lane != 0 {
			if e.kind == ended {
				freed[e.lane], freed[s.scopes[e.mission]] = e.position, e.position
			}
			continue
		}
		if !e.batched {
			upTo = last
		}
		if e.kind == started {
			upTo = max(upTo, freed[e.runsIn], freed[s.scopes[e.mission]])
		}
		known[e.position], last = upTo, e.position
	}
	return known
}

func (e *storedEntry) precedes(other *storedEntry) bool {
	if e.front != other.front {
		return e.front
	}
	return e.position < other.position
}

// checkOrder is the seventh check: the queue is first in, first out, but for interrupts and steers,
// which go first, and for scopes that run a turn, which are passed over.
func checkOrder(h *history) (found findings) {
	for _, s := range h.schedules() {
		known := s.known()
		for _, turn := range s.ran() {
			found = append(found, s.overtaken(turn, known[turn.start])...)
		}
		for _, entry := range s.entries {
			found = append(found, s.misplaced(entry, known[entry.position])...)
		}
		for _, turn := range s.reading.turns {
			asksFor := func(entry *storedEntry) bool { return entry.interrupts == turn.start && entry.position < turn.end }
			if turn.interrupted && !slices.ContainsFunc(s.queue.near(turn.start, turn.end), asksFor) {
				found.add("%v was interrupted, and no entry asked for that", turn.turnID)
			}
		}
	}
	return found
}

func (s schedule) overtaken(turn *storedTurn, known uint64) (found findings) {
	busy, due := map[string]bool{}, map[string]bool{}
	for _, other := range s.running.near(known, turn.start) {
		if other.start < turn.start && other.end > known {
			busy[s.scopes[other.mission]] = true
		}
	}
	own := s.entryAt[turn.entry]
	for _, entry := range s.queue.near(turn.start, turn.start) {
		switch scope := s.scopes[entry.mission]; {
		case entry.position > turn.start || entry.left <= turn.start || (own != nil && own.precedes(entry)):
		case scope == s.scopes[turn.mission]:
			found.add("%s overtook %s in its own scope, at position %d", turn.input, entry.input, turn.start)
		case busy[scope]:
		case own != nil:
			found.add("%s overtook %s, whose scope was idle, at position %d", turn.input, entry.input, turn.start)
		default:
			due[scope] = true
		}
	}
	// One that never waited may begin before those that are due, if it leaves room for them all.
	if len(due) > 0 && len(s.runningAt(turn.start))+len(due) >= s.limit(turn) {
		found.add("%s took the room of an entry that was due, at position %d", turn.input, turn.start)
	}
	return found
}

// misplaced holds an entry's place in the queue against what its request asked for.
func (s schedule) misplaced(entry *storedEntry, known uint64) (found findings) {
	r := s.asked[entry.input]
	// Nothing goes before a mission's first turn, so until then its messages go to the back.
	first := s.byID[turnID{entry.mission, 1}]
	mayLead := r.mission == "" || (first != nil && first.start < entry.position)
	interrupts, steers := r.whenBusy == api.Interrupt && mayLead, r.whenBusy == api.Steer
	// The writer saw the scope's last turn running, unless that had ended, which it may not have known.
	var seen, sure uint64
	for _, turn := range s.running.near(known, entry.position) {
		if turn.start < entry.position && turn.end > known && s.scopes[turn.mission] == s.scopes[entry.mission] &&
			(interrupts || (steers && turn.mission == entry.mission)) {
			if seen = turn.start; turn.end > entry.position {
				sure = turn.start
			}
		}
	}
	target := max(entry.interrupts, entry.steers)
	switch {
	case r.whenBusy == "" || r.whenBusy == api.Reject:
		found.add("%s was queued, and did not ask to be", entry.input)
	case (target != seen && target != sure) || (entry.interrupts != 0 && !interrupts) || (entry.steers != 0 && !steers):
		found.add("%s, sent with %s, interrupts %d and steers %d while the turn at %d ran", entry.input, r.whenBusy, entry.interrupts, entry.steers, seen)
	case entry.front != (interrupts || target != 0):
		found.add("%s, sent with %s, is at the front: %t", entry.input, r.whenBusy, entry.front)
	}
	return found
}
