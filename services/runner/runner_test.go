package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/jobs"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/internal/text/jsonline"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/turn"
)

const testLease = 400 * time.Millisecond

type work func(context.Context, runtimes.Turn) (runtimes.Outcome, error)

func (w work) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	return w(ctx, turn)
}

// launch runs a runner that offers work as the program "test", and returns how to drain it.
func launch(t testing.TB, conn *nats.Conn, runtime work) (drain func()) {
	return launchWith(t, Options{NATS: conn, Runtimes: map[string]runtimes.Runtime{"test": runtime}, lease: testLease})
}

func launchWith(t testing.TB, options Options) (drain func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	ready := make(chan struct{})
	running.Go(func() {
		options.DrainTimeout, options.maxHistory, options.Ready = testLease, 1<<20, func() { close(ready) }
		if err := Run(ctx, options); err != nil {
			t.Error(err)
		}
	})
	drain = func() { cancel(); running.Wait() }
	t.Cleanup(drain)
	<-ready
	return drain
}

// mission is a turn as a gateway sees it.
type mission struct {
	t       testing.TB
	log     *store.Log
	agent   events.Agent
	inbox   *logtest.Inbox
	command events.Record
	state   *agentlog.Fold
	records []events.Record
}

func begin(t testing.TB, log *store.Log, program string) *mission {
	t.Helper()
	return beginIn(t, log, ids.New(ids.Short), program)
}

func beginIn(t testing.TB, log *store.Log, org, program string) *mission {
	t.Helper()
	m := newMission(t, log, org)
	return m.follow(m.inbox.Begin(firstTurn(program)))
}

func newMission(t testing.TB, log *store.Log, org string) *mission {
	agent := events.Agent{Org: org, ID: ids.New(ids.Short)}
	return &mission{t: t, log: log, agent: agent, inbox: logtest.InboxOf(t, log, agent)}
}

func firstTurn(program string) events.Start {
	start := logtest.Start("go")
	start.Started.Settings = &eventsv1.Settings{Program: program}
	return start
}

func (m *mission) follow(turn *logtest.Writer) *mission {
	m.command, m.state = turn.Command, turn.Fold
	return m
}

// followUp begins the next turn, once ending has returned.
func (m *mission) followUp() {
	m.t.Helper()
	last := m.records[len(m.records)-1]
	started := &eventsv1.Started{Settings: m.command.Event.GetStarted().GetSettings(), Previous: &eventsv1.Span{Start: m.command.Position, End: last.Position}}
	start := events.Start{MissionID: last.Event.GetMissionId(), Turn: last.Event.GetTurn() + 1, AfterSeq: last.Event.GetSeq(), Started: started}
	m.follow(m.inbox.Begin(start))
}

func (m *mission) ending() *eventsv1.Ended {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), time.Minute)
	defer cancel()
	waiting, ended := context.WithCancel(ctx)
	endings := jobs.Worker{Queue: "test-" + m.agent.ID, Lease: time.Minute}
	endings.Consume(waiting, m.log.Partition(0), m.agent.LaneSubject(m.state.Lane, events.ClassEnded), func() int { return 1 }, func(job jobs.Job) {
		if job.Position > m.command.Position {
			ended()
		}
	})
	ended()
	if err := m.state.CatchUp(ctx, m.see); err != nil || m.state.Busy() {
		m.t.Fatalf("the turn did not end: %v; it has %v", err, m.records)
	}
	return m.records[len(m.records)-1].Event.GetEnded()
}

func (m *mission) see(record events.Record) {
	for _, record.Event = range events.Parts(record.Event) {
		m.records = append(m.records, record)
	}
}

func (m *mission) types() string { return strings.ReplaceAll(m.messages(), "+", " ") }

// messages joins with a plus the types of the events that share one.
func (m *mission) messages() string {
	var messages strings.Builder
	for i, record := range m.records {
		if i > 0 && record.Position == m.records[i-1].Position {
			messages.WriteString("+")
		} else if i > 0 {
			messages.WriteString(" ")
		}
		messages.WriteString(events.KindOf(record.Event).Name)
	}
	return messages.String()
}

