package index

import (
	"encoding/binary"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// tables are one partition's buckets within a transaction. "agent" below is its organization's
// id and its own.
type tables struct {
	// root: what the rows were built from
	root table
	// agents: agent → state
	agents table
	// missions: mission id, agent → Mission
	missions table
	// lists: agent, status or none, first position → mission id
	lists table
	// conversations: conversation id, agent, position of an ended turn's command → that of its ending
	conversations table
	// requests: agent, hash of the Idempotency-Key → Request
	requests table
	// loose: agent, position of an event outside any mission → its time, and the keys that it keeps used
	loose table
	// open: agent, position of the command of a turn that has not ended → nothing
	open table
}

var (
	stampKey   = []byte("stamp")
	lossesKey  = []byte("losses")
	tableNames = [][]byte{[]byte("agents"), []byte("missions"), []byte("lists"), []byte("conversations"), []byte("requests"), []byte("loose"), []byte("open"), []byte("root")}
)

func partitionKey(partition int) []byte { return []byte(strconv.Itoa(partition)) }

func agentKey(agent events.Agent) string { return agent.Org + agent.ID }

func missionKey(agent events.Agent, id string) []byte { return []byte(id + agentKey(agent)) }

func requestKey(agent events.Agent, keyHash string) []byte { return []byte(agentKey(agent) + keyHash) }

func listPrefix(agent events.Agent, status api.Status) []byte {
	return row(agentKey(agent)).putText(string(status))
}

func listKey(agent events.Agent, status api.Status, position uint64) []byte {
	return binary.BigEndian.AppendUint64(listPrefix(agent, status), position)
}

func turnKey(agent events.Agent, conversation string, start uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(conversation+agentKey(agent)), start)
}

// createTables adds no table to a partition that has some: one that it lacks was lost.
func createTables(tx *bbolt.Tx, partition int) (tables, error) {
	if parent := tx.Bucket(partitionKey(partition)); parent != nil {
		return openTables(parent), nil
	}
	parent, err := tx.CreateBucket(partitionKey(partition))
	for _, name := range tableNames {
		if err == nil {
			_, err = parent.CreateBucket(name)
		}
	}
	if err != nil {
		return tables{}, err
	}
	return openTables(parent), nil
}

func openTables(parent *bbolt.Bucket) tables {
	at := func(i uint32) table {
		bucket := parent.Bucket(tableNames[i])
		if bucket == nil {
			panic(errNoTable)
		}
		return table{bucket: bucket, salt: i}
	}
	return tables{agents: at(0), missions: at(1), lists: at(2), conversations: at(3), requests: at(4), loose: at(5), open: at(6), root: at(7)}
}

func (t tables) stamp() stream.Stamp {
	r := row(t.root.Get(stampKey))
	return stream.Stamp{Position: r.number(), OperationID: r.text()}
}

func (t tables) mission(agent events.Agent, id string) (Mission, bool) {
	encoded := t.missions.Get(missionKey(agent, id))
	return decodeMission(id, encoded), encoded != nil
}
