package index

import (
	"cmp"
	"slices"
	"time"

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
	// Turns has a row for each leg.
	Turns []Turn
	// Entries are all that it has had in the queue, oldest first.
	Entries []Entry
	Ties

	// account is the one that counted it.
	account string
}

// Turn is the positions of a turn's command and ending, and their seqs. End is 0 while it runs.
// A turn that ended without having run, or while it was suspended, has only its ending, which is its Start too.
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
	asking   asking
	// queued and unanswered are the milliseconds that the turn has spent in the queue, and that its mission had waited for a person.
	queued, unanswered uint64
}

// Ran reports whether the turn has a command.
func (t Turn) Ran() bool { return t.Start != t.End }

// Suspended reports whether this is a leg after which the turn went on, or is to.
func (t Turn) Suspended() bool { return t.outcome == api.Running }

// Large reports whether the turn's ending went to the blob stream.
func (t Turn) Large() bool { return t.waiting == mayWait }

// Entry is a start or a message that went through the queue.
type Entry struct {
	Position uint64
	// Turn is the number of the turn that it became, that read it or that withdrew it. It is 0 while it waits.
	Turn uint32
	// Scope is the scope's key, and KeyHash that of its Idempotency-Key, or empty.
	Scope, KeyHash string
	// Wakes says that it is no request, but the next leg of the suspended turn.
	Wakes bool
	// StartAt is zero unless it was delayed.
	StartAt time.Time

	// held says that it is out of line, and released that its time has come.
	front, held, released bool
	// interrupts and steers are as in [events.Entry].
	interrupts, steers uint64
	// readyAt is the millisecond from which only the queue holds it up. It is 0 once a turn has taken it.
	readyAt uint64
}

// Delayed reports whether the entry's time is still to come.
func (e Entry) Delayed() bool { return !e.StartAt.IsZero() && !e.released }

// Last is the mission's latest turn, if it has one.
func (m Mission) Last() Turn {
	if len(m.Turns) == 0 {
		return Turn{}
	}
	return m.Turns[len(m.Turns)-1]
}

// Runs reports whether the mission's latest turn has a lane.
func (m Mission) Runs() bool { return len(m.Turns) > 0 && m.Last().End == 0 }

// Suspended reports whether the mission's latest turn is between two legs.
func (m Mission) Suspended() bool { return m.Last().Suspended() }

// Open reports whether the mission's latest turn has not ended.
func (m Mission) Open() bool { return m.Runs() || m.Suspended() }

// Rests reports whether the mission has nothing to do before the time of a delayed entry.
func (m Mission) Rests() bool {
	return !m.Open() && !slices.ContainsFunc(m.Entries, func(entry Entry) bool { return entry.Turn == 0 && !entry.Delayed() })
}

// NextTurn is the number of the turn that the mission's next command or withdrawal belongs to.
func (m Mission) NextTurn() uint32 {
	if m.Suspended() {
		return m.Last().Number
	}
	return m.Last().Number + 1
}

// Current is the latest turn, with all its legs as one.
func (m Mission) Current() Turn { return m.whole(len(m.Turns) - 1) }

// whole joins the legs up to one, which is the last of its turn so far.
func (m Mission) whole(last int) Turn {
	if last < 0 {
		return Turn{}
	}
	first, turn := last, m.Turns[last]
	for first > 0 && m.Turns[first-1].Number == turn.Number {
		first--
	}
	if turn.Start, turn.FirstSeq, turn.previous = m.Turns[first].Start, m.Turns[first].FirstSeq, m.Turns[first].previous; turn.Suspended() {
		turn.End = 0
	}
	return turn
}

// Waiting are the entries that are still in the queue.
func (m Mission) Waiting() (waiting []Entry) {
	for _, entry := range m.Entries {
		if entry.Turn == 0 {
			waiting = append(waiting, entry)
		}
	}
	return waiting
}

// Asked are the starts and messages among [Mission.Waiting].
func (m Mission) Asked() []Entry {
	return slices.DeleteFunc(m.Waiting(), func(entry Entry) bool { return entry.Wakes })
}

// Overtook reports whether the latest turn took an entry from the front.
func (m Mission) Overtook() bool {
	return slices.ContainsFunc(m.Entries, func(entry Entry) bool {
		return entry.front && !entry.Wakes && entry.Turn != 0 && entry.Turn == m.Last().Number
	})
}

// ActiveScope is the key of the scope in which the mission runs or waits to, or "" if it does neither.
func (m Mission) ActiveScope() string {
	if waiting := m.Waiting(); len(waiting) > 0 {
		return waiting[0].Scope
	} else if m.Open() {
		return m.Last().Workspace()
	}
	return ""
}

// Workspace is the key of the scope whose files the turn had. Format 1 knew only the shared one.
func (t Turn) Workspace() string { return cmp.Or(t.Scope, events.SharedScope) }

// Latest is the position of the event from which the mission is shown.
func (m Mission) Latest() uint64 { return max(m.First, m.Last().Start, m.Last().End) }

// Moved is the position of the mission's last command, entry or ending.
func (m Mission) Moved() uint64 {
	if len(m.Entries) == 0 {
		return m.Latest()
	}
	return max(m.Latest(), m.Entries[len(m.Entries)-1].Position)
}

// Changed is the position of the mission's last event that an index reads.
func (m Mission) Changed() uint64 {
	if len(m.Notes) == 0 {
		return m.Moved()
	}
	return max(m.Moved(), m.Notes[len(m.Notes)-1].Position)
}

// TurnOf finds the turn that a command began, or that took an entry, with all its legs as one.
func (m Mission) TurnOf(position uint64) (Turn, bool) {
	var number uint32
	if i := slices.IndexFunc(m.Entries, func(entry Entry) bool { return entry.Position == position }); i >= 0 {
		number = m.Entries[i].Turn
	} else if i := slices.IndexFunc(m.Turns, func(turn Turn) bool { return turn.Start == position }); i >= 0 {
		number = m.Turns[i].Number
	}
	for i, turn := range slices.Backward(m.Turns) {
		if turn.Number == number {
			return m.whole(i), true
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
	for _, note := range m.Notes {
		hashes = append(hashes, note.KeyHash)
	}
	return slices.DeleteFunc(hashes, func(hash string) bool { return hash == "" })
}

// MayWait reports whether the mission waits for a person, or has an ending too large to tell.
func (m Mission) MayWait() bool { return m.Last().waiting != waitsNot && m.Rests() }

// status keeps a mission running from one turn to a message that was sent during it.
func (m Mission) status() api.Status {
	sentDuring := func(entry Entry) bool { return entry.Position < m.Last().End && entry.StartAt.IsZero() }
	switch waiting := m.Waiting(); {
	case m.Open(), slices.ContainsFunc(waiting, sentDuring) && m.Current().Ran():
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
