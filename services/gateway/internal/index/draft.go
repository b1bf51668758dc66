package index

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// draft holds back an agent's row and its missions' rows, so that a batch writes each once.
// It keeps the first failure of a write, after which the transaction is given up.
type draft struct {
	batch  *batch
	tables tables
	agent  events.Agent
	row    agentRow
	err    error
	// These two are of the row as the batch found it. Alarming says that a timer or a remote task has come or gone.
	wasBacklogged, wasPaused, alarming bool

	held map[string]*held
	// order is that in which they were first changed, which fills pages best.
	order []*held
	// tallies are the changes of the agent's outcomes by hour, and costs the changed rows of that table.
	tallies map[uint64]Outcomes
	costs   map[string]Cost
}

// held is a mission, with the rows that point to it and its ask as it is stored.
type held struct {
	Mission
	stored []pointer
	asked  ask
}

// pointer is a row that follows from a mission's own.
type pointer struct {
	table      table
	key, value []byte
}

// batch is the drafts of one transaction.
type batch struct {
	tables tables
	drafts map[events.Agent]*draft
}

func (b *batch) draft(agent events.Agent) *draft {
	if b.drafts[agent] == nil {
		row := b.tables.agent(agent)
		b.drafts[agent] = &draft{batch: b, tables: b.tables, agent: agent, row: row, held: map[string]*held{}, wasBacklogged: row.backlogged(), wasPaused: row.paused}
	}
	return b.drafts[agent]
}

func (d *draft) put(t table, key, value []byte) {
	d.err, d.alarming = cmp.Or(d.err, t.Put(key, value)), d.alarming || d.tables.alarming(t)
}

func (d *draft) delete(t table, key []byte) {
	d.err, d.alarming = cmp.Or(d.err, t.Delete(key)), d.alarming || d.tables.alarming(t)
}

func (t tables) alarming(changed table) bool { return changed == t.timers || changed == t.remote }

// mission gives one to change. It has no First if it is new, and is then stored only if it gets one.
func (d *draft) mission(id string) *Mission {
	if d.held[id] == nil {
		mission, _ := d.tables.mission(d.agent, id)
		d.held[id] = &held{Mission: mission, stored: d.pointers(mission), asked: mission.ask()}
		d.order = append(d.order, d.held[id])
	}
	return &d.held[id].Mission
}

func (d *draft) pointers(m Mission) (pointers []pointer) {
	if m.First == 0 {
		return nil
	}
	id, statuses := []byte(m.ID), []api.Status{"", m.Status}
	if m.MayWait() {
		statuses = append(statuses, api.Waiting)
	}
	for _, scope := range slices.Compact([]string{"", m.Named}) {
		for _, status := range statuses {
			if filter := (Filter{Scope: scope, Status: status}); filter != (Filter{}) { // That list has the cards.
				pointers = append(pointers, pointer{d.tables.lists, listKey(d.agent, filter, m.First), id})
			}
		}
	}
	if m.Conversation != "" {
		pointers = append(pointers, pointer{d.tables.missions, []byte(m.Conversation + agentKey(d.agent) + m.ID), nil})
	}
	if len(m.Waiting()) > 0 {
		pointers = append(pointers, pointer{d.tables.waiters, append(scopeKey(d.agent, m.thread()), id...), nil})
	}
	for i, turn := range m.Turns {
		if turn.End == 0 {
			value := row{}.putNumber(uint64(turn.Lane)).putText(m.ID).putText(turn.Workspace()).putText(m.Conversation)
			if first := m.whole(i).Start; first != turn.Start {
				value = value.putNumber(first)
			}
			pointers = append(pointers, pointer{d.tables.open, looseKey(d.agent, turn.Start), value})
		}
	}
	if chore := m.Chore(); chore.Kind != 0 {
		pointers = append(pointers, pointer{d.tables.timers, timerKey(d.agent, chore, m.ID), nil})
	}
	for _, child := range m.Wait.Children {
		if !m.Wait.Launched && ids.Valid(child.AgentID, ids.Short) && ids.Valid(child.MissionID, ids.Long) {
			pointers = append(pointers, pointer{d.tables.launching, missionKey(events.Agent{Org: d.agent.Org, ID: child.AgentID}, child.MissionID), nil})
		}
	}
	for _, ending := range m.remoteWork() {
		pointers = append(pointers, pointer{d.tables.remote, looseKey(d.agent, ending), id})
	}
	return pointers
}

// storeMissions writes the missions that were held back.
func (d *draft) storeMissions() {
	among := func(pointers []pointer, p pointer) bool {
		return slices.ContainsFunc(pointers, func(other pointer) bool { return other.table == p.table && bytes.Equal(other.key, p.key) })
	}
	for _, h := range d.order {
		if h.First == 0 {
			continue
		}
		h.Status = h.status()
		now := d.pointers(h.Mission)
		for _, p := range h.stored {
			if !among(now, p) {
				d.delete(p.table, p.key)
			}
		}
		for _, p := range now {
			if !among(h.stored, p) {
				d.put(p.table, p.key, p.value)
			}
		}
		d.moveAsk(h.ID, h.asked, h.ask())
		d.put(d.tables.missions, missionKey(d.agent, h.ID), h.encode())
	}
	clear(d.held)
	d.order = nil
}

// store writes all that was held back.
func (d *draft) store() error {
	d.storeMissions()
	d.storeTallies()
	d.storeCosts()
	if d.alarming = d.alarming || d.row.paused != d.wasPaused; d.alarming {
		d.setAlarm()
	}
	if d.row.Head == 0 && len(d.row.lanes) == 0 {
		return d.err // Only a relative has named it.
	}
	key := []byte(agentKey(d.agent))
	if is := d.row.backlogged(); is && !d.wasBacklogged {
		d.put(d.tables.backlogged, key, nil)
	} else if d.wasBacklogged && !is {
		d.delete(d.tables.backlogged, key)
	}
	d.put(d.tables.agents, key, d.row.encode())
	return d.err
}
