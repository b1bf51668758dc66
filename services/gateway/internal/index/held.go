package index

import (
	"cmp"
	"slices"

	"github.com/houston/houston/pkg/events"
)

// An entry is held out of line while its time has not come, while its conversation has a suspended turn, or
// while the run before it of a schedule has not ended. So it keeps no other of its scope waiting.

// thread names the mission's conversation, even if damage has taken its id.
func (m Mission) thread() string { return cmp.Or(m.Conversation, m.ID) }

// SuspendedIn implements [events.Queue].
func (s Snapshot) SuspendedIn(conversation string) (events.Running, bool) {
	r := row(s.tables.suspended.Get(scopeKey(s.agent, conversation)))
	found := r != nil
	return events.Running{MissionID: r.text(), Start: r.number(), Conversation: conversation}, found
}

func (d *draft) suspendedIn(conversation string) (events.Running, bool) {
	if d.row.suspended == 0 {
		return events.Running{}, false
	}
	return Snapshot{d.tables, d.agent}.SuspendedIn(conversation)
}

// review follows each event of a mission, and puts in their places the entries that this may move.
func (d *draft) review(m *Mission, wasSuspended bool) {
	changed := m.Suspended() != wasSuspended
	if changed {
		d.setSuspended(*m, m.Suspended())
	}
	if turn, suspended := d.suspendedIn(m.thread()); changed || m.interrupts(turn) {
		d.reviewThread(m.thread(), turn)
	} else {
		d.place(m, suspended)
	}
	if m.Rests() {
		d.endRun(m)
	}
}

// interrupts reports whether the mission has, or has had, an entry that interrupts a turn.
func (m Mission) interrupts(turn events.Running) bool {
	return turn.Start != 0 && slices.ContainsFunc(m.Entries, func(entry Entry) bool { return entry.interrupts == turn.Start })
}

func (d *draft) setSuspended(m Mission, suspended bool) {
	key := scopeKey(d.agent, m.thread())
	if suspended {
		d.row.suspended++
		d.put(d.tables.suspended, key, row{}.putText(m.ID).putNumber(m.Current().Start))
		return
	}
	// An index that missed the ending of an erased mission may have seen a later turn take its conversation.
	if turn, _ := d.suspendedIn(m.thread()); turn.MissionID == m.ID {
		d.delete(d.tables.suspended, key)
	}
	d.row.suspended--
}

// reviewThread places a conversation's entries, and tells its suspended turn, if any, of one that interrupts it.
func (d *draft) reviewThread(conversation string, suspended events.Running) {
	var interrupt uint64
	for _, m := range d.waitingIn(conversation) {
		d.place(m, suspended.Start != 0)
		for _, entry := range m.Waiting() {
			if entry.interrupts == suspended.Start {
				interrupt = cmp.Or(interrupt, entry.Position)
			}
		}
	}
	if suspended.Start != 0 {
		d.mission(suspended.MissionID).interrupt = interrupt
	}
}

// waitingIn gives, to change, the missions of a conversation that have entries in the queue.
func (d *draft) waitingIn(conversation string) (missions []*Mission) {
	if d.row.waiting == 0 {
		return nil
	}
	for id := range d.tables.waiters.From(scopeKey(d.agent, conversation)) {
		d.mission(string(id))
	}
	for _, h := range d.order {
		if h.thread() == conversation && len(h.Waiting()) > 0 {
			missions = append(missions, &h.Mission)
		}
	}
	slices.SortFunc(missions, func(a, b *Mission) int { return cmp.Compare(a.First, b.First) })
	return missions
}

// holds reports whether an entry must be out of line. Nothing goes before a mission's first.
func (m Mission) holds(entry Entry, threadSuspended bool) bool {
	behindFirst := len(m.Turns) == 0 && (m.follows != "" || (len(m.Entries) > 0 && m.Entries[0].Delayed()))
	return !entry.Wakes && (threadSuspended || entry.Delayed() || behindFirst)
}

func (d *draft) place(m *Mission, threadSuspended bool) {
	for i, entry := range m.Entries {
		if held := m.holds(entry, threadSuspended); entry.Turn == 0 && held != entry.held {
			t, key := d.rowOf(entry)
			moved := decodeEntry(t.Get(key))
			d.dequeue(entry)
			d.enqueue(moved, held)
			m.Entries[i].held = held
		}
	}
}

// OutOfLine gives up to so many of the missions that are suspended, or have an entry held.
func (s Snapshot) OutOfLine(limit int) (missions []Mission) {
	listed := map[string]bool{}
	list := func(id string) bool {
		if mission, found := s.Mission(id); found && !listed[id] {
			missions, listed[id] = append(missions, mission), true
		}
		return len(missions) < limit
	}
	for _, turn := range s.tables.suspended.From([]byte(agentKey(s.agent))) {
		if !list(turn.text()) {
			return missions
		}
	}
	for _, entry := range s.tables.held.From([]byte(agentKey(s.agent))) {
		if !list(decodeEntry(entry).MissionID) {
			break
		}
	}
	return missions
}
