package index

import (
	"encoding/binary"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// OpenTurn is a turn with a command and no ending.
type OpenTurn struct {
	Agent events.Agent
	Start uint64
	// Overtaken says that the agent has gone on to other turns, so the ending was lost.
	Overtaken bool
}

// OpenTurns lists a partition's open turns, at a cost that does not depend on its idle agents.
func (x *Index) OpenTurns(partition int) (turns []OpenTurn, err error) {
	err = x.View(events.Agent{Partition: partition}, func(s Snapshot) {
		cursor := s.tables.open.Cursor()
		for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
			s.agent.Org, s.agent.ID = string(key[:ids.Short]), string(key[ids.Short:2*ids.Short])
			start := binary.BigEndian.Uint64(key[2*ids.Short:])
			turns = append(turns, OpenTurn{Agent: s.agent, Start: start, Overtaken: s.State().Turn.Start != start})
		}
	})
	return turns, err
}

// IsOpen reports whether the turn with a command at a position has not ended.
func (s Snapshot) IsOpen(start uint64) bool {
	return s.tables.open.Get(looseKey(s.agent, start)) != nil
}

// endsOvertaken reports whether an event ends an open turn other than the running one.
func (d *draft) endsOvertaken(event *eventsv1.Event) bool {
	if event.GetEnded() == nil {
		return false
	}
	mission := d.open
	if mission.ID != event.GetMissionId() {
		mission, _ = d.tables.mission(d.agent, event.GetMissionId())
	}
	return mission.unended() != 0 && mission.Last().Number == event.GetTurn()
}

// Busy lists the agents that have a running turn.
func (x *Index) Busy() (agents []events.Agent) {
	for partition := range x.log.Partitions() {
		turns, _ := x.OpenTurns(partition) // A partition that is not indexed yet has none.
		for _, turn := range turns {
			if !turn.Overtaken {
				agents = append(agents, turn.Agent)
			}
		}
	}
	return agents
}

// unended is the position of the command of the mission's last turn, or 0 if that has ended.
func (m Mission) unended() uint64 {
	if m.Last().End != 0 {
		return 0
	}
	return m.Last().Start
}
