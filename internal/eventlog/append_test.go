package eventlog_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func newAgent() events.Agent { return events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)} }

func start(input string) events.Start {
	return events.Start{MissionID: ids.New(ids.Long), Turn: 1, Started: &eventsv1.Started{Input: input}}
}

// writer is one process's hold on a turn.
type writer struct {
	t     *testing.T
	log   *eventlog.Log
	agent events.Agent
	state events.State
	lease events.Lease
}

func claimed(t *testing.T, log *eventlog.Log, input string) *writer {
	w := &writer{t: t, log: log, agent: newAgent()}
	command := w.commit(start(input))
	w.commit(events.Claim{Start: command.Position, Seq: 1, RunnerID: "first"})
	w.lease = events.Lease{Start: command.Position, Attempt: 1}
	return w
}

func (w *writer) commit(command events.Command) events.Record {
	w.t.Helper()
	record, err := w.log.Commit(w.t.Context(), w.agent, &w.state, command)
	if err != nil {
		w.t.Fatal(err)
	}
	return record
}

func (w *writer) text(text string) events.Progress {
	return events.Progress{Lease: w.lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: text}}}
}

// stored is the agent's whole log, as the leader has it.
func stored(t *testing.T, log *eventlog.Log, agent events.Agent) (records []events.Record) {
	t.Helper()
	for state, before := (events.State{}), -1; before < len(records); {
		before = len(records)
		if err := log.CatchUp(t.Context(), agent, &state, func(r events.Record) { records = append(records, r) }); err != nil {
			t.Fatal(err)
		}
	}
	return records
}

// The writers use different classes, so only the one spelling of the guard keeps them apart.
func TestOneOfManyRacingAppendsWins(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		logs := []*eventlog.Log{cluster.Log(), cluster.Log(), cluster.Log()}
		for range 10 {
			w := claimed(t, logs[0], "race")
			var wins atomic.Int32
			var racers sync.WaitGroup
			for i := range 12 {
				event, _ := events.Decide(w.state, []events.Command{w.text("x"), events.End{Lease: w.lease}}[i%2])
				racers.Go(func() {
					if _, err := logs[i%3].Append(t.Context(), w.agent, w.state.Head, event); err == nil {
						wins.Add(1)
					} else if !errors.Is(err, eventlog.ErrConflict) {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			if records := stored(t, logs[0], w.agent); wins.Load() != 1 || len(records) != 3 {
				t.Fatalf("%d appends won, and the log has %d events", wins.Load(), len(records))
			}
		}
	})
}

func TestBatchHoldsOneWritePerAgent(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, agent := cluster.Log(), newAgent()
		event, _ := events.Decide(events.State{}, start("twice"))
		twin := eventlog.Write{Subject: agent.Subject(events.ClassCommand), Guard: agent.Guard(), OperationID: "twin"}
		if _, err := log.Append(t.Context(), agent, 0, event, twin); err == nil || len(stored(t, log, agent)) != 0 {
			t.Fatalf("a batch with two writes under one guard gave %v", err)
		}
	})
}

func TestBatchIsStoredWholeOrNotAtAll(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, first, second := cluster.Log(), newAgent(), newAgent()
		subject := eventlog.CountSubject(0, first.Org)
		appendCounted := func(agent events.Agent, countHead uint64) (events.Record, error) {
			event, _ := events.Decide(events.State{}, start("counted"))
			return log.Append(t.Context(), agent, 0, event, eventlog.Write{Subject: subject, Guard: subject, Head: countHead, OperationID: ids.New(ids.Long)})
		}
		record, err := appendCounted(first, 0)
		if err != nil || record.Position != 2 {
			t.Fatalf("got position %d, %v", record.Position, err)
		}
		if _, err := appendCounted(second, 0); !errors.Is(err, eventlog.ErrConflict) || len(stored(t, log, second)) != 0 {
			t.Errorf("with a stale count: %v", err)
		}
		if _, err := appendCounted(first, 1); !errors.Is(err, eventlog.ErrConflict) {
			t.Errorf("with a stale head: %v", err)
		}
		if count, err := log.Partition(0).Last(t.Context(), subject); err != nil || count.Position != 1 {
			t.Errorf("the count is at %d, %v", count.Position, err)
		}
	})
}

func TestTakeoverFencesTheHolder(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		old := claimed(t, cluster.Log(), "fence")
		successor := *old
		successor.commit(events.Claim{Start: old.lease.Start, Seq: old.state.Turn.Seq, RunnerID: "second"})
		for _, command := range []events.Command{old.text("late"), events.End{Lease: old.lease}} {
			if _, err := old.log.Commit(t.Context(), old.agent, &old.state, command); !errors.Is(err, events.ErrFenced) {
				t.Errorf("%T: got %v", command, err)
			}
		}
		if records := stored(t, old.log, old.agent); len(records) != 3 {
			t.Errorf("the log is %v", records)
		}
	})
}

func TestCommitsOutlastTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 3)
	w := claimed(t, cluster.Log(), "election")
	var stopping sync.WaitGroup
	var want strings.Builder
	leader := cluster.Leader("HOUSTON_LOG_0")
	stopping.Go(func() { cluster.Stop(leader) })
	for range 50 {
		want.WriteString(w.commit(w.text(ids.New(2))).Event.GetText())
	}
	stopping.Wait()
	want.WriteString(w.commit(w.text("end")).Event.GetText())
	var got strings.Builder
	for _, record := range stored(t, w.log, w.agent) {
		got.WriteString(record.Event.GetText())
	}
	if got.String() != want.String() {
		t.Fatalf("stored %s\nwrote  %s", &got, &want)
	}
}

// Enough writers to be grouped, of which some share a guard and some have a stale one.
func TestGroupedWritesKeepTheirOwnGuards(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		agents, wins := make([]events.Agent, 60), make([]atomic.Int32, 60)
		begin := make(chan struct{})
		var writers sync.WaitGroup
		for i := range agents {
			agents[i] = newAgent()
			first, _ := events.Decide(events.State{}, start("first"))
			current, err := log.Append(t.Context(), agents[i], 0, first)
			if err != nil {
				t.Fatal(err)
			}
			for _, head := range []uint64{current.Position, current.Position, current.Position, 0} {
				writers.Go(func() {
					event, _ := events.Decide(events.State{}, start("crowd"))
					<-begin
					record, err := log.Append(t.Context(), agents[i], head, event)
					if errors.Is(err, eventlog.ErrConflict) {
						return
					}
					wins[i].Add(1)
					if found, readErr := log.At(t.Context(), agents[i], record.Position); found.Event.GetMissionId() != event.GetMissionId() {
						t.Errorf("told position %d (%v), which has %v (%v)", record.Position, err, found.Event, readErr)
					}
				})
			}
		}
		close(begin)
		writers.Wait()
		batched := false
		for i, agent := range agents {
			last, err := log.Partition(0).Last(t.Context(), agent.Guard())
			if batched = batched || last.Header.Get("Nats-Batch-Id") != ""; err != nil || wins[i].Load() != 1 || len(stored(t, log, agent)) != 2 {
				t.Fatalf("%d of an agent's writes won (%v)", wins[i].Load(), err)
			}
		}
		if !batched && len(cluster.Servers) == 1 {
			t.Error("no write was grouped")
		}
		// A cluster's writes are grouped only by force, and the linker ignores an -X that names nothing.
		if !batched && os.Getenv("HOUSTON_TEST_GROUPED") != "" {
			t.Error("group commit is not forced: check the -X in mk/bench.mk")
		}
	})
}