func step(id string) *eventsv1.Event {
	return &eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: id}}}
}

func TestTurnOfALostRunnerIsTakenOver(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, conn, stored, stopped := cluster.Log(), cluster.Connect(), make(chan error), make(chan error, 1)
		launch(t, conn, func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			stored <- errors.Join(turn.Text("abandoned"), turn.Record(step("intent")))
			<-ctx.Done()
			stopped <- context.Cause(ctx)
			return runtimes.Outcome{Result: "from the lost runner"}, nil
		})
		m := begin(t, log, "test")
		if err := <-stored; err != nil {
			t.Fatal(err)
		}
		conn.Close()
		launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			if recorded := turn.Recorded(); turn.Info().Attempt != 2 || len(recorded) != 1 || recorded[0].GetToolStarted().GetId() != "intent" {
				t.Errorf("attempt %d was given %v", turn.Info().Attempt, recorded)
			}
			return runtimes.Outcome{Result: "again"}, errors.Join(turn.Sync(""), turn.Sync(""), turn.Text("again"))
		})
		if ended := m.ending(); ended.GetResult() != "again" || m.types() != "claimed text tool_started claimed sync text ended" {
			t.Errorf("got %v after %s", ended, m.types())
		}
		if cause := <-stopped; !errors.Is(cause, turn.ErrUnconfirmed) && !errors.Is(cause, turn.ErrShutdown) {
			t.Errorf("the cut-off runner's work stopped because %v", cause)
		}
	})
}

// Such a turn shares its guard with the queue, so each entry costs its runner a conflict.
func TestATurnOfFormat1GoesOnBesideQueuedEntries(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, stepped, queued := cluster.Log(), make(chan error), make(chan struct{})
		launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			for _, id := range []string{"first", "second"} {
				stepped <- turn.Record(step(id))
				<-queued
			}
			return runtimes.Outcome{Result: "done"}, nil
		})
		m := newMission(t, log, ids.New(ids.Short))
		m.follow(m.inbox.BeginInFormat1(firstTurn("test")))
		for range 2 {
			if err := <-stepped; err != nil {
				t.Error(err)
			}
			m.inbox.Enqueue(ids.New(ids.Long))
			queued <- struct{}{}
		}
		if ended := m.ending(); ended.GetResult() != "done" || m.types() != "claimed tool_started queued tool_started queued ended" {
			t.Errorf("got %v after %s", ended, m.types())
		}
	})
}

// redeliver naks the one running turn at each of its next renewals, as lost renewals would.
func redeliver(t *testing.T, conn *nats.Conn, times int) {
	t.Helper()
	renewals, _ := conn.SubscribeSync("$JS.ACK.>")
	for range times {
		renewal, err := renewals.NextMsg(time.Minute)
		for err == nil && string(renewal.Data) != "+WPI" {
			renewal, err = renewals.NextMsg(time.Minute)
		}
		if err = errors.Join(err, conn.Publish(renewal.Subject, []byte("-NAK"))); err != nil {
			t.Fatal(err)
		}
	}
}

func TestSilentHolderIsAskedAndKeepsItsTurn(t *testing.T) {
	keeps := func(t *testing.T, cluster *natstest.Cluster, naks int, runners ...*nats.Conn) {
		log, claimed, release := cluster.Log(), make(chan struct{}, 1+naks), make(chan struct{})
		for _, conn := range runners {
			launch(t, conn, func(context.Context, runtimes.Turn) (runtimes.Outcome, error) {
				claimed <- struct{}{}
				<-release
				return runtimes.Outcome{}, nil
			})
		}
		questions, _ := log.Conn.SubscribeSync("houston.holder.>")
		m := begin(t, log, "test")
		<-claimed
		redeliver(t, log.Conn, naks)
		// The holder gets some of the deliveries, and need not ask itself.
		for asked, _, _ := questions.Pending(); asked == 0 && len(runners) > 1; asked, _, _ = questions.Pending() {
			redeliver(t, log.Conn, 1)
		}
		close(release)
		if m.ending(); m.types() != "claimed ended" {
			t.Errorf("got %s", m.types())
		}
	}
	t.Run("by another", func(t *testing.T) {
		natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
			keeps(t, cluster, 8, cluster.Connect(), cluster.Connect())
		})
	})
	// Twenty renewals would outlast the wait for an answer, which with no echo never comes.
	t.Run("by itself, unheard", func(t *testing.T) {
		natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
			keeps(t, cluster, 20, cluster.Connect(nats.NoEcho()))
		})
	})
}

