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
	// lists: agent, named scope or none, status or none, first position → mission id, which with neither is the start of its card
	lists table
	// terms: organization, Term, agent's id, first position → nothing
	terms table
	// conversations: conversation id, agent, position of an ended turn's command → that of its ending
	conversations table
	// requests: agent, hash of the Idempotency-Key → Request
	requests table
	// loose: agent, position of an event outside any mission → its time, and the keys that it keeps used
	loose table
	// open: agent, position of the command of a turn that has not ended → its lane, mission, scope and first command
	open table
	// entries: agent, scope, rank → an entry of the queue
	entries table
	// heads: agent, rank → each scope's first entry
	heads table
	// backlogged: agent that has entries in line, or whose inbox misstates its entries → nothing
	backlogged table
	// scopes: agent, scope that has files → Scope
	scopes table
	// holders: agent, position of the event that holds a scope's manifest → scope
	holders table
	// versions: agent, scope, position of the command of a turn that may have written files → that of its ending
	versions table
	// held: agent, scope, rank → an entry that is out of line
	held table
	// suspended: agent, conversation → the mission and the first command of its suspended turn
	suspended table
	// timers: agent, time of a mission's next chore, mission id → nothing
	timers table
	// alarms: time of an agent's first timer that may fire, agent → nothing
	alarms table
	// remote: agent, position of an ending that has remote tasks to ask about or to cancel → mission id
	remote table
	// ticks: agent, schedule id → Tick
	ticks table
	// runs: agent, schedule id, first position → a mission of the schedule that has not finished
	runs table
	// waiters: agent, conversation, id of a mission that has entries in the queue → nothing
	waiters table
	// notices: organization, Place → Notice
	notices table
	// floors: organization, position of an erasure by retention → its agent, and the position below which it erased
	floors table
	// copies: agent, mission id, id of a rehearsal of it → nothing
	copies table
	// launching: mission id and agent of a child whose parent does not yet say that all its children were started → nothing
	launching table
	// usage: organization, account → Usage
	usage table
	// spent: organization, agent's id or none, scope or none, day → dollars
	spent table
	// days: organization, day that is open → position of its first posting
	days table
	// alerts: end of the window, Spender, budget, whether it is exceeded → nothing
	alerts table
	// costs: organization, whether it is by the hour, day, hour, agent's id, model → Cost
	costs table
	// outcomes: organization, hour, agent's id → Outcomes
	outcomes table
}

var (
	stampKey   = []byte("stamp")
	lossesKey  = []byte("losses")
	tableNames = [...]string{
		"agents", "requests", "loose", "open", "root", "backlogged", "scopes", "holders", "versions", "suspended", "alarms", "remote", "ticks", "runs", "waiters", "terms", "floors",
		"copies", "launching", "usage", "spent", "days", "alerts", "costs", "outcomes",
		"missions", "lists", "conversations", "entries", "heads", "held", "timers", "notices",
	}
)

// firstGrowing is the number of the first table that grows at one end.
const firstGrowing = 25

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
	p, opened := &shelf{parent: parent}, uint32(0)
	next := func() table { // In the order of tableNames.
		opened++
		return table{shelf: p, salt: opened - 1}
	}
	return tables{
		agents: next(), requests: next(), loose: next(), open: next(), root: next(), backlogged: next(), scopes: next(), holders: next(), versions: next(),
		suspended: next(), alarms: next(), remote: next(), ticks: next(), runs: next(), waiters: next(), terms: next(), floors: next(),
		copies: next(), launching: next(), usage: next(), spent: next(), days: next(), alerts: next(), costs: next(), outcomes: next(),
		missions: next(), lists: next(), conversations: next(), entries: next(), heads: next(), held: next(), timers: next(), notices: next(),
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
