package index

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// expiryBatch bounds the missions that one floor passes, and so the event that names them and the
// transaction that drops them.
const expiryBatch = 2000

func timeOf(event *eventsv1.Event) uint64 {
	return uint64(max(event.GetTime().AsTime().UnixMilli(), 0))
}

func looseKey(agent events.Agent, position uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(agentKey(agent)), position)
}

// isLoose reports whether an event is outside any mission, as a change of files or an erasure is.
// It takes two signs, since damage may have cost a turn's event either.
func isLoose(event *eventsv1.Event) bool {
	return event.GetMissionId() == "" && event.GetTurn() == 0 && events.KindOf(event).Class.Indexed()
}

// applyLoose applies an erasure or a scope's files, and keeps the time of any other loose event for retention.
func (d *draft) applyLoose(record events.Record) {
	if set := record.Event.GetScopeSet(); set != nil {
		// Neither this nor a floor gets a row: its expiry would call for another, and so on for ever.
		d.setScope(set.GetScopeKey(), set.GetWorkspace(), record.Position)
		return
	}
	d.setTick(record.Event.GetSkipped())
	erased := record.Event.GetErased()
	if erased != nil {
		d.restateTicks(erased)
		d.storeMissions()
		d.announceErasure(record)
		d.row.erasedAt = record.Position
	}
	for _, key := range erased.GetCleared() {
		d.setScope(key, nil, 0)
	}
	if floor := erased.GetFloor(); floor != 0 {
		if erased.GetRemoved() {
			floor = record.Position // Its own is the inbox's head, which the lanes' last endings are above.
		}
		d.dropBelow(floor, erased.GetSpared())
		return
	}
	for _, key := range erased.GetScopes() {
		d.changeScope(key, func(scope *Scope) { scope.DeletedAt, scope.Untidy = record.Position, true })
	}
	d.drop(erased.GetMissionId())
	value := row{}.putNumber(timeOf(record.Event))
	for _, hash := range erased.GetKeyHashes() {
		value = value.putText(string(hash))
		d.put(d.tables.requests, requestKey(d.agent, string(hash)), row{}.putText(erased.GetMissionId()))
	}
	d.put(d.tables.loose, looseKey(d.agent, record.Position), value)
}

func (d *draft) dropBelow(floor uint64, spared []uint64) {
	t, agent := d.tables, d.agent
	// Rows are collected first, since a cursor does not survive a change.
	for _, mission := range slices.Collect(Snapshot{t, agent}.Below(floor)) {
		if mission.Changed() < floor && !slices.Contains(spared, mission.Changed()) {
			d.drop(mission.ID)
		}
	}
	for _, key := range slices.Collect(t.heldBelow(agent, floor)) {
		d.setScope(key, nil, 0) // One that lasts was stated again just before.
	}
	for _, event := range slices.Collect(t.looseBelow(agent, floor)) {
		for _, hash := range event.keyHashes {
			if key := requestKey(agent, hash); !t.hasMission(agent, t.requestMission(key)) {
				d.delete(t.requests, key)
			}
		}
		d.delete(t.loose, looseKey(agent, event.position))
		d.dropNotices(event.position)
	}
	d.dropFloors(floor)
}

func (t tables) hasMission(agent events.Agent, id string) bool {
	return t.missions.Get(missionKey(agent, id)) != nil
}

func (t tables) requestMission(key []byte) string {
	r := row(t.requests.Get(key))
	return r.text()
}

func (d *draft) drop(missionID string) {
	t, agent := d.tables, d.agent
	d.storeMissions() // The last drop may have changed this one.
	mission, found := t.mission(agent, missionID)
	if !found {
		return
	}
	defer d.untie(mission)
	d.delete(t.missions, missionKey(agent, mission.ID))
	for _, p := range d.pointers(mission) {
		d.delete(p.table, p.key)
	}
	d.dropCard(mission)
	d.moveAsk(mission.ID, mission.ask(), ask{})
	for _, entry := range mission.Waiting() {
		d.dequeue(entry)
	}
	for _, entry := range mission.Entries {
		d.dropNotices(entry.Position)
	}
	for _, turn := range mission.Turns {
		d.tally(mission, turn, -1)
		d.dropNotices(turn.Start)
		d.dropNotices(turn.End)
		d.delete(t.conversations, turnKey(agent, mission.Conversation, turn.Start))
		d.delete(t.versions, versionKey(agent, turn.Scope, turn.Start))
	}
	for _, hash := range mission.KeyHashes() {
		// An index that missed an earlier floor may have seen the key used again.
		if key := requestKey(agent, hash); t.requestMission(key) == mission.ID {
			d.delete(t.requests, key)
		}
	}
}

// untie lets go all that waits for a mission which was dropped.
func (d *draft) untie(mission Mission) {
	d.untieCopies(mission)
	d.leaveParent(mission)
	d.orphanChildren(mission)
	d.endRun(&mission)
	if mission.Suspended() {
		d.setSuspended(mission, false)
	}
	if turn, _ := d.suspendedIn(mission.thread()); mission.Suspended() || mission.interrupts(turn) {
		d.reviewThread(mission.thread(), turn)
	}
}

type looseEvent struct {
	position, time uint64
	keyHashes      []string
}

func (t tables) looseBelow(agent events.Agent, position uint64) iter.Seq[looseEvent] {
	return func(yield func(looseEvent) bool) {
		cursor, limit := t.loose.Cursor(), looseKey(agent, position)
		for key, value := cursor.Seek(looseKey(agent, 0)); key != nil && bytes.Compare(key, limit) < 0; key, value = cursor.Next() {
			r := row(value)
			event := looseEvent{position: binary.BigEndian.Uint64(key[len(key)-8:]), time: r.number()}
			for len(r) > 0 {
				event.keyHashes = append(event.keyHashes, r.text())
			}
			if !yield(event) {
				return
			}
		}
	}
}

// Has reports whether the agent has a mission.
func (s Snapshot) Has(missionID string) bool { return s.tables.hasMission(s.agent, missionID) }

// Below gives the missions that began below a position, oldest first.
func (s Snapshot) Below(position uint64) iter.Seq[Mission] {
	return func(yield func(Mission) bool) {
		for mission := range s.Oldest(Filter{}) {
			if mission.First >= position || !yield(mission) {
				return
			}
		}
	}
}
