package index

import (
	"encoding/binary"

	"github.com/houston/houston/internal/ids"
	"github.com/houston/houston/pkg/events"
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
