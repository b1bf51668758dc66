package index

import (
	"encoding/binary"
	"strconv"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
)

// tables are one partition's buckets within a transaction. "agent" below is its organization's
// id and its own.
type tables struct {
	// root: what the rows were built from
	root table
	// agents: agent → agentRow
	agents table
	// missions: mission id, agent → Mission; and conversation id, agent, mission id → nothing. The two
	// ids begin with the same time, so a start writes one page for both.
	missions table
	// lists: agent, named scope or none, status or none, first position → mission id
	lists table
	// conversations: conversation id, agent, position of an ended turn's command → that of its ending
	conversations table
	// requests: agent, hash of the Idempotency-Key → Request
	requests table
	// loose: agent, position of an event outside any mission → its time, and the keys that it keeps used
	loose table
	// open: agent, position of the command of a turn that has not ended → its lane, mission and scope
	open table
	// entries: agent, scope, rank → an entry of the queue
	entries table
	// heads: agent, rank → each scope's first entry
	heads table
	// backlogged: agent whose queue has entries, or is said to by its inbox → nothing
	backlogged table
	// scopes: agent, scope that has files → Scope
	scopes table
	// holders: agent, position of the event that holds a scope's manifest → scope
	holders table
	// versions: agent, scope, position of the command of a turn that may have written files → that of its ending
	versions table
}

var (
	stampKey   = []byte("stamp")
	lossesKey  = []byte("losses")
	tableNames = [...]string{
		"agents", "requests", "loose", "open", "root", "backlogged", "scopes", "holders", "versions",
		"missions", "lists", "conversations", "entries", "heads",
	}
)

// firstGrowing is the number of the first table that grows at one end.
const firstGrowing = 9

func partitionKey(partition int) []byte { return []byte(strconv.Itoa(partition)) }

func agentKey(agent events.Agent) string { return agent.Org + agent.ID }

// agentOf is the agent with which a key begins.
func agentOf(partition int, key []byte) events.Agent {
	return events.Agent{Partition: partition, Org: string(key[:ids.Short]), ID: string(key[ids.Short : 2*ids.Short])}
}

func missionKey(agent events.Agent, id string) []byte { return []byte(id + agentKey(agent)) }

func requestKey(agent events.Agent, keyHash string) []byte { return []byte(agentKey(agent) + keyHash) }

func listPrefix(agent events.Agent, filter Filter) []byte {
	return row(agentKey(agent)).putText(filter.Scope).putText(string(filter.Status))
}

func listKey(agent events.Agent, filter Filter, position uint64) []byte {
	return binary.BigEndian.AppendUint64(listPrefix(agent, filter), position)
}

func scopeKey(agent events.Agent, scope string) []byte { return row(agentKey(agent)).putText(scope) }

func versionKey(agent events.Agent, scope string, start uint64) []byte {
	return binary.BigEndian.AppendUint64(scopeKey(agent, scope), start)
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
			_, err = parent.CreateBucket([]byte(name))
		}
	}
	if err != nil {
		return tables{}, err
	}
	return openTables(parent), nil
}

func openTables(parent *bbolt.Bucket) tables {
	p := &shelf{parent: parent}
	at := func(i uint32) table { return table{shelf: p, salt: i} }
	return tables{
		agents: at(0), requests: at(1), loose: at(2), open: at(3), root: at(4), backlogged: at(5), scopes: at(6), holders: at(7), versions: at(8),
		missions: at(9), lists: at(10), conversations: at(11), entries: at(12), heads: at(13),
	}
}

func (t tables) stamp() stream.Stamp {
	r := row(t.root.Get(stampKey))
	return stream.Stamp{Position: r.number(), OperationID: r.text()}
}

func (t tables) mission(agent events.Agent, id string) (Mission, bool) {
	encoded := t.missions.Get(missionKey(agent, id))
	return decodeMission(id, encoded), encoded != nil
}

func (t tables) agent(agent events.Agent) agentRow {
	return decodeAgent(t.agents.Get([]byte(agentKey(agent))))
}