func TestQuietWorkIsStoppedOnceFenced(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, claimed, stopped := cluster.Log(), make(chan struct{}), make(chan error, 1)
		launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			if turn.Info().Attempt > 1 {
				return runtimes.Outcome{Result: "third"}, nil
			}
			close(claimed)
			<-ctx.Done()
			stopped <- turn.Record(step("late"))
			return runtimes.Outcome{Result: "first"}, nil
		})
		m := begin(t, log, "test")
		<-claimed
		state := log.Agent(m.agent).From(m.state.State)
		if _, err := state.Commit(t.Context(), events.Claim{Start: m.command.Position, Seq: 1}); !errors.Is(err, events.ErrFenced) {
			t.Fatalf("a claim that has not seen the holder's: %v", err)
		}
		if _, err := state.Commit(t.Context(), events.Claim{Start: m.command.Position, Seq: 2, RunnerID: "dies at once"}); err != nil {
			t.Fatal(err)
		}
		if err := <-stopped; !errors.Is(err, events.ErrFenced) {
			t.Errorf("the fenced runner's write gave %v", err)
		}
		// Had the fenced runner acknowledged the command, nobody would be given it again.
		if ended := m.ending(); ended.GetResult() != "third" || m.types() != "claimed claimed claimed ended" {
			t.Errorf("got %v after %s", ended, m.types())
		}
	})
}

func TestFencedWorkThatDoesNotStopHoldsUpNoTakeover(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	outlivesItsHolder(t, log, cluster.Connect(), func() *mission { return begin(t, log, "test") })
}

// outlivesItsHolder fences a turn's first attempt, which never stops, by a claim whose runner dies at once.
func outlivesItsHolder(t *testing.T, log *store.Log, conn *nats.Conn, start func() *mission) {
	claimed, unstuck := make(chan struct{}), make(chan struct{})
	defer close(unstuck)
	launch(t, conn, func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		if turn.Info().Attempt == 1 {
			close(claimed)
			<-unstuck
		}
		return runtimes.Outcome{Result: fmt.Sprint("attempt ", turn.Info().Attempt)}, nil
	})
	m := start()
	<-claimed
	rival := log.Agent(m.agent).From(m.state.State)
	if err := rival.CatchUp(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	if _, err := rival.Commit(t.Context(), events.Claim{Start: m.command.Position, Seq: 2, RunnerID: "dies at once"}); err != nil {
		t.Fatal(err)
	}
	if ended := m.ending(); ended.GetResult() != "attempt 3" {
		t.Errorf("got %v after %s", ended, m.types())
	}
}

func TestHolderStopsItsWorkBeforeItStoresACancel(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		log, claimed := cluster.Log(), make(chan struct{})
		launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (_ runtimes.Outcome, err error) {
			for close(claimed); err == nil; {
				err = turn.Record(step("busy"))
			}
			return runtimes.Outcome{}, err
		})
		m := begin(t, log, "test")
		<-claimed
		for !holder.Cancel(t.Context(), log.Conn, m.agent, m.command.Position, holder.Question{CancelID: "c", UserID: "u"}) {
			t.Log("the holder's subscription has not reached this node yet")
		}
		if ended := m.ending(); ended.GetCancelId() != "c" || m.records[len(m.records)-1].Event.GetActor().GetUserId() != "u" {
			t.Errorf("got %v", ended)
		}
	})
}

