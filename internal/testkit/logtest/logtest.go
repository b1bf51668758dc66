// Package logtest writes turns straight to a real log, and spoils the connection to it.
package logtest

import (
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
	Log   agentlog.Log
	Lease events.Lease

	t *testing.T
}

// Claimed starts and claims a turn on a new agent.
func Claimed(t *testing.T, log *store.Log, input string) *Writer {
	w := &Writer{t: t, Log: log.Agent(NewAgent())}
	w.Fold = w.Log.From(events.State{})
	command := w.Must(Start(input))
	w.Must(events.Claim{Start: command.Position, Seq: 1, RunnerID: "first"})
	w.Lease = events.Lease{Start: command.Position, Attempt: 1}
	return w
}

// Must commits a command, or fails the test.
func (w *Writer) Must(command events.Command) events.Record {
	w.t.Helper()
	record, err := w.Commit(w.t.Context(), command)
	if err != nil {
		w.t.Fatal(err)
	}
	return record
}

// Text is the command that stores a piece of the turn's answer.
func (w *Writer) Text(text string) events.Progress {
	return events.Progress{Lease: w.Lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: text}}}
}

// Stored is an agent's whole log, as the leader has it.
func Stored(t *testing.T, log *store.Log, agent events.Agent) (records []events.Record) {
	t.Helper()
	for fold, before := log.Agent(agent).From(events.State{}), -1; before < len(records); {
		before = len(records)
		if err := fold.CatchUp(t.Context(), func(r events.Record) { records = append(records, r) }); err != nil {
			t.Fatal(err)
		}
	}
	return records
}
