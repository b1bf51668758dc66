package index

import (
	"cmp"
	"slices"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// Mission is where a mission's events are in its agent's log. It has a turn or an entry at least.
type Mission struct {
	ID     string
	Status api.Status
	// First is the position of its first event, which orders lists.
	First        uint64
	Conversation string
	// Named is the key of the scope that its conversation names, or empty.
	Named string
	Turns []Turn
	// Entries are all that it has had in the queue, oldest first.
	Entries []Entry
}

// Turn is the positions of a turn's command and ending, and their seqs. End is 0 while it runs.
// A turn that ended without having run has only its ending, which is its Start too.
type Turn struct {
	Number, Lane      uint32
	Start, End        uint64
	FirstSeq, LastSeq uint32
	// Scope is the scope's key. It is empty in lane 0, where a turn has the agent's own files.
	Scope string
	// Files says that the mission may list files as of this turn, whose versions must be kept.
	Files bool
	// KeyHash is that of the Idempotency-Key with which the turn started at once, or empty.
	KeyHash string

	outcome api.Status
	// endedAt is in milliseconds since the epoch.
	endedAt uint64
	// previous is the position of the ending that the command points to, or 0.
	previous uint64
	waiting  waiting
}

// Ran reports whether the turn has a command.
func (t Turn) Ran() bool { return t.Start != t.End }

// Large reports whether the turn's ending went to the blob stream.
func (t Turn) Large() bool { return t.waiting == mayWait }

// Entry is a start or a message that went through the queue.
type Entry struct {
	Position uint64
	// Turn is the number of the turn that it became, that read it or that withdrew it. It is 0 while it waits.
	Turn uint32
	// Scope is the scope's key, and KeyHash that of its Idempotency-Key, or empty.
	Scope, KeyHash string

	front bool
}

// Last is the mission's latest turn, if it has one.
func (m Mission) Last() Turn {
	if len(m.Turns) == 0 {
		return Turn{}
	}
	return m.Turns[len(m.Turns)-1]
}

// Runs reports whether the mission's latest turn has not ended.
func (m Mission) Runs() bool { return len(m.Turns) > 0 && m.Last().End == 0 }

// Waiting are the entries that are still in the queue.
func (m Mission) Waiting() (waiting []Entry) {
	for _, entry := range m.Entries {
		if entry.Turn == 0 {
			waiting = append(waiting, entry)
		}
	}
	return waiting
}

// Overtook reports whether the latest turn took an entry from the front.
func (m Mission) Overtook() bool {
	return slices.ContainsFunc(m.Entries, func(entry Entry) bool { return entry.front && entry.Turn != 0 && entry.Turn == m.Last().Number })
}

// ActiveScope is the key of the scope in which the mission runs or waits to, or "" if it does neither.
func (m Mission) ActiveScope() string {
	if waiting := m.Waiting(); len(waiting) > 0 {
		return waiting[0].Scope
	} else if m.Runs() {
		return m.Last().Workspace()
	}
	return ""
}

// Workspace is the key of the scope whose files the turn had. Format 1 knew only the shared one.
func (t Turn) Workspace() string { return cmp.Or(t.Scope, events.SharedScope) }

// Latest is the position of the event from which the mission is shown.
func (m Mission) Latest() uint64 { return max(m.First, m.Last().Start, m.Last().End) }

// Changed is the position of the mission's last command, entry or ending.
func (m Mission) Changed() uint64 {
	if len(m.Entries) == 0 {
		return m.Latest()
	}
	return max(m.Latest(), m.Entries[len(m.Entries)-1].Position)
}

// TurnOf finds the turn that a command began, or that took an entry.
func (m Mission) TurnOf(position uint64) (Turn, bool) {
	var number uint32
	if i := slices.IndexFunc(m.Entries, func(entry Entry) bool { return entry.Position == position }); i >= 0 {
		number = m.Entries[i].Turn
	}
	for _, turn := range slices.Backward(m.Turns) {
		if turn.Start == position || turn.Number == number {
			return turn, true
		}
	}
	return Turn{}, false
}

// KeyHashes are those of the Idempotency-Keys of the mission's requests.
func (m Mission) KeyHashes() (hashes []string) {
	for _, turn := range m.Turns {
		hashes = append(hashes, turn.KeyHash)
	}
	for _, entry := range m.Entries {
		hashes = append(hashes, entry.KeyHash)
	}
	return slices.DeleteFunc(hashes, func(hash string) bool { return hash == "" })
}

// MayWait reports whether the mission waits for a person, or has an ending too large to tell.
func (m Mission) MayWait() bool { return !m.Status.Active() && m.Last().waiting != waitsNot }

// status keeps a mission running from one turn to a message that was sent during it.
func (m Mission) status() api.Status {
	switch waiting := m.Waiting(); {
	case m.Runs(), len(waiting) > 0 && waiting[0].Position < m.Last().End && m.Last().Ran():
		return api.Running
	case len(waiting) > 0:
		return api.Queued
	}
	return m.Last().outcome
}

// Request is what an Idempotency-Key started.
type Request struct {
	MissionID string
	// Position is that of its command or its entry.
	Position uint64
	Hash     []byte
}

func (m Mission) encode() row {
	r := row{}.putText(string(m.Status)).putNumber(m.First).putText(m.Conversation).putText(m.Named).putNumber(uint64(len(m.Entries)))
	for _, entry := range m.Entries {
		r = r.putNumber(entry.Position).putNumber(uint64(entry.Turn)).putText(m.shorten(entry.Scope)).putText(entry.KeyHash).putFlag(entry.front)
	}
	for _, turn := range m.Turns {
		r = r.putNumber(uint64(turn.Number)).putNumber(uint64(turn.Lane)).putNumber(turn.Start).putNumber(turn.End).
			putNumber(uint64(turn.FirstSeq)).putNumber(uint64(turn.LastSeq)).putText(m.shorten(turn.Scope)).putFlag(turn.Files).putText(turn.KeyHash).
			putText(string(turn.outcome)).putNumber(turn.endedAt).putNumber(turn.previous).putNumber(uint64(turn.waiting))
	}
	return r
}

// ownScope stands in a row for the key that most of a mission's turns have.
const ownScope = "="

func (m Mission) shorten(scope string) string {
	if scope != "" && scope == cmp.Or(m.Named, m.Conversation) {
		return ownScope
	}
	return scope
}

func decodeMission(id string, r row) Mission {
	m := Mission{ID: id, Status: api.Status(r.text()), First: r.number(), Conversation: r.text(), Named: r.text()}
	scope := func() string {
		if stored := r.text(); stored != ownScope {
			return stored
		}
		return cmp.Or(m.Named, m.Conversation)
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		m.Entries = append(m.Entries, Entry{Position: r.number(), Turn: uint32(r.number()), Scope: scope(), KeyHash: r.text(), front: r.flag()})
	}
	for len(r) > 0 {
		m.Turns = append(m.Turns, Turn{
			Number: uint32(r.number()), Lane: uint32(r.number()), Start: r.number(), End: r.number(),
			FirstSeq: uint32(r.number()), LastSeq: uint32(r.number()), Scope: scope(), Files: r.flag(), KeyHash: r.text(),
			outcome: api.Status(r.text()), endedAt: r.number(), previous: r.number(), waiting: waiting(r.number()),
		})
	}
	return m
}