func TestDrainingRunnerHandsOver(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, claimed := cluster.Log(), make(chan struct{})
	m := begin(t, log, "test")
	for range events.MaxRunners + 1 {
		drain := launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			claimed <- struct{}{}
			<-turn.Draining()
			return runtimes.Outcome{}, runtimes.ErrHandOver
		})
		<-claimed
		drain()
	}
	launch(t, cluster.Connect(), func(context.Context, runtimes.Turn) (runtimes.Outcome, error) {
		return runtimes.Outcome{Result: "done"}, nil
	})
	if ended := m.ending(); ended.GetResult() != "done" || m.types() != strings.Repeat("claimed released ", 6)+"claimed ended" {
		t.Errorf("got %v after %s", ended, m.types())
	}
}

func TestBadTurnsFailAlone(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	var next atomic.Pointer[work]
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		return (*next.Load())(ctx, turn)
	})
	unserved := begin(t, log, "missing")
	for want, runtime := range map[string]work{
		"the runtime crashed": func(context.Context, runtimes.Turn) (runtimes.Outcome, error) { panic("a bug") },
		"over the limit of 16 MiB": func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			_ = turn.Text(strings.Repeat("x", runtimes.MaxOutput+1))
			return runtimes.Outcome{Result: "the error was ignored"}, nil
		},
		"cannot be encoded": func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			return runtimes.Outcome{}, turn.Record(step("\xff"))
		},
		"is not a step": func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
			return runtimes.Outcome{}, turn.Record(&eventsv1.Event{Body: &eventsv1.Event_Ended{}})
		},
	} {
		next.Store(&runtime)
		if ended := begin(t, log, "test").ending(); !strings.Contains(ended.GetError(), want) {
			t.Errorf("got %v, want %q", ended, want)
		}
	}
	if ended := unserved.ending(); !strings.Contains(ended.GetError(), `no runner has the program "missing"`) || unserved.types() != "ended" {
		t.Errorf("got %v after %s", ended, unserved.types())
	}
}

func TestStreamedPiecesAddUpToTheResult(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	text := strings.Repeat("añ€😀\xff\xf0\x9f.", 25_000) + "\xe2\x82"
	launch(t, cluster.Connect(), func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		err := turn.Thinking("hmm")
		for i := 0; i < len(text) && err == nil; i++ {
			err = turn.Text(text[i : i+1])
		}
		return runtimes.Outcome{Result: text}, err
	})
	m := begin(t, log, "test")
	ended := m.ending()
	var streamed strings.Builder
	for _, record := range m.records {
		streamed.WriteString(record.Event.GetText())
	}
	if want := strings.Repeat("añ€😀\uFFFD\uFFFD\uFFFD.", 25_000) + "\uFFFD\uFFFD"; ended.GetResult() != want || streamed.String() != want {
		t.Errorf("streamed %d bytes and ended with %d, want %d", streamed.Len(), len(ended.GetResult()), len(want))
	}
	// Beside text there are the claim, the thinking, the ending, and the last text, which does not wait.
	// Text that is too long for one event takes more.
	elapsed := m.records[len(m.records)-1].Event.GetTime().AsTime().Sub(m.records[0].Event.GetTime().AsTime())
	if m.records[1].Event.GetThinking() != "hmm" || len(m.records) > 5+int(elapsed/(50*time.Millisecond))+len(jsonline.Split(streamed.String()))-1 {
		t.Errorf("in %v: %s", elapsed, m.types())
	}
}

func TestConversationPastItsLimitFailsTheTurn(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		history, err := turn.History(ctx)
		if err != nil {
			return runtimes.Outcome{}, err
		}
		// Neither the steps nor the results would pass the limit alone.
		large := strings.Repeat("x", 200<<10)
		return runtimes.Outcome{Result: fmt.Sprint(len(history), " earlier", large)}, turn.Record(step(large))
	})
	m := begin(t, log, "test")
	for earlier := range 3 {
		if ended := m.ending(); !strings.HasPrefix(ended.GetResult(), fmt.Sprint(earlier, " earlier")) {
			t.Fatalf("turn %d ended with %.20q, %q", earlier+1, ended.GetResult(), ended.GetError())
		}
		m.followUp()
	}
	if ended := m.ending(); !strings.Contains(ended.GetError(), "over the limit of 1 MiB: start a new mission") {
		t.Errorf("got %.20q, %q", ended.GetResult(), ended.GetError())
	}
}
