package index

import (
	"bytes"
	"slices"

	"github.com/houston/houston/pkg/events"
)

// maxLooked bounds the rows that a view of the queue reads in search of those that it wants.
const maxLooked = 1000

// Line gives the first so many entries that are in line, in the order in which one lane would take them.
// Those of the scopes that are passed over are left out, and the first of each is given apart.
func (s Snapshot) Line(limit int, passedOver func(scope string) bool) (line, passed []events.Entry) {
	var heads []events.Entry
	looked := 0
	for head := range s.Heads() {
		if !passedOver(head.Scope) {
			heads = append(heads, head)
		} else if len(passed) < limit {
			passed = append(passed, head)
		}
		if looked++; len(heads) == limit || looked == maxLooked {
			break
		}
	}
	inOrder := func(a, b events.Entry) int { return bytes.Compare(headKey(s.agent, a), headKey(s.agent, b)) }
	for len(heads) > 0 && len(line) < limit {
		first := heads[0]
		line, heads = append(line, first), heads[1:]
		key, value := s.tables.entries.Cursor().Seek(entryKey(s.agent, first.Scope, first.Front, first.Position+1))
		if bytes.HasPrefix(key, scopeKey(s.agent, first.Scope)) {
			next := decodeEntry(value)
			at, _ := slices.BinarySearchFunc(heads, next, inOrder)
			heads = slices.Insert(heads, at, next)
		}
	}
	return line, passed
}

// Aside gives up to so many of the missions of [Snapshot.OutOfLine]. Those that wait for a time come first, soonest first.
func (s Snapshot) Aside(limit int) (missions []Mission) {
	listed, looked := map[string]bool{}, 0
	for key := range s.tables.timers.From([]byte(agentKey(s.agent))) {
		if mission, found := s.Mission(string(key[8:])); found && (mission.Suspended() || mission.Chore().Kind == Release) {
			missions, listed[mission.ID] = append(missions, mission), true
		}
		if looked++; len(missions) == limit || looked == maxLooked {
			break
		}
	}
	for _, mission := range s.OutOfLine(limit) {
		if !listed[mission.ID] && len(missions) < limit {
			missions = append(missions, mission)
		}
	}
	return missions
}

// Held reports whether the entry is out of line.
func (e Entry) Held() bool { return e.held }
