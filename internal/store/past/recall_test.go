package past_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/past"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
)

// talk is a conversation with a mission for each turn, and a runner that may remember it.
type talk struct {
	*testing.T
	log   *store.Log
	inbox *logtest.Inbox
	id    string
	warm  past.Conversations
	// turns have ended, and running is the one after them.
	turns   []ended
	running *logtest.Writer
	// first is added to the first command.
	first *eventsv1.Blob
}

type ended struct {
	mission string
	span    *eventsv1.Span
}

func newTalk(t *testing.T, log *store.Log, agent events.Agent) *talk {
	return &talk{T: t, log: log, inbox: logtest.InboxOf(t, log, agent), id: strings.Repeat("c", ids.Long), warm: past.NewConversations()}
}

// next ends the turn that runs, and begins another.
func (k *talk) next(input string) {
	start := logtest.Start(input)
	start.Started.Mission = &eventsv1.Mission{ConversationId: k.id}
	start.Started.Inherited, k.first = k.first, nil
	if w := k.running; w != nil {
		call := &eventsv1.ToolStarted{Id: "call", Name: "look", Args: strings.Repeat("x", 1000)}
		w.Must(events.Progress{Lease: w.Lease, Step: &eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: call}}})
		end := w.Must(events.End{Lease: w.Lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: "re " + w.Command.Event.GetStarted().GetInput()})
		start.Started.Previous = &eventsv1.Span{Start: w.Command.Position, End: end.Position}
		k.turns = append(k.turns, ended{w.Command.Event.GetMissionId(), start.Started.GetPrevious()})
	}
	k.running = k.inbox.Begin(start).Claim()
}

func (k *talk) say(inputs string) {
	for input := range strings.FieldsSeq(inputs) {
		k.next(input)
	}
}

func (k *talk) read(by past.Conversations, detail past.Detail, limit int) ([]runtimes.Past, error) {
	command := k.running.Command
	return past.OldestFirst(by.Before(k.Context(), past.Of(k.log, k.inbox.Log.Agent), command, command.Event.GetStarted(), detail, limit))
}

// recall checks that the runner gives all that a new one does, with these inputs. It returns how many requests it made of NATS.
func (k *talk) recall(want string) (requests uint64) {
	k.Helper()
	before := k.log.Conn.Stats().OutMsgs
	warm, warmErr := k.read(k.warm, past.Whole, math.MaxInt)
	requests = k.log.Conn.Stats().OutMsgs - before
	cold, coldErr := k.read(past.NewConversations(), past.Whole, math.MaxInt)
	var inputs []string
	for _, turn := range warm {
		inputs = append(inputs, turn.Command.GetInput())
	}
	if err := errors.Join(warmErr, coldErr); err != nil || strings.Join(inputs, " ") != want || fmt.Sprintf("%+v", warm) != fmt.Sprintf("%+v", cold) {
		k.Fatalf("want %s: %v\nwarm: %+v\ncold: %+v", want, err, warm, cold)
	}
	return requests
}

// free takes a turn's command, as an erasure does first.
func (k *talk) free(turn int) {
	if err := k.inbox.Log.Stream.Erase(k.Context(), k.turns[turn].span.GetStart()); err != nil {
		k.Fatal(err)
	}
}

func TestATurnReadsAsLittleOfALongConversationAsOfAShortOne(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		k := newTalk(t, cluster.Log(), logtest.NewAgent())
		cost := func() (requests uint64) {
			cluster.AwaitReplicas() // One that lags costs a request more for each message.
			return k.recall(strings.TrimSpace(strings.Repeat("x ", len(k.turns))))
		}
		// A late answer costs one too, so the least of some turns counts.
		least := func() (requests uint64) {
			requests = math.MaxUint64
			for range 3 {
				k.next("x")
				requests = min(requests, cost())
			}
			return requests
		}
		k.say("x x")
		short := least()
		k.say(strings.Repeat("x ", 35)) // Other runners have these.
		behind := cost()
		if long := least(); long > short+1 || behind < 10*short {
			t.Errorf("turn 4 made %d requests, turn 40 made %d, and the one that had to catch up %d", short, long, behind)
		}
		k.inbox.Erase(&eventsv1.Erased{MissionId: ids.New(ids.Long)})
		k.inbox.Erase(&eventsv1.Erased{Floor: k.turns[0].span.GetStart()})
		if requests := cost(); requests > 2*short {
			t.Errorf("after erasures of other missions, a turn made %d requests", requests)
		}
	})
}

