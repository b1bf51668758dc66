package index

import (
	"encoding/binary"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// tables are one partition's buckets within a transaction. "agent" below is its organization's
// id and its own.
type tables struct {
	root *bbolt.Bucket
	// agents: agent → state
	agents *bbolt.Bucket
	// missions: mission id, agent → Mission
	missions *bbolt.Bucket
	// lists: agent, status or none, first position → mission id
	lists *bbolt.Bucket
	// conversations: conversation id, agent, position of an ended turn's command → that of its ending
	conversations *bbolt.Bucket
	// requests: agent, hash of the Idempotency-Key → Request
	requests *bbolt.Bucket
	// loose: agent, position of an event outside any mission → its time, and the keys that it keeps used
	loose *bbolt.Bucket
}

var (
	stampKey   = []byte("stamp")
	tableNames = [][]byte{[]byte("agents"), []byte("missions"), []byte("lists"), []byte("conversations"), []byte("requests"), []byte("loose")}
)

func partitionKey(partition int) []byte { return []byte(strconv.Itoa(partition)) }

func agentKey(agent events.Agent) string { return agent.Org + agent.ID }

func listPrefix(agent events.Agent, status api.Status) []byte {
	return row(agentKey(agent)).putText(string(status))
}

func listKey(agent events.Agent, status api.Status, position uint64) []byte {
	return binary.BigEndian.AppendUint64(listPrefix(agent, status), position)
}

func turnKey(agent events.Agent, conversation string, start uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(conversation+agentKey(agent)), start)
}

func createTables(tx *bbolt.Tx, partition int) (tables, error) {
	root, err := tx.CreateBucketIfNotExists(partitionKey(partition))
	for _, name := range tableNames {
		if err == nil {
			_, err = root.CreateBucketIfNotExists(name)
		}
	}
	if err != nil {
		return tables{}, err
	}
	return openTables(root), nil
}

func openTables(root *bbolt.Bucket) tables {
	table := func(i int) *bbolt.Bucket { return root.Bucket(tableNames[i]) }
	return tables{root: root, agents: table(0), missions: table(1), lists: table(2), conversations: table(3), requests: table(4), loose: table(5)}
}

func (t tables) stamp() eventlog.Stamp {
	r := row(t.root.Get(stampKey))
	return eventlog.Stamp{Position: r.number(), OperationID: r.text()}
}

func (t tables) mission(agent events.Agent, id string) (Mission, bool) {
	encoded := t.missions.Get([]byte(id + agentKey(agent)))
	return decodeMission(id, encoded), encoded != nil
}
