package index

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"math"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// Snapshot is the index's view of one agent at one moment. It is good only within [Index.View],
// though what it returns may be kept. It may be behind the log: see [Index.Sync].
type Snapshot struct {
	tables tables
	agent  events.Agent
}

// View calls read with a snapshot. Writes to the index may wait for it, so it must not block.
func (x *Index) View(agent events.Agent, read func(Snapshot)) error {
	err := x.file.Load().view(func(tx *bbolt.Tx) error {
		root := tx.Bucket(partitionKey(agent.Partition))
		if root == nil {
			return fmt.Errorf("partition %d is not indexed yet", agent.Partition)
		}
		tables := openTables(root)
		if floor := x.progress(agent.Partition).floor; floor != 0 && tables.stamp().Position < floor {
			return fmt.Errorf("partition %d is being indexed again", agent.Partition)
		}
		read(Snapshot{tables: tables, agent: agent})
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
	}
	return nil
}

// Inbox is [Snapshot.Inbox], for a reader that needs nothing else of the same moment.
func (x *Index) Inbox(agent events.Agent) (inbox events.Inbox, err error) {
	err = x.View(agent, func(s Snapshot) { inbox = s.Inbox() })
	return inbox, err
}

// State is the inbox's state as of its last event that is not progress.
func (s Snapshot) State() events.State { return s.tables.agent(s.agent).State }

// ErasedAt is the position of the agent's last erasure, which frees the chunks that no event named by then.
func (s Snapshot) ErasedAt() uint64 { return s.tables.agent(s.agent).erasedAt }

// Mission finds one of the agent's missions.
func (s Snapshot) Mission(id string) (Mission, bool) { return s.tables.mission(s.agent, id) }

// Owner is the id of the agent that has a mission, if one in the snapshot's organization does.
func (s Snapshot) Owner(missionID string) (string, bool) {
	prefix := []byte(missionID + s.agent.Org)
	key, _ := s.tables.missions.Cursor().Seek(prefix)
	agentID, found := bytes.CutPrefix(key, prefix)
	return string(agentID), found && len(agentID) == ids.Short
}

// Thread gives a conversation's missions.
func (s Snapshot) Thread(conversation string) iter.Seq[Mission] {
	return func(yield func(Mission) bool) {
		for id := range s.tables.missions.From([]byte(conversation + agentKey(s.agent))) {
			if mission, found := s.Mission(string(id)); found && !yield(mission) {
				return
			}
		}
	}
}

// FirstOf is a conversation's first mission. It has no ID if there is none.
func (s Snapshot) FirstOf(conversation string) Mission {
	for mission := range s.Thread(conversation) {
		return mission
	}
	return Mission{}
}

// Conversation is the last ended turn of a conversation, or nil.
func (s Snapshot) Conversation(id string) *eventsv1.Span {
	key, end := s.tables.conversations.Cursor().Below(turnKey(s.agent, id, math.MaxUint64))
	start, found := bytes.CutPrefix(key, []byte(id+agentKey(s.agent)))
	if !found || len(start) != 8 {
		return nil
	}
	return &eventsv1.Span{Start: binary.BigEndian.Uint64(start), End: (*row)(&end).number()}
}

// Gaps are the stretches of a conversation whose turns were erased, though a later turn points there.
func (s Snapshot) Gaps(conversation string) (gaps []*eventsv1.Gap) {
	var last *eventsv1.Span
	cursor, prefix := s.tables.conversations.Cursor(), []byte(conversation+agentKey(s.agent))
	for key, value := cursor.Seek(prefix); bytes.HasPrefix(key, prefix) && len(key) == len(prefix)+8; key, value = cursor.Next() {
		r := row(value)
		turn := &eventsv1.Span{Start: binary.BigEndian.Uint64(key[len(prefix):]), End: r.number()}
		if previous := r.number(); previous != last.GetEnd() {
			gaps = append(gaps, &eventsv1.Gap{After: last, Before: turn.GetStart()})
		}
		last = turn
	}
	return gaps
}

// Request finds what an Idempotency-Key started. That may be a mission that was deleted since.
func (s Snapshot) Request(keyHash []byte) (Request, bool) {
	r := row(s.tables.requests.Get(requestKey(s.agent, string(keyHash))))
	found := r != nil
	return Request{MissionID: r.text(), Position: r.number(), Hash: []byte(r.text())}, found
}

// Filter selects missions. An empty field selects all.
type Filter struct {
	// Scope is the key of a named scope.
	Scope string
	// Status may be [api.Waiting], for those that [Mission.MayWait].
	Status api.Status
}

// List gives the missions that began before a position, newest first.
func (s Snapshot) List(filter Filter, before uint64, limit int) []Mission {
	var missions []Mission
	cursor, prefix := s.tables.lists.Cursor(), listPrefix(s.agent, filter)
	for key, id := cursor.Below(listKey(s.agent, filter, before)); len(missions) < limit && bytes.HasPrefix(key, prefix); key, id = cursor.Prev() {
		mission, _ := s.Mission(string(id[:ids.Long]))
		missions = append(missions, mission)
	}
	return missions
}

// Oldest gives missions in the order in which they began.
func (s Snapshot) Oldest(filter Filter) iter.Seq[Mission] {
	return func(yield func(Mission) bool) {
		for _, id := range s.tables.lists.From(listPrefix(s.agent, filter)) {
			if mission, found := s.Mission(string(id[:ids.Long])); found && !yield(mission) {
				return
			}
		}
	}
}

// Agents lists the agents that have a log, unless it says that they were removed.
func (x *Index) Agents() (agents []events.Agent) {
	x.eachPartition(func(s Snapshot) {
		for key, agent := range s.tables.agents.From(nil) {
			if removed := agent.flag(); !removed {
				agents = append(agents, agentOf(s.agent.Partition, key))
			}
		}
	})
	return agents
}

// eachPartition leaves out those that are not indexed yet.
func (x *Index) eachPartition(read func(Snapshot)) {
	for partition := range x.log.Partitions() {
		_ = x.View(events.Agent{Partition: partition}, read)
	}
}
