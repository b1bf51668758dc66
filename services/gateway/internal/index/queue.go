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
func (d *draft) changeEntries(scope string, front bool, more int, change func()) {
	before := d.tables.first(d.agent, scope)
	change()
	if d.row.waiting += more; front {
		d.row.fronts += more
	}
	after := d.tables.first(d.agent, scope)
	if before.Position != after.Position && before.Position != 0 {
		d.delete(d.tables.heads, headKey(d.agent, before))
	}
	if before.Position != after.Position && after.Position != 0 {
		d.put(d.tables.heads, headKey(d.agent, after), encodeEntry(after))
	}
}

func (d *draft) enqueue(e events.Entry) {
	d.changeEntries(e.Scope, e.Front, 1, func() { d.put(d.tables.entries, entryKey(d.agent, e.Scope, e.Front, e.Position), encodeEntry(e)) })
}

func (d *draft) dequeue(e Entry) {
	d.changeEntries(e.Scope, e.front, -1, func() { d.delete(d.tables.entries, entryKey(d.agent, e.Scope, e.front, e.Position)) })
}

func (a *agentRow) backlogged() bool { return a.waiting > 0 || a.stated > 0 }

// Inbox is how the agent's work stands.
func (s Snapshot) Inbox() events.Inbox {
	agent := s.tables.agent(s.agent)
	inbox := events.Inbox{State: agent.State, Paused: agent.paused, Waiting: agent.waiting, LaneHeads: make([]uint64, len(agent.lanes))}
	for i, lane := range agent.lanes {
		inbox.LaneHeads[i] = lane.end
	}
	for start, value := range s.tables.open.From([]byte(agentKey(s.agent))) {
		if turn := decodeOpen(start, value); agent.lane(turn.Lane).start == turn.Start {
			inbox.Running = append(inbox.Running, turn)
		}
	}
	for _, front := range []bool{true, false} {
		if inbox.Waiting == 0 {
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
func (s Snapshot) Waits(scope string) bool { return s.Holds(scope, 1) }

// Holds reports whether a scope has at least so many entries.
func (s Snapshot) Holds(scope string, entries int) bool {
	for range s.tables.entries.From(scopeKey(s.agent, scope)) {
		if entries--; entries <= 0 {
			return true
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

// Backlogged lists the agents for which entries wait, or are said to.
func (x *Index) Backlogged() (agents []events.Agent) {
	for partition := range x.log.Partitions() {
		// A partition that is not indexed yet has none.
		_ = x.View(events.Agent{Partition: partition}, func(s Snapshot) {
			for key := range s.tables.backlogged.From(nil) {
				agents = append(agents, agentOf(partition, key))
			}
		})
	}
	return agents
}
