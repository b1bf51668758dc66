// Package logtest writes turns straight to a real log, and spoils the connection to it.
package logtest

import (
	"cmp"
	"slices"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// NewAgent has an organization of its own.
func NewAgent() events.Agent { return events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)} }

// Start begins a new mission.
func Start(input string) events.Start {
	return events.Start{MissionID: ids.New(ids.Long), Turn: 1, Started: &eventsv1.Started{Input: input}}
}

// Writer is one process's hold on a turn.
type Writer struct {
	*agentlog.Fold
	// Log is the turn's lane.
	Log     agentlog.Log
	Command events.Record
	Lease   events.Lease

	t testing.TB
}

// Claimed starts and claims a turn on a new agent.
func Claimed(t testing.TB, log *store.Log, input string) *Writer {
	return InboxOf(t, log, NewAgent()).Begin(Start(input)).Claim()
}

// Claim takes the turn, which nobody has claimed yet.
func (w *Writer) Claim() *Writer {
	w.t.Helper()
	w.Must(events.Claim{Start: w.Lease.Start, Seq: w.Turn.Seq, RunnerID: "first"})
	w.Lease.Attempt = 1
	return w
}

// Must commits a command, or fails the test.
func (w *Writer) Must(command events.Command) events.Record {
	w.t.Helper()
	record, err := w.Commit(w.t.Context(), command)
	check(w.t, err)
	return record
}

// Text is the command that stores a piece of the turn's answer.
func (w *Writer) Text(text string) events.Progress {
	return events.Progress{Lease: w.Lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: text}}}
}

// Stored is an agent's whole log, of all lanes and in order, as the leader has it. Events that share a message share its position.
func Stored(t testing.TB, log *store.Log, agent events.Agent) (records []events.Record) {
	t.Helper()
	lanes, err := log.Agent(agent).Lanes(t.Context())
	check(t, err)
	for _, number := range append(lanes, 0) {
		lane := log.Agent(agent).In(number)
		head, err := lane.Head(t.Context())
		check(t, err)
		for record, err := range lane.Read(t.Context(), 0, head.Position) {
			check(t, err)
			for _, record.Event = range events.Parts(record.Event) {
				records = append(records, record)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b events.Record) int { return cmp.Compare(a.Position, b.Position) })
	return records
}
