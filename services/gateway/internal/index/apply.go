package index

import (
	"cmp"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/internal/store/books"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// apply stores a batch and its stamp in one transaction.
func (x *Index) apply(partition int, messages []stream.Message, decode func(stream.Message) events.Record) error {
	alarming := false
	err := x.file.Load().update(func(tx *bbolt.Tx) error {
		b := &batch{tables: openTables(tx.Bucket(partitionKey(partition))), drafts: map[events.Agent]*draft{}}
		b.tables.root.shelf.gather()
		for _, message := range messages {
			agent, lane, _, _ := events.ParseLaneSubject(message.Subject)
			if ids.Valid(agent.Org, ids.Short) && ids.Valid(agent.ID, ids.Short) && lane <= maxLane {
				b.draft(agent).apply(lane, decode(message), len(message.Data))
			} else if org, posted := books.OrgOf(partition, message.Subject); posted {
				b.draft(org).applyPosting(message)
			}
		}
		for _, d := range b.drafts {
			if err := d.store(); err != nil {
				return err
			}
			alarming = alarming || d.alarming
		}
		stamp := messages[len(messages)-1].Stamp()
		err := b.tables.root.Put(stampKey, row{}.putNumber(stamp.Position).putText(stamp.OperationID))
		b.tables.root.shelf.settle()
		return err
	})
	if alarming {
		x.alarm()
	}
	return err
}

// maxLane is far above any agent's concurrency, and keeps a stray message from making a huge row.
const maxLane = 1 << 16

func (d *draft) apply(lane uint32, record events.Record, size int) {
	event := record.Event
	if lane == 0 {
		d.row.State = events.Apply(d.row.State, record)
	} else {
		d.row.lane(lane).end = record.Position
	}
	if backlog := event.GetBacklog(); backlog != nil {
		d.row.paused, d.row.stated = backlog.GetPaused(), int(backlog.GetWaiting())
	}
	if event.GetQueueSet() != nil {
		d.row.fencedAt = record.Position
	}
	if isLoose(event) {
		d.applyLoose(record)
		return
	} else if !ids.Valid(event.GetMissionId(), ids.Long) || event.GetStarted().GetLane() > maxLane {
		return
	}
	mission := d.mission(event.GetMissionId())
	wasSuspended, wasActive := mission.Suspended(), mission.status().Active()
	switch event.GetBody().(type) {
	case *eventsv1.Event_Queued:
		d.applyQueued(mission, record, uint64(size)+event.GetSpilled().GetSize())
	case *eventsv1.Event_Started:
		d.applyStarted(mission, record)
	case *eventsv1.Event_Steered:
		d.takeEntries(mission, event)
	case *eventsv1.Event_Ended:
		d.applyEnded(mission, record)
	case *eventsv1.Event_Signaled, *eventsv1.Event_Reported, *eventsv1.Event_Handled, *eventsv1.Event_PushSet:
		d.applyNote(mission, record)
	}
	mission.followPushes(record)
	d.review(mission, wasSuspended)
	d.announce(mission, record, wasActive)
}

// accept notes what a request's event says of its mission, and returns the hash of its key.
func (d *draft) accept(mission *Mission, record events.Record, request *eventsv1.Idempotency) (keyHash string) {
	if mission.First == 0 {
		mission.First = record.Position
		carried := view.Carried(record.Event)
		if d.describe(mission, carried); carried.GetRehearsal() != nil {
			d.tieToSource(mission, carried.GetRehearsal())
		} else if begins(record.Event) {
			d.count(mission, carried, record.Event)
		}
	}
	mission.learn(record.Event)
	if request != nil {
		value := row{}.putText(mission.ID).putNumber(record.Position).putText(string(request.GetRequestHash()))
		d.put(d.tables.requests, requestKey(d.agent, string(request.GetKeyHash())), value)
	}
	return string(request.GetKeyHash())
}

func (m *Mission) learn(event *eventsv1.Event) {
	if carried := view.Carried(event); m.Conversation == "" {
		m.Conversation, m.Named = carried.GetConversationId(), events.NamedScope(carried.GetScope())
	}
}

func (d *draft) applyQueued(mission *Mission, record events.Record, size uint64) {
	entry, queued := events.EntryOf(record), record.Event.GetQueued()
	entry.Size = size
	keyHash := d.accept(mission, record, queued.GetIdempotency())
	// One that is unreadable waits with the mission's others, and so never ends beside a running turn.
	entry.Scope = cmp.Or(entry.Scope, mission.ActiveScope(), mission.ID)
	if parent := queued.GetMission().GetParent(); parent != nil {
		d.adopt(mission, parent)
	}
	if queued.GetTick() != nil {
		d.beginRun(mission, queued)
	}
	if woken := queued.GetWoken(); woken != nil {
		mission.wokenFor = woken.GetAnswers()[mission.Wait.CallID]
	}
	added := Entry{
		Position: entry.Position, Scope: entry.Scope, KeyHash: keyHash, Wakes: queued.GetWoken() != nil, StartAt: view.Time(queued.GetStartAt()).Time,
		front: entry.Front, interrupts: entry.Interrupts, steers: entry.Steers,
	}
	added.held, added.readyAt = mission.holds(added, false), max(timeOf(record.Event), millisOf(added.StartAt))
	mission.Entries = append(mission.Entries, added)
	d.enqueue(entry, added.held)
}

func (d *draft) applyStarted(mission *Mission, record events.Record) {
	event, started := record.Event, record.Event.GetStarted()
	turn := Turn{
		Number: event.GetTurn(), Lane: started.GetLane(), Start: record.Position, FirstSeq: event.GetSeq(), Scope: started.GetMission().GetScopeKey(),
		KeyHash: d.accept(mission, record, started.GetIdempotency()), previous: started.GetPrevious().GetEnd(),
	}
	if turn.Lane != 0 { // The scope of an unreadable command is not known.
		turn.Scope = cmp.Or(turn.Scope, mission.ActiveScope(), mission.ID)
	}
	d.endWait(mission)
	mission.Turns, d.row.lane(turn.Lane).start = append(mission.Turns, mission.timed(turn, event)), turn.Start
	d.takeEntries(mission, event)
	if turn.Lane != 0 && started.GetWorkspace() != nil {
		d.setScope(turn.Scope, started.GetWorkspace(), record.Position)
		d.changeScope(turn.Scope, func(scope *Scope) { scope.Untidy = scope.Untidy && started.GetEntry() == 0 })
	}
}

func (d *draft) applyEnded(mission *Mission, record events.Record) {
	event, ended := record.Event, record.Event.GetEnded()
	at := mission.legEndedBy(event)
	if at < 0 {
		if mission.First == 0 || mission.Runs() || event.GetTurn() < mission.NextTurn() {
			return // Its command was freed or lost.
		}
		at = len(mission.Turns)
		unrun := Turn{Number: event.GetTurn(), Start: record.Position, FirstSeq: event.GetSeq(), Scope: cmp.Or(mission.ActiveScope(), mission.Last().Scope)}
		mission.Turns = append(mission.Turns, mission.timed(unrun, event))
	}
	turn := &mission.Turns[at]
	turn.End, turn.LastSeq, turn.outcome, turn.waiting, turn.endedAt = record.Position, event.GetSeq(), view.Status(event), waitingOf(event), timeOf(event)
	turn.asking = askingOf(*turn, event)
	mission.learn(event)
	d.tally(*mission, *turn, 1)
	if turn.Lane == 0 && turn.Ran() && ended.GetMission().GetTitle() != "" {
		d.describe(mission, ended.GetMission()) // In format 1, the outline of a large command has no title.
	}
	if !turn.Ran() && record.Unreadable && ended.GetEntry() == 0 {
		event = &eventsv1.Event{Turn: turn.Number, Body: &eventsv1.Event_Ended{Ended: &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED}}}
	}
	if d.takeEntries(mission, event); at == len(mission.Turns)-1 {
		mission.settleSignal(turn.Ran() && !ended.GetUnheeded())
		d.endWait(mission)
		mission.beginWait(record)
		d.answerParent(mission, record)
	}
	if !turn.Ran() {
		// An index that lags may see a suspension whose command was freed, just before the erasure.
		if at > 0 && mission.Current().Ran() {
			d.continueThread(*mission, at-1, at)
		}
		return
	}
	if turn.Files = ended.GetMission().GetFiles() != nil || event.GetSpilled() != nil; turn.Files {
		d.put(d.tables.versions, versionKey(d.agent, turn.Scope, turn.Start), row{}.putNumber(turn.End))
	}
	// An ending that comes after a later turn of its scope was given in place of one that was lost.
	if turn.Lane != 0 && ended.GetWorkspace() != nil && d.tables.scope(d.agent, turn.Scope).Holder <= turn.Start {
		d.setScope(turn.Scope, ended.GetWorkspace(), record.Position)
	}
	// Other missions' events lie before such an ending, and are no part of its conversation.
	if ended.GetMission().GetConversationId() != "" && d.row.lane(turn.Lane).start == turn.Start && !turn.Suspended() {
		d.continueThread(*mission, at, at)
	}
}

// legEndedBy is the index of a leg, or -1. Several of a turn are open only if a suspension was lost.
func (m Mission) legEndedBy(ending *eventsv1.Event) int {
	at := -1
	for i, leg := range m.Turns {
		if leg.End == 0 && leg.Number == ending.GetTurn() && (at < 0 || leg.Start == ending.GetEnded().GetStart()) {
			at = i
		}
	}
	return at
}

// continueThread adds a turn to its conversation, given its last leg that ran and the one with its ending.
func (d *draft) continueThread(m Mission, ran, ended int) {
	d.put(d.tables.conversations, turnKey(d.agent, m.Conversation, m.Turns[ran].Start), row{}.putNumber(m.Turns[ended].End).putNumber(m.whole(ended).previous))
}

// takeEntries gives an event's turn the entries that it takes out of the queue.
func (d *draft) takeEntries(mission *Mission, event *eventsv1.Event) {
	position, all := events.Leaving(event)
	for i := range mission.Entries {
		if entry := &mission.Entries[i]; entry.Turn == 0 && (all || entry.Position == position || (entry.Wakes && event.GetEnded() != nil)) {
			entry.Turn, entry.readyAt = event.GetTurn(), 0
			d.dequeue(*entry)
		}
	}
}
