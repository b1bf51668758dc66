package index

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// draft holds back an agent's row and its missions' rows, so that a batch writes each once.
// It keeps the first failure of a write, after which the transaction is given up.
type draft struct {
	tables tables
	agent  events.Agent
	row    agentRow
	err    error
	// wasBacklogged is of the row as the batch found it.
	wasBacklogged bool

	held map[string]*held
	// order is that in which they were first changed, which fills pages best.
	order []*held
}

// held is a mission, and the rows that point to it as it is stored.
type held struct {
	Mission
	stored []pointer
}

// pointer is a row that follows from a mission's own.
type pointer struct {
	table      table
	key, value []byte
}

func newDraft(t tables, agent events.Agent) *draft {
	d := &draft{tables: t, agent: agent, row: t.agent(agent), held: map[string]*held{}}
	d.wasBacklogged = d.row.backlogged()
	return d
}

func (d *draft) put(t table, key, value []byte) { d.err = cmp.Or(d.err, t.Put(key, value)) }

func (d *draft) delete(t table, key []byte) { d.err = cmp.Or(d.err, t.Delete(key)) }

// mission gives one to change. It has no First if it is new, and is then stored only if it gets one.
func (d *draft) mission(id string) *Mission {
	if d.held[id] == nil {
		mission, _ := d.tables.mission(d.agent, id)
		d.held[id] = &held{Mission: mission, stored: d.pointers(mission)}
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
			pointers = append(pointers, pointer{d.tables.lists, listKey(d.agent, Filter{Scope: scope, Status: status}, m.First), id})
		}
	}
	if m.Conversation != "" {
		pointers = append(pointers, pointer{d.tables.missions, []byte(m.Conversation + agentKey(d.agent) + m.ID), nil})
	}
	for _, turn := range m.Turns {
		if turn.End == 0 {
			pointers = append(pointers, pointer{d.tables.open, looseKey(d.agent, turn.Start), row{}.putNumber(uint64(turn.Lane)).putText(m.ID).putText(turn.Workspace()).putText(m.Conversation)})
		}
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
		d.put(d.tables.missions, missionKey(d.agent, h.ID), h.encode())
	}
	clear(d.held)
	d.order = nil
}

// store writes all that was held back.
func (d *draft) store() error {
	d.storeMissions()
	key := []byte(agentKey(d.agent))
	if is := d.row.backlogged(); is && !d.wasBacklogged {
		d.put(d.tables.backlogged, key, nil)
	} else if d.wasBacklogged && !is {
		d.delete(d.tables.backlogged, key)
	}
	d.put(d.tables.agents, key, d.row.encode())
	return d.err
}
