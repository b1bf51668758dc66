package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// ask begins the next turn with an input, once ending has returned.
func (m *mission) ask(input string) {
	m.t.Helper()
	last := m.last()
	started := &eventsv1.Started{
		Input: input, Settings: m.command.Event.GetStarted().GetSettings(), Previous: &eventsv1.Span{Start: m.command.Position, End: last.Position},
	}
	m.follow(m.inbox.Begin(events.Start{MissionID: last.Event.GetMissionId(), Turn: last.Event.GetTurn() + 1, AfterSeq: last.Event.GetSeq(), Started: started}))
}

// spyOnReads gives a connection, and a count of the commands below a position that it has read since the last count.
// Each counts once, since a busy machine makes a runner ask again.
func spyOnReads(t *testing.T, cluster *natstest.Cluster) (*nats.Conn, func(below uint64) int) {
	spy, answers := cluster.Connect(), make(chan *nats.Msg, 10_000)
	if _, err := spy.ChanSubscribe("spied.*.*", answers); err != nil || spy.Flush() != nil {
		t.Fatal("cannot spy: ", err)
	}
	return cluster.Connect(nats.CustomInboxPrefix("spied")), func(below uint64) int {
		if err := spy.Flush(); err != nil {
			t.Fatal(err)
		}
		commands := map[uint64]bool{}
		for len(answers) > 0 {
			answer := <-answers
			message, direct := stream.Relayed(answer)
			var leader server.JSApiMsgGetResponse
			if !direct && json.Unmarshal(answer.Data, &leader) == nil && leader.Message != nil {
				message = stream.Message{Subject: leader.Message.Subject, Position: leader.Message.Sequence}
			}
			if _, class, _ := events.ParseSubject(message.Subject); class == events.ClassCommand && message.Position < below {
				commands[message.Position] = true
			}
		}
		return len(commands)
	}
}

// The conversation is summarized every few turns, and stores more than the runners' limit of 1 MiB. The model refuses
// thinking that comes back behind another transcript than it was written after.
func TestAColdRunnerGivesTheModelWhatAWarmOneDoesAndReadsFromTheLastSummary(t *testing.T) {
	t.Parallel()
	const turns = 24
	var asked atomic.Pointer[[]string]
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		var request strings.Builder
		for _, message := range r.Messages {
			fmt.Fprintf(&request, "%s: %s, after %q\n", message.Role, message.Text, message.Thinking)
		}
		asked.Store(new(append(*asked.Load(), request.String())))
		a.Usage.Context = request.Len() / 4
		a.Thinking("Hmm.")
		a.Text("Heard ", fmt.Sprint(request.Len()))
	})
	config := saveConfig(t, fmt.Sprintf("providers: {p: {kind: anthropic, baseUrl: %q, contextWindow: 4000}}", model.BaseURL(mockmodel.Anthropic)))
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	conn, commandsRead := spyOnReads(t, cluster)
	converse := func(cold func(turn int) bool) (requests []string, read []int) {
		asked.Store(&[]string{})
		m, start := newMission(t, log, ids.New(ids.Short)), firstTurn("")
		start.Started.Settings = &eventsv1.Settings{Provider: "p", Model: "m", Tools: []string{"none"}, WhenBusy: strings.Repeat("x", 60<<10)} // A runner does not look at it.
		drain := func() {}
		for turn := range turns {
			if turn == 0 || cold(turn) {
				drain()
				drain = launchWith(t, Options{NATS: conn, ConfigFile: config, lease: testLease})
			}
			if turn == 0 {
				m.follow(m.inbox.Begin(start))
			} else {
				m.ask(strings.Repeat(fmt.Sprintf("turn %c ", 'a'+turn), 500))
			}
			if ended := m.ending(); ended.GetStatus() != eventsv1.Status_STATUS_COMPLETED {
				t.Fatalf("turn %d ended with %q", turn+1, ended.GetError())
			}
			read = append(read, commandsRead(m.command.Position))
		}
		drain()
		return *asked.Load(), read
	}
	warm, warmRead := converse(func(int) bool { return false })
	cold, coldRead := converse(func(turn int) bool { return turn%8 > 3 })
	if !slices.Equal(warm, cold) || len(warm) < turns+5 || !slices.ContainsFunc(warm[len(warm)-3:], func(r string) bool { return strings.Contains(r, "Hmm.") }) {
		t.Errorf("a warm runner asked\n%.300q\nand cold ones\n%.300q", warm, cold)
	}
	if slices.Max(warmRead) != 2 || slices.Max(coldRead) > 4 {
		t.Errorf("a warm runner's turns read %v earlier commands, and cold ones' %v", warmRead, coldRead)
	}
}

func TestAWakeReadsOnlyTheLegsThatItsRunnerHasNotRead(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, conn := cluster.Log(), cluster.Connect()
	// Each leg checks all that it is told of the earlier ones, and spoils it.
	sleeper := func(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
		recorded := turn.Recorded()
		for i, event := range recorded {
			if event.GetToolStarted().GetId() != fmt.Sprint(i) {
				return runtimes.Outcome{}, fmt.Errorf("step %d is %v", i, event)
			}
			event.GetToolStarted().Id = "spoiled"
		}
		if input := turn.Info().Command.GetInput(); input != "go" {
			return runtimes.Outcome{}, fmt.Errorf("the input is %q", input)
		}
		// Sync stores nothing if the runner knows what was streamed.
		err := errors.Join(turn.Sync(strings.Repeat("z", len(recorded))), turn.Text("z"), turn.Record(step(fmt.Sprint(len(recorded)))))
		return runtimes.Outcome{Wait: nap()}, err
	}
	// Under a short lease, a busy machine adds renewals and second looks at the command.
	options := Options{NATS: conn, lease: 20 * time.Second, Runtimes: map[string]runtimes.Runtime{"test": work(sleeper)}}
	drain := launchWith(t, options)
	m := begin(t, log, "test")
	m.suspension()
	// The runner also polls, so the least of some wakes counts.
	wake := func(times int) uint64 {
		least := uint64(math.MaxUint64)
		for range times {
			before := conn.Stats().InMsgs
			m.wake(&eventsv1.Started{})
			m.suspension()
			least = min(least, conn.Stats().InMsgs-before)
		}
		return least
	}
	wake(2)
	early := wake(3)
	wake(25)
	late := wake(3)
	drain()
	launchWith(t, options)
	cold := wake(1)
	if again := wake(3); late > early+2 || again > early+2 || cold < 5*early {
		t.Errorf("an early wake took %d messages, a late one %d, a new runner's first %d and its next %d", early, late, cold, again)
	}
	if types := m.types(); strings.Contains(types, "sync") || strings.Count(types, "tool_started") != 38 {
		t.Errorf("got %s", types)
	}
}

func TestARuntimeMayChangeTheHistoryThatItIsGiven(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log := cluster.Log()
	launch(t, cluster.Connect(), func(ctx context.Context, turn runtimes.Turn) (outcome runtimes.Outcome, err error) {
		history, err := turn.History(ctx)
		for _, past := range history {
			outcome.Result += past.Command.GetInput() + past.Steps[0].GetToolStarted().GetId() + past.Ended.GetError()
			past.Command.Input, past.Steps[0].GetToolStarted().Id, past.Ended.Error = "!", "!", "!"
		}
		return outcome, errors.Join(err, turn.Record(step(".")))
	})
	m := begin(t, log, "test")
	for _, input := range []string{"a", "b", "c", "d"} {
		m.ending()
		m.ask(input)
	}
	if result := m.ending().GetResult(); result != "go.a.b.c." {
		t.Errorf("got %q", result)
	}
}
