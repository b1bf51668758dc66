package index

import (
	"cmp"
	"slices"

	"github.com/houston/houston/internal/domain/view"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

func (m Mission) encode() row {
	r := row{}.putText(string(m.Status)).putNumber(m.First).putText(m.Conversation).putText(m.Named).putText(m.account).
		putText(string(m.Ties.encode())).putNumber(uint64(len(m.Entries)))
	for _, entry := range m.Entries {
		r = r.putNumber(entry.Position).putNumber(uint64(entry.Turn)).putText(m.shorten(entry.Scope)).putText(entry.KeyHash).putFlag(entry.front).
			putFlag(entry.Wakes).putTime(entry.StartAt).putFlag(entry.held).putFlag(entry.released).putNumber(entry.interrupts).putNumber(entry.steers).
			putNumber(entry.readyAt)
	}
	for _, turn := range m.Turns {
		r = r.putNumber(uint64(turn.Number)).putNumber(uint64(turn.Lane)).putNumber(turn.Start).putNumber(turn.End).
			putNumber(uint64(turn.FirstSeq)).putNumber(uint64(turn.LastSeq)).putText(m.shorten(turn.Scope)).putFlag(turn.Files).putText(turn.KeyHash).
			putText(string(turn.outcome)).putNumber(turn.endedAt).putNumber(turn.previous).putNumber(uint64(turn.waiting)).putNumber(uint64(turn.asking)).
			putNumber(turn.queued).putNumber(turn.unanswered)
	}
	return r
}

// ownScope stands in a row for the key that most of a mission's turns have.
const ownScope = "="

func (m Mission) shorten(scope string) string {
	if scope != "" && scope == cmp.Or(m.Named, m.Conversation) {
		return ownScope
	}
	return scope
}

func decodeMission(id string, r row) Mission {
	m := Mission{ID: id, Status: api.Status(r.text()), First: r.number(), Conversation: r.text(), Named: r.text(), account: r.text(), Ties: decodeTies(row(r.text()))}
	scope := func() string {
		if stored := r.text(); stored != ownScope {
			return stored
		}
		return cmp.Or(m.Named, m.Conversation)
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		m.Entries = append(m.Entries, Entry{
			Position: r.number(), Turn: uint32(r.number()), Scope: scope(), KeyHash: r.text(), front: r.flag(),
			Wakes: r.flag(), StartAt: r.time(), held: r.flag(), released: r.flag(), interrupts: r.number(), steers: r.number(), readyAt: r.number(),
		})
	}
	m.Turns = slices.Grow(m.Turns, len(r)/40) // A turn takes about so many bytes.
	for len(r) > 0 {
		m.Turns = append(m.Turns, Turn{
			Number: uint32(r.number()), Lane: uint32(r.number()), Start: r.number(), End: r.number(),
			FirstSeq: uint32(r.number()), LastSeq: uint32(r.number()), Scope: scope(), Files: r.flag(), KeyHash: r.text(),
			outcome: api.Status(r.text()), endedAt: r.number(), previous: r.number(), waiting: waiting(r.number()), asking: asking(r.number()),
			queued: r.number(), unanswered: r.number(),
		})
	}
	return m
}

// encode gives nothing for a mission that has no ties, as most have none.
func (t Ties) encode() row {
	r := row{}.putText(t.Parent.AgentID).putText(t.Parent.MissionID).putNumber(t.result).putFlag(t.orphaned).putText(t.follows).putText(t.follower).
		putTime(t.answerBy).putText(t.signal).putNumber(t.interrupt).putText(t.Wait.CallID).putTime(view.Time(t.Wait.Until).Time).putFlag(t.Wait.Launched).
		putFlag(t.Wait.IgnoresSteers).putNumber(t.wokenFor).putText(t.schedule).putText(t.Source).putFlag(t.sourceless)
	r = r.putNumber(uint64(len(t.Wait.Children)))
	for _, child := range t.Wait.Children {
		r = r.putText(child.CallID).putText(child.AgentID).putText(child.MissionID).putFlag(child.Exists).putNumber(child.Answer)
	}
	r = r.putNumber(uint64(len(t.Notes)))
	for _, note := range t.Notes {
		r = r.putNumber(note.Position).putText(note.KeyHash).putText(note.unread)
	}
	r = r.putNumber(uint64(len(t.Pushes)))
	for _, push := range t.Pushes {
		r = r.putNumber(push.Since).putNumber(push.Position).putText(push.key)
	}
	r = r.putNumber(uint64(len(t.PushChores)))
	for _, chore := range t.PushChores {
		r = r.putNumber(chore.Position).putNumber(chore.Config)
	}
	for _, ending := range t.Abandoning {
		r = r.putNumber(ending)
	}
	if !slices.ContainsFunc(r, func(b byte) bool { return b != 0 }) {
		return nil
	}
	return r
}

func decodeTies(r row) (t Ties) {
	if len(r) == 0 {
		return t
	}
	t = Ties{
		Parent: Relative{AgentID: r.text(), MissionID: r.text()}, result: r.number(), orphaned: r.flag(), follows: r.text(), follower: r.text(),
		answerBy: r.time(), signal: r.text(), interrupt: r.number(),
		Wait:     events.Suspension{CallID: r.text(), Until: r.stamp(), Launched: r.flag(), IgnoresSteers: r.flag()},
		wokenFor: r.number(), schedule: r.text(), Source: r.text(), sourceless: r.flag(),
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		t.Wait.Children = append(t.Wait.Children, events.Awaited{CallID: r.text(), AgentID: r.text(), MissionID: r.text(), Exists: r.flag(), Answer: r.number()})
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		t.Notes = append(t.Notes, Note{Position: r.number(), KeyHash: r.text(), unread: r.text()})
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		t.Pushes = append(t.Pushes, Push{Since: r.number(), Position: r.number(), key: r.text()})
	}
	for count := r.number(); count > 0 && len(r) > 0; count-- {
		t.PushChores = append(t.PushChores, PushChore{Position: r.number(), Config: r.number()})
	}
	for len(r) > 0 {
		t.Abandoning = append(t.Abandoning, r.number())
	}
	return t
}
