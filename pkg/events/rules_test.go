package events_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// world is one agent's log and the processes that race for it. Each decides from its own view,
// which may be stale, and the log takes an event only on its present head, as JetStream does.
// A failure prints its seed, which -rapid.seed replays.
type world struct {
	log []events.Record
	// readBack is the log as it comes back from storage.
	readBack  []events.Record
	processes []*process
	missions  int
}

type process struct {
	name  string
	view  events.State
	read  int
	lease events.Lease
}

func (w *world) head() uint64 {
	if len(w.log) == 0 {
		return 0
	}
	return w.log[len(w.log)-1].Position
}

func arguments(state events.State, command events.Command) string {
	return fmt.Sprintf("%+v and %+v", state, command)
}

func (w *world) try(t *rapid.T, p *process, command events.Command) *eventsv1.Event {
	before := arguments(p.view, command)
	event, err := events.Decide(p.view, command)
	if after := arguments(p.view, command); after != before {
		t.Fatalf("Decide changed %s to %s", before, after)
	}
	if err != nil || p.view.Head != w.head() {
		return nil
	}
	// Other agents' events leave gaps between positions.
	record := events.Record{Position: w.head() + rapid.Uint64Range(1, 3).Draw(t, "gap"), Event: event}
	w.log = append(w.log, record)
	p.view, p.read = events.Apply(p.view, record), len(w.log)
	return event
}

func (w *world) actions() map[string]func(*rapid.T) {
	act := func(action func(*rapid.T, *process)) func(*rapid.T) {
		return func(t *rapid.T) {
			p := rapid.SampledFrom(w.processes).Draw(t, "process")
			for upTo := len(w.log) - rapid.SampledFrom([]int{0, 0, 0, 1, 5}).Draw(t, "lag"); p.read < upTo; p.read++ {
				p.view = events.Apply(p.view, w.log[p.read])
			}
			action(t, p)
		}
	}
	return map[string]func(*rapid.T){
		"start": act(func(t *rapid.T, p *process) {
			start := events.Start{MissionID: fmt.Sprint("mission-", w.missions), Turn: 1, Started: &eventsv1.Started{}}
			if w.missions++; p.read > 0 && rapid.Bool().Draw(t, "follow up") {
				if last := w.log[p.read-1].Event; last.GetEnded() != nil {
					start.MissionID, start.Turn, start.AfterSeq = last.GetMissionId(), last.GetTurn()+1, last.GetSeq()
					start.Started.Mission = last.GetEnded().GetMission()
				}
			}
			w.try(t, p, start)
		}),
		"claim": act(func(t *rapid.T, p *process) {
			turn := p.view.Turn
			if event := w.try(t, p, events.Claim{Start: turn.Start, Seq: turn.Seq, RunnerID: p.name}); event.GetClaimed() != nil {
				p.lease = events.Lease{Start: turn.Start, Attempt: event.GetAttempt()}
			}
		}),
		// Steps and results are signed, so that the checker knows their writer from the log alone.
		"step": act(func(t *rapid.T, p *process) {
			reply := &eventsv1.Reply{Text: p.name, Usage: &eventsv1.Usage{OutputTokens: 1}}
			w.try(t, p, events.Progress{Lease: p.lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Reply{Reply: reply}}})
		}),
		"release": act(func(t *rapid.T, p *process) { w.try(t, p, events.Release{Lease: p.lease}) }),
		"finish": act(func(t *rapid.T, p *process) {
			if p.lease.Attempt != 0 {
				w.try(t, p, events.End{Lease: p.lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: p.name})
			}
		}),
		"cancel": act(func(t *rapid.T, p *process) {
			if p.read > 0 {
				target := rapid.SampledFrom([]uint64{p.view.Turn.Start, w.log[0].Position, p.lease.Start}).Draw(t, "turn")
				if event := w.try(t, p, events.End{Lease: events.Lease{Start: target}, Status: eventsv1.Status_STATUS_CANCELED}); event != nil && event.GetEnded().GetStart() != target {
					t.Fatalf("a cancel of the turn at %d ended the one at %d", target, event.GetEnded().GetStart())
				}
			}
		}),
		"upload": act(func(t *rapid.T, p *process) {
			w.try(t, p, events.SetWorkspace{Manifest: &eventsv1.Blob{Size: w.head() + 1}})
		}),
	}
}

