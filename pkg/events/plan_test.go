package events_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// stream is one agent's stream, with the plainest index over it.
type stream struct {
	t   *testing.T
	log []events.Record
	// views has what is known after each event.
	views []*known
}

// known is what a reader knows who has the stream up to some position.
type known struct {
	events.Inbox
	entries []events.Entry
}

func (k *known) apply(record events.Record) {
	event := record.Event
	if event.GetAnchor() == 0 {
		k.State = events.Apply(k.State, record)
		k.Paused = event.GetBacklog().GetPaused()
	}
	entry, all := events.Leaving(event)
	k.entries = slices.DeleteFunc(k.entries, func(e events.Entry) bool { return e.MissionID == event.GetMissionId() && (all || e.Position == entry) })
	switch started := event.GetStarted(); {
	case event.GetQueued() != nil:
		at := len(k.entries)
		for event.GetQueued().GetFront() && at > 0 && !k.entries[at-1].Front {
			at--
		}
		k.entries = slices.Insert(k.entries, at, events.EntryOf(record))
	case started != nil:
		k.Running = append(k.Running, events.Running{Start: record.Position, Lane: started.GetLane(), MissionID: event.GetMissionId(), Scope: started.GetMission().GetScopeKey()})
	case event.GetEnded() != nil:
		k.Running = slices.DeleteFunc(k.Running, func(turn events.Running) bool { return turn.Start == event.GetEnded().GetStart() })
	}
	k.Waiting = len(k.entries)
}

func (k *known) Waits(scope string) bool {
	return slices.ContainsFunc(k.entries, func(e events.Entry) bool { return e.Scope == scope })
}

func (k *known) SuspendedIn(string) (events.Running, bool) { return events.Running{}, false }

func (k *known) Heads() iter.Seq[events.Entry] {
	return func(yield func(events.Entry) bool) {
		seen := map[string]bool{}
		for _, entry := range k.entries {
			if !seen[entry.Scope] && !yield(entry) {
				return
			}
			seen[entry.Scope] = true
		}
	}
}

func (w *stream) upTo(length int) *known {
	if length == 0 {
		return &known{}
	}
	k := *w.views[length-1]
	k.entries, k.Running = slices.Clone(k.entries), slices.Clone(k.Running)
	return &k
}

func (w *stream) store(event *eventsv1.Event) {
	record, k := events.Record{Position: uint64(len(w.log) + 1), Event: event}, w.upTo(len(w.log))
	k.apply(record)
	w.log, w.views = append(w.log, record), append(w.views, k)
}

func startIn(missionID, scope string, entry uint64) events.Start {
	return events.Start{MissionID: missionID, Turn: 1, Started: &eventsv1.Started{Mission: &eventsv1.Mission{ScopeKey: scope}, Entry: entry}}
}

// gateway plans a batch on a view that may be behind, and stores some of it if its guard holds.
func (w *stream) gateway(random *rand.Rand, concurrency, requests int) {
	seen, now := w.upTo(len(w.log)-random.IntN(min(len(w.log), 3)+1)), w.upTo(len(w.log))
	plan := events.NewPlan(seen.Inbox, seen, concurrency)
	// The entries that are due may not all have been read yet.
	due := plan.Due()
	for _, entry := range due[:len(due)-random.IntN(min(len(due), 1)+1)*min(requests, 1)] {
		if err := plan.Start(startIn(entry.MissionID, entry.Scope, entry.Position)); err != nil {
			w.t.Fatalf("an entry that is due: %v", err)
		}
	}
	for i := range requests {
		id, scope := fmt.Sprint(len(w.log), "-", i), fmt.Sprint("scope", random.IntN(5))
		if err := plan.Start(startIn(id, scope, 0)); err != nil {
			queued := events.Enqueue{MissionID: id, Queued: &eventsv1.Queued{Mission: &eventsv1.Mission{ScopeKey: scope}}}
			_ = plan.Enqueue(queued, events.Manner(random.IntN(8)/7), nil) // An interrupt may have to wait for the next plan.
		}
	}
	if requests > 0 && random.IntN(12) == 0 {
		_ = plan.SetQueue(events.SetQueue{Paused: random.IntN(3) == 0})
	}
	if seen.Head != now.Head {
		return
	}
	batch := plan.Events
	if requests > 0 && random.IntN(8) == 0 {
		batch = batch[:random.IntN(len(batch)+1)]
	}
	for _, event := range batch {
		w.checkStart(event, seen, now, concurrency)
		w.store(event)
		seen.apply(w.log[len(w.log)-1])
		now.apply(w.log[len(w.log)-1])
		if got := int(event.GetBacklog().GetWaiting()); got != seen.Waiting {
			w.t.Fatalf("%v says that %d wait, of %d", event, got, seen.Waiting)
		}
	}
}