// The running turn's command tells of none of these erasures, since it came before them.
func TestNothingIsRecalledThatWasErased(t *testing.T) {
	t.Parallel()
	log := natstest.Start(t, 1).Log()
	for name, c := range map[string]struct {
		erasure func(k *talk) *eventsv1.Erased
		freed   []int
		want    string
	}{
		"a delete":  {func(k *talk) *eventsv1.Erased { return &eventsv1.Erased{MissionId: k.turns[1].mission} }, []int{1}, "a c d"},
		"retention": {func(k *talk) *eventsv1.Erased { return &eventsv1.Erased{Floor: k.turns[2].span.GetStart()} }, []int{0, 1}, "c d"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTalk(t, log, logtest.NewAgent())
			k.say("a b c d")
			k.recall("a b c")
			k.next("e")
			k.inbox.Erase(c.erasure(k))
			for _, turn := range c.freed {
				k.free(turn)
			}
			k.recall(c.want)
			k.next("f")
			k.recall(c.want + " e")
		})
	}
	t.Run("a removal", func(t *testing.T) {
		k := newTalk(t, log, logtest.NewAgent())
		k.say("a b c")
		k.recall("a b")
		k.running.Must(events.End{Lease: k.running.Lease, Status: eventsv1.Status_STATUS_CANCELED})
		k.inbox.Erase(&eventsv1.Erased{Removed: true})
		k.free(0)
		k.free(1)
		k.recall("")
	})
}

func TestNothingIsRecalledFromBeforeARestoreThatReusedItsPositions(t *testing.T) {
	t.Parallel()
	agent := logtest.NewAgent()
	k, restored := newTalk(t, natstest.Start(t, 1).Log(), agent), newTalk(t, natstest.Start(t, 1).Log(), agent)
	k.say("a b c d")
	k.recall("a b c")
	restored.say("v w x y z")
	if restored.turns[3].span.GetStart() != k.running.Command.Position {
		t.Fatal("the positions are not the same")
	}
	restored.warm = k.warm
	restored.recall("v w x y")
}

// What a turn left for a later one may have been done by one that was lost.
func TestTurnsThatWereKeptAreDoubtedAfterALoss(t *testing.T) {
	t.Parallel()
	cluster, dir := natstest.Start(t, 1), t.TempDir()
	k := newTalk(t, cluster.Log(), logtest.NewAgent())
	stopWatching, err := k.log.Damage.Watch(t.Context(), dir, "test")
	if err != nil {
		t.Fatal(err)
	}
	k.say("a b c")
	k.recall("a b")
	k.running.Must(k.running.Text("lost"))
	stopWatching()
	k.log.Conn.Close()
	cluster.Stop(0)
	folder := filepath.Join(cluster.Dirs()[0], "jetstream", "$G", "streams", "HOUSTON_LOG_0", "msgs")
	block, err := os.ReadFile(filepath.Join(folder, "1.blk"))
	if err := errors.Join(err, os.Truncate(filepath.Join(folder, "1.blk"), int64(len(block)-30)), os.Remove(filepath.Join(folder, "index.db"))); err != nil {
		t.Fatal(err)
	}
	cluster.Restart(0)
	k.log = cluster.Log()
	if err := k.log.Damage.Check(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	if turns, err := k.read(k.warm, past.Whole, math.MaxInt); len(turns) != 2 || !turns[0].Doubted || !turns[1].Doubted {
		t.Errorf("got %+v, %v", turns, err)
	}
}

func TestAForksCopyIsReadOnce(t *testing.T) {
	t.Parallel()
	k := newTalk(t, natstest.Start(t, 1).Log(), logtest.NewAgent())
	data, _ := messagejson.Append(nil, &eventsv1.Bequest{Turns: []*eventsv1.InheritedTurn{
		{Command: &eventsv1.Started{Input: "b"}, Streamed: strings.Repeat("x", 100_000)}, {Command: &eventsv1.Started{Input: "a"}},
	}})
	var err error
	if k.first, err = k.log.Blobs.Put(t.Context(), k.inbox.Log.Agent, ids.New(ids.Long), data); err != nil {
		t.Fatal(err)
	}
	k.next("c")
	k.recall("a b")
	k.next("d")
	before := k.log.Conn.Stats().InBytes
	if turns, err := k.read(k.warm, past.Whole, math.MaxInt); len(turns) != 3 || k.log.Conn.Stats().InBytes-before > 20_000 {
		t.Errorf("%d turns took %d bytes: %v", len(turns), k.log.Conn.Stats().InBytes-before, err)
	}
	k.next("e")
	k.recall("a b c d")
	k.inbox.Erase(&eventsv1.Erased{MissionId: k.turns[0].mission})
	k.free(0)
	k.recall("d")
}

func TestOnlyWhatIsWantedCountsTowardsTheLimit(t *testing.T) {
	t.Parallel()
	k := newTalk(t, natstest.Start(t, 1).Log(), logtest.NewAgent())
	k.say("a b c d")
	for range 2 { // The second time, they are kept.
		if _, err := k.read(k.warm, past.Whole, 2500); !errors.Is(err, past.TooLargeError(2500)) {
			t.Errorf("got %v", err)
		}
		said, err := k.read(k.warm, past.Said, 2500)
		if err != nil || len(said) != 3 || said[0].Ended.GetResult() != "re a" || said[0].Steps[0].GetToolStarted().GetName() != "look" {
			t.Errorf("got %v, %v", said, err)
		}
	}
}