// property runs random races, and checks the log after every step.
func property(t *testing.T, check func(*rapid.T, *world)) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		w := &world{processes: []*process{{name: "a"}, {name: "b"}, {name: "c"}}}
		actions := w.actions()
		actions[""] = func(t *rapid.T) { check(t, w) }
		for range 3 {
			t.Repeat(actions)
		}
	})
}

func TestNeverTwoTurnsAtOnce(t *testing.T) {
	property(t, func(t *rapid.T, w *world) {
		running := ""
		for _, record := range w.log {
			event := record.Event
			if event.GetStarted() != nil && running == "" {
				running = event.GetMissionId()
			} else if event.GetStarted() != nil || event.GetMissionId() != running {
				t.Fatalf("%v was stored while %q was running", event, running)
			}
			if event.GetEnded() != nil {
				running = ""
			}
		}
	})
}

func TestEachTurnEndsOnce(t *testing.T) {
	property(t, func(t *rapid.T, w *world) {
		open := map[uint64]bool{}
		for _, record := range w.log {
			if record.Event.GetStarted() != nil {
				open[record.Position] = true
			} else if ended := record.Event.GetEnded(); ended != nil && !open[ended.GetStart()] {
				t.Fatalf("%v ends a turn that is not running", record.Event)
			} else {
				delete(open, ended.GetStart())
			}
		}
		if len(open) > 1 {
			t.Fatalf("turns that never ended: %v", open)
		}
	})
}

func TestFencedRunnerChangesNothing(t *testing.T) {
	property(t, func(t *rapid.T, w *world) {
		holder := ""
		for _, record := range w.log {
			event := record.Event
			if writer := event.GetReply().GetText() + event.GetEnded().GetResult(); writer != "" && writer != holder {
				t.Fatalf("%s wrote %v while %q held the turn", writer, event, holder)
			}
			if event.GetReply() == nil {
				holder = event.GetClaimed().GetRunnerId()
			}
		}
	})
}

func TestNumbersHaveNoGaps(t *testing.T) {
	property(t, func(t *rapid.T, w *world) {
		seqs := map[string]uint32{}
		for i, record := range w.log {
			event := record.Event
			if seqs[event.GetMissionId()]++; event.GetNumber() != uint64(i+1) || (event.GetMissionId() != "" && event.GetSeq() != seqs[event.GetMissionId()]) {
				t.Fatalf("event %d is %v", i+1, event)
			}
		}
	})
}

func TestReplayGivesTheSameState(t *testing.T) {
	property(t, func(t *rapid.T, w *world) {
		for _, record := range w.log[len(w.readBack):] {
			stored, _ := protojson.Marshal(record.Event)
			record.Event = &eventsv1.Event{}
			if err := protojson.Unmarshal(stored, record.Event); err != nil {
				t.Fatal(err)
			}
			w.readBack = append(w.readBack, record)
		}
		for _, p := range w.processes {
			var whole, sinceCommand, indexed events.State
			for _, record := range w.readBack[:p.read] {
				if record.Event.GetStarted() != nil {
					sinceCommand = events.State{}
				}
				whole, sinceCommand = events.Apply(whole, record), events.Apply(sinceCommand, record)
				if events.KindOf(record.Event).Class != events.ClassProgress {
					indexed = events.Apply(indexed, record)
				}
			}
			if !same(whole, p.view) || !same(sinceCommand, p.view) || (!p.view.Busy() && !same(indexed, p.view)) {
				t.Fatalf("lived %+v\nwhole log %+v\nsince the last command %+v\nwithout progress %+v", p.view, whole, sinceCommand, indexed)
			}
		}
	})
}

