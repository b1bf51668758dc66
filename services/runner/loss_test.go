package runner

import (
	"context"
	"testing"

	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/runtimes"
)

// A takeover may come before any audit has found the message unreadable.
func TestATurnThatLacksOneOfItsEventsIsNotTakenOver(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	m := begin(t, log, "test")
	state, lease := log.Agent(m.agent).From(m.state.State), events.Lease{Start: m.command.Position, Attempt: 1}
	var stored []events.Record
	for _, command := range []events.Command{
		events.Claim{Start: lease.Start, Seq: state.Turn.Seq, RunnerID: "dead"},
		events.Progress{Lease: lease, Step: step("lost")},
		events.Progress{Lease: lease, Step: step("kept")},
	} {
		record, err := state.Commit(t.Context(), command)
		if err != nil {
			t.Fatal(err)
		}
		stored = append(stored, record)
	}
	if err := log.Partition(0).Delete(t.Context(), stored[1].Position); err != nil {
		t.Fatal(err)
	}
	launch(t, log.Conn, func(context.Context, runtimes.Turn) (runtimes.Outcome, error) { return runtimes.Outcome{}, nil })
	if ended := m.ending(); ended.GetError() != events.CauseLoss {
		t.Errorf("got %v", ended)
	}
}
