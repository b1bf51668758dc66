package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"slices"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// expiryBatch bounds the missions that one floor passes, and so the transaction that drops them.
const expiryBatch = 5000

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

// applyLoose applies an erasure, and keeps any loose event's time for retention.
func (t tables) applyLoose(agent events.Agent, record events.Record) error {
	erased := record.Event.GetErased()
	if floor := erased.GetFloor(); floor != 0 {
		// This gets no row: its expiry would call for another floor, and so on for ever.
		return t.dropBelow(agent, floor, erased.GetSpared())
	}
	var errs []error
	if mission, found := t.mission(agent, erased.GetMissionId()); found {
		errs = append(errs, t.drop(agent, mission))
	}
	value := row{}.putNumber(timeOf(record.Event))
	for _, hash := range erased.GetKeyHashes() {
		value = value.putText(string(hash))
		errs = append(errs, t.requests.Put(requestKey(agent, string(hash)), row{}.putText(erased.GetMissionId())))
	}
	return errors.Join(append(errs, t.loose.Put(looseKey(agent, record.Position), value))...)
}

func (t tables) dropBelow(agent events.Agent, floor uint64, spared []uint64) error {
	var errs []error
	// Rows are collected first, since a cursor does not survive a change.
	for _, mission := range slices.Collect(t.missionsBelow(agent, floor)) {
		if mission.Latest() < floor && !slices.Contains(spared, mission.Latest()) {
			errs = append(errs, t.drop(agent, mission))
		}
	}
	for _, event := range slices.Collect(t.looseBelow(agent, floor)) {
		for _, hash := range event.keyHashes {
			if key := requestKey(agent, hash); !t.hasMission(agent, t.requestMission(key)) {
				errs = append(errs, t.requests.Delete(key))
			}
		}
		errs = append(errs, t.loose.Delete(looseKey(agent, event.position)))
	}
	return errors.Join(errs...)
}

func (t tables) hasMission(agent events.Agent, id string) bool {
	return t.missions.Get(missionKey(agent, id)) != nil
}

func (t tables) requestMission(key []byte) string {
	r := row(t.requests.Get(key))
	return r.text()
}

func (t tables) drop(agent events.Agent, mission Mission) error {
	first := mission.Turns[0].Start
	errs := []error{
		t.missions.Delete(missionKey(agent, mission.ID)),
		t.lists.Delete(listKey(agent, "", first)),
		t.lists.Delete(listKey(agent, mission.Status, first)),
		t.open.Delete(looseKey(agent, mission.unended())),
	}
	for _, turn := range mission.Turns {
		errs = append(errs, t.conversations.Delete(turnKey(agent, mission.conversation, turn.Start)))
		// An index that missed an earlier floor may have seen the key used again.
		if key := requestKey(agent, turn.KeyHash); t.requestMission(key) == mission.ID {
			errs = append(errs, t.requests.Delete(key))
		}
	}
	return errors.Join(errs...)
}

// missionsBelow gives the missions that began below a position, oldest first.
func (t tables) missionsBelow(agent events.Agent, position uint64) iter.Seq[Mission] {
	return func(yield func(Mission) bool) {
		cursor, limit := t.lists.Cursor(), listKey(agent, "", position)
		for key, id := cursor.Seek(listPrefix(agent, "")); key != nil && bytes.Compare(key, limit) < 0; key, id = cursor.Next() {
			if mission, found := t.mission(agent, string(id)); found && !yield(mission) {
				return
			}
		}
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
	return s.tables.missionsBelow(s.agent, position)
}
