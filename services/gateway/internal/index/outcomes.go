package index

import (
	"bytes"
	"encoding/binary"
	"iter"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// A turn counts once, with its waits, in the hour in which it ends. All that it adds is in its mission's row, and is
// taken off again with that row. So an index that never saw an erased mission comes to the same sums.

const millisPerHour = uint64(time.Hour / time.Millisecond)

// Outcomes is how some turns ended, and how long they had waited.
type Outcomes struct {
	Completed, Failed, Canceled int64
	// Queued are the turns that waited in the queue, and Answered those that ended a wait for a person.
	Queued, Answered Waits
}

// Waits are a number of them, and their sum in milliseconds, since a duration holds only 292 years.
type Waits struct{ Count, Millis int64 }

// Turns counts them all.
func (o Outcomes) Turns() int64 { return o.Completed + o.Failed + o.Canceled }

func (o *Outcomes) fields() [7]*int64 {
	return [...]*int64{&o.Completed, &o.Failed, &o.Canceled, &o.Queued.Count, &o.Queued.Millis, &o.Answered.Count, &o.Answered.Millis}
}

// Add adds those of other turns.
func (o *Outcomes) Add(more Outcomes) {
	added := more.fields()
	for i, field := range o.fields() {
		*field += *added[i]
	}
}

func (o Outcomes) encode() (r row) {
	for _, field := range o.fields() {
		r = r.putNumber(uint64(*field))
	}
	return r
}

func decodeOutcomes(r row) (o Outcomes) {
	for _, field := range o.fields() {
		*field = int64(r.number())
	}
	return o
}

// timed gives the mission's next leg its waits, from its command or, if it never ran, from its ending.
func (m Mission) timed(leg Turn, event *eventsv1.Event) Turn {
	now := timeOf(event)
	readyAt := now
	position, all := events.Leaving(event)
	for _, entry := range m.Entries {
		if entry.readyAt != 0 && (all || entry.Position == position) {
			readyAt = min(readyAt, entry.readyAt)
		}
	}
	leg.queued = now - readyAt
	// An unreadable event has no time, and clocks differ.
	switch last := m.Last(); {
	case last.Suspended():
		leg.queued, leg.unanswered = leg.queued+last.queued, last.unanswered
	case last.asking == asksSurely && last.endedAt != 0 && readyAt > last.endedAt:
		leg.unanswered = readyAt - last.endedAt
	}
	return leg
}

// tally counts a leg that has ended its turn, or with a sign of -1 takes that back.
func (d *draft) tally(mission Mission, leg Turn, sign int64) {
	if leg.End == 0 || leg.Suspended() || mission.Source != "" {
		return
	}
	waitsOf := func(millis uint64) Waits {
		return Waits{Count: sign * int64(min(millis, 1)), Millis: sign * int64(millis)}
	}
	change := Outcomes{Queued: waitsOf(leg.queued), Answered: waitsOf(leg.unanswered)}
	switch leg.outcome {
	case api.Completed:
		change.Completed = sign
	case api.Canceled:
		change.Canceled = sign
	default:
		change.Failed = sign
	}
	if d.tallies == nil {
		d.tallies = map[uint64]Outcomes{}
	}
	hour := leg.endedAt / millisPerHour
	change.Add(d.tallies[hour])
	d.tallies[hour] = change
}

func outcomesKey(org string, hour uint64, agentID string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte(org), uint32(hour)), agentID...)
}

func (d *draft) storeTallies() {
	for hour, change := range d.tallies {
		key := outcomesKey(d.agent.Org, hour, d.agent.ID)
		if change.Add(decodeOutcomes(d.tables.outcomes.Get(key))); change.Turns() == 0 {
			d.delete(d.tables.outcomes, key)
		} else {
			d.put(d.tables.outcomes, key, change.encode())
		}
	}
}

// HourOutcomes are one agent's in the hour from a time.
type HourOutcomes struct {
	At      time.Time
	AgentID string
	Outcomes
}

// Outcomes gives those of the organization's wanted agents, from one full hour up to another.
func (s Snapshot) Outcomes(from, to time.Time, wanted func(agentID string) bool) iter.Seq[HourOutcomes] {
	keyAt := func(at time.Time) []byte {
		return outcomesKey(s.agent.Org, uint64(max(at.UnixMilli(), 0))/millisPerHour, "")
	}
	return func(yield func(HourOutcomes) bool) {
		cursor, limit := s.tables.outcomes.Cursor(), keyAt(to)
		for key, value := cursor.Seek(keyAt(from)); key != nil && bytes.Compare(key, limit) < 0; key, value = cursor.Next() {
			hour, agentID := uint64(binary.BigEndian.Uint32(key[len(s.agent.Org):])), string(key[len(limit):])
			if wanted(agentID) && !yield(HourOutcomes{time.UnixMilli(int64(hour * millisPerHour)), agentID, decodeOutcomes(value)}) {
				return
			}
		}
	}
}
