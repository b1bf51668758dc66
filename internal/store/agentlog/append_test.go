package agentlog_test

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// The writers use different classes, so only the one spelling of the guard keeps them apart.
func TestOneOfManyRacingAppendsWins(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		logs := []*store.Log{cluster.Log(), cluster.Log(), cluster.Log()}
		for range 10 {
			w := logtest.Claimed(t, logs[0], "race")
			var wins atomic.Int32
			var racers sync.WaitGroup
			for i := range 12 {
				command := []events.Command{w.Text("x"), events.End{Lease: w.Lease}}[i%2]
				racers.Go(func() {
					if _, err := logs[i%3].Agent(w.Log.Agent).From(w.State).Try(t.Context(), command); err == nil {
						wins.Add(1)
					} else if !errors.Is(err, stream.ErrConflict) {
						t.Error(err)
					}
				})
			}
			racers.Wait()
			if records := logtest.Stored(t, logs[0], w.Log.Agent); wins.Load() != 1 || len(records) != 3 {
				t.Fatalf("%d appends won, and the log has %d events", wins.Load(), len(records))
			}
		}
	})
}

// planned is the batch that starts an agent's first turn.
func planned(t *testing.T, input string) []*eventsv1.Event {
	plan := events.NewPlan(events.Inbox{}, nil, 1)
	if err := plan.Start(logtest.Start(input)); err != nil {
		t.Fatal(err)
	}
	return plan.Events
}

func TestBatchHoldsOneWritePerGuard(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, agent := cluster.Log(), logtest.NewAgent()
		twin := stream.Write{Subject: agent.Subject(events.ClassCommand), Guard: agent.Guard(), OperationID: "twin"}
		if _, err := log.Agent(agent).Append(t.Context(), 0, planned(t, "twice"), twin); err == nil || len(logtest.Stored(t, log, agent)) != 0 {
			t.Fatalf("a batch with two writes under one guard gave %v", err)
		}
	})
}

func TestBatchIsStoredWholeOrNotAtAll(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, first, second := cluster.Log(), logtest.NewAgent(), logtest.NewAgent()
		subject := layout.CountSubject(0, first.Org)
		appendCounted := func(agent events.Agent, countHead uint64) (uint64, error) {
			return log.Agent(agent).Append(t.Context(), 0, planned(t, "counted"), stream.Write{Subject: subject, Guard: subject, Head: countHead, OperationID: ids.New(ids.Long)})
		}
		position, err := appendCounted(first, 0)
		if err != nil || position != 2 {
			t.Fatalf("got position %d, %v", position, err)
		}
		if _, err := appendCounted(second, 0); !errors.Is(err, stream.ErrConflict) || len(logtest.Stored(t, log, second)) != 0 {
			t.Errorf("with a stale count: %v", err)
		}
		if _, err := appendCounted(first, 1); !errors.Is(err, stream.ErrConflict) {
			t.Errorf("with a stale head: %v", err)
		}
		if count, err := log.Partition(0).Last(t.Context(), subject); err != nil || count.Position != 1 {
			t.Errorf("the count is at %d, %v", count.Position, err)
		}
	})
}

// A write that is sent again finds another event after its head. That proves a conflict only if none is missing between.
func TestAWriteInDoubtIsNoConflictOnceWhatFollowedItsHeadIsErased(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log().Agent(logtest.NewAgent())
		plan, subject := events.NewPlan(events.Inbox{}, nil, 1), layout.CountSubject(0, log.Org)
		if err := errors.Join(plan.Start(logtest.Start("erased")), plan.SetQueue(events.SetQueue{})); err != nil {
			t.Fatal(err)
		}
		first, err := log.Append(t.Context(), 0, plan.Events)
		if err != nil {
			t.Fatal(err)
		}
		expect := func(resent bool, want error) {
			t.Helper()
			beside := stream.Write{Subject: subject, Guard: subject, OperationID: ids.New(ids.Long), Resent: resent}
			if _, err := log.Append(t.Context(), 0, planned(t, "again"), beside); !errors.Is(err, want) {
				t.Errorf("resent %t: got %v, want %v", resent, err, want)
			}
		}
		expect(true, stream.ErrConflict)
		if err := log.Stream.Delete(t.Context(), first); err != nil {
			t.Fatal(err)
		}
		expect(true, stream.ErrOutcomeUnknown)
		if len(cluster.Servers) == 1 { // A cluster may put any write in doubt.
			expect(false, stream.ErrConflict)
		}
	})
}

func TestTakeoverFencesTheHolder(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log := cluster.Log()
		old := logtest.Claimed(t, log, "fence")
		successor := *old
		successor.Fold = old.Log.From(old.State)
		successor.Must(events.Claim{Start: old.Lease.Start, Seq: old.Turn.Seq, RunnerID: "second"})
		for _, command := range []events.Command{old.Text("late"), events.End{Lease: old.Lease}} {
			if _, err := old.Commit(t.Context(), command); !errors.Is(err, events.ErrFenced) {
				t.Errorf("%T: got %v", command, err)
			}
		}
		if records := logtest.Stored(t, log, old.Log.Agent); len(records) != 3 {
			t.Errorf("the log is %v", records)
		}
	})
}

func TestCommitsOutlastTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 3)
	log := cluster.Log()
	w := logtest.Claimed(t, log, "election")
	var stopping sync.WaitGroup
	var want strings.Builder
	leader := cluster.Leader("HOUSTON_LOG_0")
	stopping.Go(func() { cluster.Stop(leader) })
	for range 50 {
		want.WriteString(w.Must(w.Text(ids.New(2))).Event.GetText())
	}
	stopping.Wait()
	want.WriteString(w.Must(w.Text("end")).Event.GetText())
	var got strings.Builder
	for _, record := range logtest.Stored(t, log, w.Log.Agent) {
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
			agents[i] = logtest.NewAgent()
			first := logtest.Start("first")
			current, err := log.Agent(agents[i]).From(events.State{}).Try(t.Context(), first)
			if err != nil {
				t.Fatal(err)
			}
			for _, head := range []uint64{current.Position, current.Position, current.Position, 0} {
				writers.Go(func() {
					command := logtest.Start("crowd")
					<-begin
					record, err := log.Agent(agents[i]).From(events.State{Head: head}).Try(t.Context(), command)
					if errors.Is(err, stream.ErrConflict) {
						return
					}
					wins[i].Add(1)
					if found, readErr := log.Agent(agents[i]).At(t.Context(), record.Position); found.Event.GetMissionId() != command.MissionID {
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
			if batched = batched || last.Header.Get("Nats-Batch-Id") != ""; err != nil || wins[i].Load() != 1 || len(logtest.Stored(t, log, agent)) != 2 {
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
