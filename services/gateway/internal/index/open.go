package index

import (
	"encoding/binary"
	"slices"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events"
)

// OpenTurn is a turn with a command and no ending.
type OpenTurn struct {
	Agent events.Agent
	events.Running
	// Overtaken says that its lane has gone on to other turns, so the ending was lost.
	Overtaken bool
}

func decodeOpen(start []byte, r row) events.Running {
	return events.Running{Start: binary.BigEndian.Uint64(start), Lane: uint32(r.number()), MissionID: r.text(), Scope: r.text(), Conversation: r.text()}
}

// OpenTurns lists a partition's open turns, at a cost that does not depend on its idle agents.
func (x *Index) OpenTurns(partition int) (turns []OpenTurn, err error) {
	err = x.View(events.Agent{Partition: partition}, func(s Snapshot) {
		var owner agentRow
		for key, value := range s.tables.open.From(nil) {
			if agent := agentOf(partition, key); agent != s.agent {
				s.agent, owner = agent, s.tables.agent(agent)
			}
			turn := decodeOpen(key[2*ids.Short:], value)
			turns = append(turns, OpenTurn{Agent: s.agent, Running: turn, Overtaken: owner.lane(turn.Lane).start != turn.Start})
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
	return slices.Compact(agents)
}
