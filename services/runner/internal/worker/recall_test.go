package worker

import (
	"testing"

	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

// inMemory gives a test's turn what a stand-in needs beside.
type inMemory struct{ *runtimetest.Turn }

func (inMemory) Leg() uint64           { return 1 }
func (inMemory) Holds() bool           { return true }
func (inMemory) Afterwards(func(bool)) {}

func (m inMemory) RecordAll(steps []*eventsv1.Event) (err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		err = m.Record(steps[i])
	}
	return err
}

func TestARetryStartsNoChildTwice(t *testing.T) {
	delegates := []*eventsv1.Delegate{{Agent: "a1", Name: "near"}}
	turn := runtimetest.New(&eventsv1.Started{Delegates: delegates})
	for _, want := range []int{1, 0} {
		s := &standIn{Runtime: &Runtime{MaxJournal: 1 << 20}, turn: inMemory{turn}, info: turn.Info()}
		if err := s.recall(t.Context()); err != nil {
			t.Fatal(err)
		}
		children, err := s.delegate(t.Context(), []*call{{id: "call", wait: &waitArgs{Agent: "near", Input: "help"}}})
		if unknown := s.journal.calls["call"].end.GetFailure().GetType() == failureUnknown; err != nil || len(children) != want || unknown != (want == 0) {
			t.Fatalf("turn %d: got %v and %v, with the journal %v", turn.Info().Turn, children, err, s.journal.records)
		}
		turn = turn.FollowUp(&eventsv1.Ended{Status: eventsv1.Status_STATUS_FAILED}, &eventsv1.Started{Retries: true, Delegates: delegates})
	}
}
