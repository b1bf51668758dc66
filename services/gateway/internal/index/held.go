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
	if m.Suspended() != wasSuspended {
		d.setSuspended(*m, m.Suspended())
	}
	if turn, suspended := d.suspendedIn(m.thread()); suspended || wasSuspended {
		d.reviewThread(m.thread(), turn)
	} else {
		d.place(m, false)
	}
	if m.follower != "" && m.Rests() {
		d.passOn(m)
	}
}

func (d *draft) setSuspended(m Mission, suspended bool) {
	if key := scopeKey(d.agent, m.thread()); suspended {
		d.row.suspended++
		d.put(d.tables.suspended, key, row{}.putText(m.ID).putNumber(m.Current().Start))
	} else {
		d.row.suspended--
		d.delete(d.tables.suspended, key)
	}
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
	for stored := range (Snapshot{d.tables, d.agent}).Thread(conversation) {
		if len(stored.Waiting()) > 0 {
			d.mission(stored.ID)
		}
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

// follow holds a new mission behind another, unless that has ended.
func (d *draft) follow(m *Mission, earlierID string) {
	if earlier := d.relative(Relative{AgentID: d.agent.ID, MissionID: earlierID}); earlier.First != 0 && !earlier.Rests() {
		m.follows, earlier.follower = earlier.ID, m.ID
	}
}

// passOn lets the follower of a mission that has ended go, or wait for what that one still waited for.
func (d *draft) passOn(m *Mission) {
	follower, follows := d.mission(m.follower), m.follows
	m.follower, m.follows, follower.follows = "", "", ""
	if follower.First == 0 || len(follower.Turns) > 0 {
		return
	}
	d.follow(follower, follows)
	_, suspended := d.suspendedIn(follower.thread())
	d.place(follower, suspended)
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