// checkStart judges safety by the whole stream, and order by what the writer could know.
func (w *stream) checkStart(event *eventsv1.Event, seen, now *known, concurrency int) {
	started := event.GetStarted()
	if started == nil {
		return
	}
	scope := started.GetMission().GetScopeKey()
	_, runs := now.RunningIn(scope)
	sharesLane := slices.ContainsFunc(now.Running, func(turn events.Running) bool { return turn.Lane == started.GetLane() })
	if runs || sharesLane || now.Paused || len(now.Running) >= concurrency || started.GetLane() == 0 {
		w.t.Fatalf("%v starts beside %v, with room for %d, paused %t", event, now.Running, concurrency, now.Paused)
	}
	room := concurrency - len(seen.Running)
	for entry := range seen.Heads() {
		if entry.Position == started.GetEntry() {
			return
		}
		// A request may start before an entry only if it leaves that its room.
		if _, blocked := seen.RunningIn(entry.Scope); !blocked {
			if room--; started.GetEntry() != 0 || entry.Scope == scope || room == 0 {
				w.t.Fatalf("%v overtakes %v", event, entry)
			}
		}
	}
	if started.GetEntry() != 0 {
		w.t.Fatalf("%v is no scope's first entry", event)
	}
}

// runner ends any one of the running turns.
func (w *stream) runner(random *rand.Rand) {
	if running := w.upTo(len(w.log)).Running; len(running) > 0 {
		start := running[random.IntN(len(running))].Start
		ending, err := events.Decide(events.Begin(w.log[start-1]), events.End{Lease: events.Lease{Start: start}, Status: eventsv1.Status_STATUS_COMPLETED})
		if err != nil {
			w.t.Fatal(err)
		}
		w.store(ending)
	}
}

func TestPlansKeepTheCapTheScopesAndTheOrder(t *testing.T) {
	queued := 0
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, random, concurrency := &stream{t: t}, rand.New(rand.NewPCG(seed, 0)), 1
			for range 150 {
				switch action := random.IntN(20); {
				case action == 0:
					concurrency = 1 + random.IntN(4)
				case action < 9:
					w.gateway(random, concurrency, random.IntN(4))
				default:
					w.runner(random)
				}
			}
			rest := w.upTo(len(w.log))
			resume := events.NewPlan(rest.Inbox, rest, concurrency)
			_ = resume.SetQueue(events.SetQueue{})
			w.store(resume.Events[0])
			for steps := 0; w.upTo(len(w.log)).Waiting > 0; steps++ {
				if w.runner(random); steps > 2000 {
					t.Fatal("the queue does not drain")
				}
				w.gateway(random, concurrency, 0)
			}
			starts := map[string]int{}
			for _, record := range w.log {
				if starts[record.Event.GetMissionId()] += 0; record.Event.GetStarted() != nil {
					starts[record.Event.GetMissionId()]++
				} else if record.Event.GetQueued() != nil {
					queued++
				}
			}
			for id, count := range starts {
				if id != "" && count != 1 {
					t.Errorf("mission %s started %d times", id, count)
				}
			}
		})
	}
	if queued < 1000 {
		t.Errorf("only %d requests were ever queued", queued)
	}
}

func TestAFullQueueTakesNoMore(t *testing.T) {
	plan := events.NewPlan(events.Inbox{Waiting: events.MaxWaiting - 1}, &known{}, 0)
	for _, want := range []error{nil, events.ErrQueueFull} {
		if err := plan.Enqueue(events.Enqueue{MissionID: "m", Queued: &eventsv1.Queued{}}, events.AtBack, nil); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	// A timer that failed would stay first, before those that empty the queue.
	for _, timers := range []*eventsv1.Queued{{Woken: &eventsv1.Woken{}}, {Approvals: []*eventsv1.Approval{{Expired: true}}}} {
		if err := plan.Enqueue(events.Enqueue{MissionID: "m", Queued: timers}, events.AtBack, nil); err != nil {
			t.Errorf("%v: %v", timers, err)
		}
	}
}

func TestABatchNamesTheTurnsThatRan(t *testing.T) {
	plan := events.NewPlan(events.Inbox{Running: []events.Running{{Start: 7, Lane: 2, Scope: "a"}, {Start: 19, Lane: 1, Scope: "b"}}}, nil, 4)
	if err := errors.Join(plan.Start(startIn("1", "c", 0)), plan.Start(startIn("2", "d", 0))); err != nil {
		t.Fatal(err)
	}
	first, second := plan.Events[0], plan.Events[1]
	if got := events.RunningIn(first.GetBacklog()); !slices.Equal(got, []uint64{7, 19}) || second.GetBacklog().GetBehind() != 1 || second.GetStarted().GetLane() != 4 {
		t.Errorf("got %v, then %v", got, second)
	}
}
