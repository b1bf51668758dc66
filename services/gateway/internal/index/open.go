package index

import (
	"encoding/binary"
	"math"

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
	return events.Running{Start: binary.BigEndian.Uint64(start), Lane: uint32(r.number()), MissionID: r.text(), Scope: r.text(), Conversation: r.text(), Resumes: r.number()}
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

// Unfinished lists the agents that have a running or a suspended turn, or an entry out of line.
func (x *Index) Unfinished() (agents []events.Agent) {
	x.eachPartition(func(s Snapshot) {
		for _, t := range []table{s.tables.open, s.tables.suspended, s.tables.held} {
			cursor := t.Cursor()
			for key, _ := cursor.First(); key != nil; key, _ = cursor.Seek(append(key[:2*ids.Short:2*ids.Short], math.MaxUint8)) {
				agents = append(agents, agentOf(s.agent.Partition, key))
			}
		}
	})
	return agents
}
