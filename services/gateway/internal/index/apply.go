package index

import (
	"errors"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// apply stores a batch and its stamp in one transaction.
func (x *Index) apply(partition int, batch []stream.Message, decode func(stream.Message) events.Record) error {
	return x.file.Load().update(func(tx *bbolt.Tx) error {
		t := openTables(tx.Bucket(partitionKey(partition)))
		// Ids begin with the time, so these tables and each list grow at one end, and pages can be filled.
		t.missions.bucket.FillPercent, t.conversations.bucket.FillPercent, t.lists.bucket.FillPercent = 0.9, 0.9, 0.9
		drafts := map[events.Agent]*draft{}
		for _, message := range batch {
			agent, _, _ := events.ParseSubject(message.Subject)
			if !ids.Valid(agent.Org, ids.Short) || !ids.Valid(agent.ID, ids.Short) {
				continue
			}
			if drafts[agent] == nil {
				drafts[agent] = &draft{tables: t, agent: agent, state: decodeState(t.agents.Get([]byte(agentKey(agent))))}
			}
			if err := drafts[agent].apply(decode(message)); err != nil {
				return err
			}
		}
		for agent, d := range drafts {
			if err := errors.Join(d.store(), t.agents.Put([]byte(agentKey(agent)), encodeState(d.state))); err != nil {
				return err
			}
		}
		stamp := batch[len(batch)-1].Stamp()
		return t.root.Put(stampKey, row{}.putNumber(stamp.Position).putText(stamp.OperationID))
	})
}

// draft holds back an agent's state and its latest mission, so that a batch writes each once.
type draft struct {
	tables tables
	agent  events.Agent
	state  events.State
	// open has no ID when nothing is held back.
	open Mission
	// listed is the status under which open is stored, and empty if it is new.
	listed api.Status
	// unended is the turn of open that is stored as not ended, or 0.
	unended uint64
}

func (d *draft) apply(record events.Record) error {
	running, event := d.state.Turn.Start, record.Event
	d.state = events.Apply(d.state, record)
	if isLoose(event) {
		return errors.Join(d.store(), d.tables.applyLoose(d.agent, record))
	}
	late := d.state.Turn.Start == running && d.endsOvertaken(event)
	if (d.state.Turn.Start == running && !late) || !ids.Valid(event.GetMissionId(), ids.Long) {
		return nil
	}
	if event.GetMissionId() != d.open.ID {
		if err := d.store(); err != nil {
			return err
		}
		d.open, _ = d.tables.mission(d.agent, event.GetMissionId())
		d.listed, d.unended = d.open.Status, d.open.unended()
	}

	mission := &d.open
	mission.Status = view.Status(event)
	if started := event.GetStarted(); started != nil {
		request := started.GetIdempotency()
		mission.Turns = append(mission.Turns, Turn{Number: event.GetTurn(), Start: record.Position, FirstSeq: event.GetSeq(), KeyHash: string(request.GetKeyHash()), previous: started.GetPrevious().GetEnd()})
		if request == nil {
			return nil
		}
		value := row{}.putText(mission.ID).putNumber(uint64(event.GetSeq())).putText(string(request.GetRequestHash()))
		return d.tables.requests.Put(requestKey(d.agent, string(request.GetKeyHash())), value)
	}
	turn, carried := &mission.Turns[len(mission.Turns)-1], view.Carried(event)
	turn.End, turn.LastSeq, turn.waiting = record.Position, event.GetSeq(), waitingOf(event)
	turn.Files, turn.endedAt = carried.GetFiles() != nil || event.GetSpilled() != nil, timeOf(event)
	// Other missions' events lie before a late ending, and are no part of its conversation.
	if carried.GetConversationId() == "" || late {
		return nil
	}
	mission.conversation = carried.GetConversationId()
	return d.tables.conversations.Put(turnKey(d.agent, mission.conversation, turn.Start), row{}.putNumber(turn.End).putNumber(turn.previous))
}

// store writes the mission that was held back.
func (d *draft) store() (err error) {
	mission, lists := d.open, d.tables.lists
	if mission.ID == "" {
		return nil
	}
	d.open = Mission{}
	first := mission.Turns[0].Start
	if d.listed == "" {
		err = lists.Put(listKey(d.agent, "", first), []byte(mission.ID))
	} else {
		err = lists.Delete(listKey(d.agent, d.listed, first))
	}
	if d.unended != 0 {
		err = errors.Join(err, d.tables.open.Delete(looseKey(d.agent, d.unended)))
	}
	if start := mission.unended(); start != 0 {
		err = errors.Join(err, d.tables.open.Put(looseKey(d.agent, start), nil))
	}
	return errors.Join(err,
		lists.Put(listKey(d.agent, mission.Status, first), []byte(mission.ID)),
		d.tables.missions.Put(missionKey(d.agent, mission.ID), mission.encode()))
}
