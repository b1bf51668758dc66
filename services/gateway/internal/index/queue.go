package index

import (
	"encoding/binary"
	"iter"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/events"
)

// The queue is two tables: each scope's entries in order, and the first of each scope in order. So
// finding the next turn costs the same however many entries wait behind a scope that is busy.

// rank orders entries: the front first, and within each part by position.
func rank(front bool, position uint64) []byte {
	return binary.BigEndian.AppendUint64(row{}.putFlag(!front), position)
}

func entryKey(agent events.Agent, scope string, front bool, position uint64) []byte {
	return append(scopeKey(agent, scope), rank(front, position)...)
}

func headKey(agent events.Agent, e events.Entry) []byte {
	return append([]byte(agentKey(agent)), rank(e.Front && !e.Yields, e.Position)...)
}

func encodeEntry(e events.Entry) row {
	return row{}.putNumber(e.Position).putText(e.MissionID).putText(e.Scope).putFlag(e.Front).putFlag(e.Yields).
		putNumber(e.Interrupts).putNumber(e.Steers).putNumber(uint64(max(e.Time.AsTime().UnixMilli(), 0))).putNumber(e.Size)
}

func decodeEntry(r row) events.Entry {
	return events.Entry{
		Position: r.number(), MissionID: r.text(), Scope: r.text(), Front: r.flag(), Yields: r.flag(),
		Interrupts: r.number(), Steers: r.number(), Time: timestamppb.New(time.UnixMilli(int64(r.number()))), Size: r.number(),
	}
}

// first gives a scope's first entry, which has no position if there is none.
func (t tables) first(agent events.Agent, scope string) events.Entry {
	for _, entry := range t.entries.From(scopeKey(agent, scope)) {
		return decodeEntry(entry)
	}
	return events.Entry{}
}

// changeEntries keeps a scope's head true through a change of its entries, which are then so many more.
func (d *draft) changeEntries(e Entry, more int, change func()) {
	if d.row.waiting += more; e.held {
		d.row.held += more
		change()
		return
	}
	before := d.tables.first(d.agent, e.Scope)
	if change(); e.front {
		d.row.fronts += more
	}
	after := d.tables.first(d.agent, e.Scope)
	if before.Position != after.Position && before.Position != 0 {
		d.delete(d.tables.heads, headKey(d.agent, before))
	}
	if before.Position != after.Position && after.Position != 0 {
		d.put(d.tables.heads, headKey(d.agent, after), encodeEntry(after))
	}
}

func (d *draft) enqueue(e events.Entry, held bool) {
	stored := Entry{Position: e.Position, Scope: e.Scope, front: e.Front, held: held}
	t, key := d.rowOf(stored)
	d.changeEntries(stored, 1, func() { d.put(t, key, encodeEntry(e)) })
}

func (d *draft) dequeue(e Entry) {
	t, key := d.rowOf(e)
	d.changeEntries(e, -1, func() { d.delete(t, key) })
}

func (d *draft) rowOf(e Entry) (_ table, key []byte) {
	if key = entryKey(d.agent, e.Scope, e.front, e.Position); e.held {
		return d.tables.held, key
	}
	return d.tables.entries, key
}

func (a *agentRow) backlogged() bool { return a.waiting > a.held || a.stated != a.waiting }

// Inbox is how the agent's work stands.
func (s Snapshot) Inbox() events.Inbox {
	agent := s.tables.agent(s.agent)
	inbox := events.Inbox{State: agent.State, Paused: agent.paused, Waiting: agent.waiting, Held: agent.held, Suspended: agent.suspended, LaneHeads: make([]uint64, len(agent.lanes))}
	for i, lane := range agent.lanes {
		inbox.LaneHeads[i] = lane.end
	}
	for start, value := range s.tables.open.From([]byte(agentKey(s.agent))) {
		if turn := decodeOpen(start, value); agent.lane(turn.Lane).start == turn.Start {
			inbox.Running = append(inbox.Running, turn)
		}
	}
	for _, front := range []bool{true, false} {
		if inbox.InLine() == 0 {
			break
		}
		for _, value := range s.tables.heads.From(row(agentKey(s.agent)).putFlag(!front)) {
			if accepted := decodeEntry(value).Time; inbox.Oldest == nil || accepted.AsTime().Before(inbox.Oldest.AsTime()) {
				inbox.Oldest = accepted
			}
			break
		}
	}
	return inbox
}

// Paused reports whether the agent is.
func (s Snapshot) Paused() bool { return s.tables.agent(s.agent).paused }

// Misstated reports whether the inbox's last event counts entries that turns have since taken.
func (s Snapshot) Misstated() bool {
	agent := s.tables.agent(s.agent)
	return agent.stated != agent.waiting
}

// FencedAt is the position of the last event that may stand for a change of the agent's settings.
func (s Snapshot) FencedAt() uint64 { return s.tables.agent(s.agent).fencedAt }

// Heads implements [events.Queue].
func (s Snapshot) Heads() iter.Seq[events.Entry] {
	return func(yield func(events.Entry) bool) {
		for _, value := range s.tables.heads.From([]byte(agentKey(s.agent))) {
			if !yield(decodeEntry(value)) {
				return
			}
		}
	}
}

// Waits implements [events.Queue].
func (s Snapshot) Waits(scope string) bool { return s.tables.first(s.agent, scope).Position != 0 }

// Holds reports whether a scope has at least so many entries, in line or out of it.
func (s Snapshot) Holds(scope string, entries int) bool {
	for _, t := range []table{s.tables.entries, s.tables.held} {
		for range t.From(scopeKey(s.agent, scope)) {
			if entries--; entries <= 0 {
				return true
			}
		}
	}
	return false
}

// AnyFront reports whether any scope has an entry at the front.
func (s Snapshot) AnyFront() bool { return s.tables.agent(s.agent).fronts > 0 }

// Front lists the entries of a scope that are at the front, in order.
func (s Snapshot) Front(scope string) (entries []events.Entry) {
	for _, value := range s.tables.entries.From(row(scopeKey(s.agent, scope)).putFlag(false)) {
		entries = append(entries, decodeEntry(value))
	}
	return entries
}

// Backlogged lists the agents for which entries are in line, or whose inbox misstates how many wait.
func (x *Index) Backlogged() (agents []events.Agent) {
	x.eachPartition(func(s Snapshot) {
		for key := range s.tables.backlogged.From(nil) {
			agents = append(agents, agentOf(s.agent.Partition, key))
		}
	})
	return agents
}