func same(a, b events.State) bool {
	messages := proto.Equal(a.Workspace, b.Workspace) && proto.Equal(a.Turn.Mission, b.Turn.Mission)
	a.Workspace, b.Workspace, a.Turn.Mission, b.Turn.Mission = nil, nil, nil, nil
	return messages && reflect.DeepEqual(a, b)
}

// story is a log with one writer at a time.
type story struct {
	t     *testing.T
	state events.State
}

func started(t *testing.T) *story {
	s := &story{t: t}
	s.do(events.Start{MissionID: "m", Turn: 1, Started: &eventsv1.Started{}})
	return s
}

func (s *story) do(command events.Command) *eventsv1.Event {
	s.t.Helper()
	event, err := events.Decide(s.state, command)
	if err != nil {
		s.t.Fatalf("%T: %v", command, err)
	}
	s.state = events.Apply(s.state, events.Record{Position: s.state.Head + 1, Event: event})
	return event
}

func (s *story) claim() *eventsv1.Event {
	return s.do(events.Claim{Start: 1, Seq: s.state.Turn.Seq, RunnerID: "r"})
}

func TestTurnFailsOnceItHasOutlivedFiveRunners(t *testing.T) {
	s := started(t)
	for range 10 {
		s.do(events.Release{Lease: events.Lease{Start: 1, Attempt: s.claim().GetAttempt()}})
	}
	for runner := range events.MaxRunners {
		if s.claim().GetClaimed() == nil {
			t.Fatalf("runner %d was refused, though handovers do not count", runner+1)
		}
	}
	if ended := s.claim().GetEnded(); ended.GetStatus() != eventsv1.Status_STATUS_FAILED {
		t.Fatalf("the sixth runner stored %v", ended)
	}
}

func TestHolderThatWritesIsNotTakenOver(t *testing.T) {
	s := started(t)
	lease := events.Lease{Start: 1, Attempt: s.claim().GetAttempt()}
	takeover := events.Claim{Start: 1, Seq: s.state.Turn.Seq, RunnerID: "other"}
	s.do(events.Progress{Lease: lease, Step: &eventsv1.Event{Body: &eventsv1.Event_Text{Text: "alive"}}})
	if _, err := events.Decide(s.state, takeover); !errors.Is(err, events.ErrFenced) {
		t.Fatalf("got %v", err)
	}
}

func TestDamagedTurnCannotComplete(t *testing.T) {
	s := started(t)
	lease := events.Lease{Start: 1, Attempt: s.claim().GetAttempt()}
	s.state = events.Apply(s.state, events.Record{Position: 3, Unreadable: true})
	ended := s.do(events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED, Result: "fine"}).GetEnded()
	if ended.GetError() != "the event at position 3 of the log is unreadable" || ended.GetResult() != "" || s.state.Busy() {
		t.Fatalf("got %v", ended)
	}
}

func TestMissionListsEachFileOnceAndOnlyTheFirst(t *testing.T) {
	s := started(t)
	lease := events.Lease{Start: 1, Attempt: s.claim().GetAttempt()}
	change := func(created, modified []string) {
		changes := &eventsv1.FileChanges{Created: created, Modified: modified}
		s.do(events.Progress{Lease: lease, Step: &eventsv1.Event{Body: &eventsv1.Event_FileChanges{FileChanges: changes}}})
	}
	var many []string
	for i := range events.MaxFiles {
		many = append(many, fmt.Sprintf("n%04d", i))
	}
	change([]string{"z-made"}, []string{"z-edited", "z-remade"})
	change(many, []string{"z-made"})
	change([]string{"a-late", "z-remade"}, []string{"a-later"})

	files := s.do(events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED}).GetEnded().GetMission().GetFiles()
	created := slices.Concat(many[:events.MaxFiles-3], []string{"z-made", "z-remade"})
	if !slices.Equal(files.GetCreated(), created) || !slices.Equal(files.GetModified(), []string{"z-edited"}) {
		t.Errorf("%d are created, and %v modified", len(files.GetCreated()), files.GetModified())
	}
}
