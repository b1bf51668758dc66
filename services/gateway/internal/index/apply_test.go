package index

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/timestamppb"
	"pgregory.net/rapid"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// history draws the entries, commands, endings, notes and erasures of two agents, in three lanes.
func history(t *rapid.T) (log []stream.Message) {
	maybe := func(name string) bool { return rapid.Bool().Draw(t, name) }
	blob := func() *eventsv1.Blob {
		if maybe("no blob") {
			return nil
		}
		return &eventsv1.Blob{Size: 9, Chunks: []*eventsv1.Chunk{{Position: rapid.Uint64().Draw(t, "chunk"), Sha256: []byte{0xfb, 0xff}}}}
	}
	type writer struct {
		agent    events.Agent
		missions []string
		// running has each lane's command, and waiting the entries.
		running [3]events.Record
		waiting []events.Record
	}
	var writers []*writer
	org := ids.New(ids.Short)
	// unborn are the children that suspensions have named, with their parents.
	unborn := map[string]*eventsv1.Parent{}
	for range 2 {
		writers = append(writers, &writer{agent: events.Agent{Org: org, ID: ids.New(ids.Short)}})
	}
	for position := range rapid.Uint64Range(1, 60).Draw(t, "events") {
		w := writers[rapid.IntRange(0, 1).Draw(t, "agent")]
		event := &eventsv1.Event{Number: position + 1, Time: timestamppb.New(time.Unix(1e9, int64(position)*7e6)), Seq: uint32(position) + 1, Spilled: blob()}
		record, lane := events.Record{Position: position + 1, Event: event}, rapid.Uint32Range(0, 2).Draw(t, "lane")
		of := func(id string) func(events.Record) bool {
			return func(r events.Record) bool { return r.Event.GetMissionId() == id }
		}
		idle := slices.DeleteFunc(append(slices.Clip(w.missions), ids.New(ids.Long)), func(id string) bool { return slices.ContainsFunc(w.running[:], of(id)) })
		id := rapid.SampledFrom(idle).Draw(t, "mission")
		if !slices.Contains(w.missions, id) {
			w.missions = append(w.missions, id)
		}
		carried := func(id string) *eventsv1.Mission {
			return &eventsv1.Mission{ConversationId: id, Title: `"ended":{}`, Scope: id[len(id)-1:], ScopeKey: id, CreatedAt: event.GetTime(), ScheduleId: id[:1], Metadata: map[string]string{"a": id, "b": "\""}}
		}
		var key *eventsv1.Idempotency
		if maybe("key") {
			key = &eventsv1.Idempotency{KeyHash: []byte{0xff, byte(position)}, RequestHash: []byte{0xfe}}
		}
		command, storedIn := w.running[lane].Event, uint32(0)
		switch kind := rapid.IntRange(0, 12).Draw(t, "kind"); {
		case kind == 0, kind == 10:
			event.MissionId, w.waiting = id, append(w.waiting, record)
			queued := &eventsv1.Queued{Mission: carried(id), Input: "\u2028\"", Idempotency: key, Front: maybe("front")}
			switch event.Body = (&eventsv1.Event_Queued{Queued: queued}); rapid.IntRange(0, 5).Draw(t, "entry") {
			case 0:
				queued.StartAt = event.GetTime()
			case 1:
				queued.Woken = &eventsv1.Woken{Cause: events.WokenByTime}
			case 2:
				queued.Tick, queued.Follows = &eventsv1.Tick{ScheduleId: "daily", MissionId: id}, w.missions[0]
			default:
				queued.Mission.Parent = unborn[id]
				delete(unborn, id)
			}
		case kind == 11:
			event.MissionId, event.Body = id, &eventsv1.Event_Signaled{Signaled: &eventsv1.Signaled{Name: "paid", Idempotency: key}}
		case kind == 12:
			event.MissionId, event.Body = id, &eventsv1.Event_Handled{Handled: &eventsv1.Handled{Position: position + 1 - rapid.Uint64Range(0, min(position, 3)).Draw(t, "back")}}
		case command != nil:
			mission := carried(command.GetMissionId())
			if maybe("files") {
				mission.Files = &eventsv1.FileChanges{Created: []string{"a"}}
			}
			status := eventsv1.Status(min(rapid.IntRange(0, 6).Draw(t, "status"), 4))
			event.MissionId, event.Turn, storedIn, w.running[lane] = command.GetMissionId(), command.GetTurn(), lane, events.Record{}
			event.Body = &eventsv1.Event_Ended{Ended: &eventsv1.Ended{Status: status, Mission: mission, Workspace: blob(), Interrupted: maybe("interrupted")}}
			switch ended := event.GetEnded(); {
			case events.Suspends(event) && maybe("children"):
				other, child := writers[rapid.IntRange(0, 1).Draw(t, "delegate")], ids.New(ids.Long)
				other.missions, unborn[child] = append(other.missions, child), &eventsv1.Parent{Agent: w.agent.ID, Id: command.GetMissionId()}
				ended.Wait = &eventsv1.Wait{Children: []*eventsv1.Child{{CallId: "a", Agent: other.agent.ID, Id: child}, {CallId: "b", Remote: true}}}
			case events.Suspends(event):
				ended.Wait = &eventsv1.Wait{Signal: "paid", Until: event.GetTime()}
			case maybe("waits"):
				if ended.Pending = []*eventsv1.Interaction{{Id: "call"}}; maybe("deadline") {
					ended.AnswerBy = event.GetTime()
				}
			case maybe("abandons"):
				ended.Abandoned = []*eventsv1.Child{{Remote: true}}
			}
		case kind == 1:
			event.Body = &eventsv1.Event_Erased{Erased: &eventsv1.Erased{MissionId: id}}
		case kind == 2:
			event.Body = &eventsv1.Event_Erased{Erased: &eventsv1.Erased{Floor: position/2 + 1}}
		case kind == 3:
			event.Body = &eventsv1.Event_ScopeSet{ScopeSet: &eventsv1.ScopeSet{ScopeKey: id, Workspace: blob()}}
		default:
			started := &eventsv1.Started{
				Mission: carried(id), Lane: lane, Input: "\u2028\"", Workspace: blob(), OwnFiles: blob(), Previous: &eventsv1.Span{End: position / 2}, Idempotency: key,
			}
			if at := slices.IndexFunc(w.waiting, of(id)); at >= 0 {
				started.Entry, w.waiting = w.waiting[at].Position, slices.Delete(w.waiting, at, at+1)
			}
			event.MissionId, event.Turn, w.running[lane] = id, uint32(position)+1, record
			event.Body = &eventsv1.Event_Started{Started: started}
		}
		if event.GetEnded() == nil {
			event.Backlog = &eventsv1.Backlog{Waiting: uint32(len(w.waiting)), Paused: maybe("paused")}
		}
		data, err := protojson.Marshal(event)
		if err != nil {
			t.Fatal(err)
		}
		log = append(log, stream.Message{Subject: w.agent.LaneSubject(storedIn, events.KindOf(event).Class), Position: record.Position, Data: data})
	}
	return log
}

func openScratch(t *testing.T) *bbolt.DB {
	db, err := openBolt(filepath.Join(t.TempDir(), "index.db"), false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// rowsOf applies a log in batches of a size, and leaves the file empty again.
func rowsOf(t rapid.TB, db *bbolt.DB, log []stream.Message, decode func(stream.Message) events.Record, size int) map[string]string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	must(db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err }))
	x := &Index{alarmed: make(chan struct{})}
	x.file.Store(newFile(db))
	for batch := range slices.Chunk(log, size) {
		must(x.apply(0, batch, decode))
	}
	rows := map[string]string{}
	must(db.Update(func(tx *bbolt.Tx) error {
		for _, name := range tableNames {
			must(tx.Bucket(partitionKey(0)).Bucket([]byte(name)).ForEach(func(key, value []byte) error {
				rows[fmt.Sprintf("%s %q", name, key)] = fmt.Sprintf("%q", value)
				return nil
			}))
		}
		return tx.DeleteBucket(partitionKey(0))
	}))
	return rows
}

func TestSkimmedBatchesGiveTheRowsOfWholeEventsOneByOne(t *testing.T) {
	db := openScratch(t)
	rapid.Check(t, func(t *rapid.T) {
		log := history(t)
		if got, want := rowsOf(t, db, log, skim, rapid.IntRange(1, 60).Draw(t, "batch")), rowsOf(t, db, log, agentlog.Outline, 1); len(want) == 0 || !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestErasuresFreeTheRowsOfTheirMissions(t *testing.T) {
	db, agent := openScratch(t), events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)}
	var log []stream.Message
	var inbox events.State
	var head uint64
	commit := func(state *events.State, command events.Command) events.Record {
		event, err := events.Decide(*state, command)
		if err != nil {
			t.Fatal(err)
		}
		data, err := protojson.Marshal(event)
		if err != nil {
			t.Fatal(err)
		}
		head++
		record := events.Record{Position: head, Event: event}
		*state = events.Apply(*state, record)
		if class := events.KindOf(event).Class; class.Indexed() {
			log = append(log, stream.Message{Subject: agent.LaneSubject(state.Lane, class), Position: head, Data: data})
		}
		return record
	}
	// Each mission has two turns, and gives its id to its conversation and scope, so all of its rows hold that id.
	missions, ends := []string{ids.New(ids.Long), ids.New(ids.Long), ids.New(ids.Long), ids.New(ids.Long)}, []uint64{}
	for _, id := range missions {
		for turn := range uint32(2) {
			started := &eventsv1.Started{Lane: 1 + turn, Mission: &eventsv1.Mission{ConversationId: id, ScopeKey: id, Metadata: map[string]string{"id": id}}}
			lane := events.Begin(commit(&inbox, events.Start{MissionID: id, Turn: turn + 1, Started: started}))
			lease := events.Lease{Start: head, Attempt: 1}
			commit(&lane, events.Claim{Start: lease.Start, Seq: lane.Turn.Seq, RunnerID: "runner"})
			commit(&lane, events.End{Lease: lease, Status: eventsv1.Status_STATUS_COMPLETED})
		}
		ends = append(ends, head)
	}

	for _, c := range []struct {
		erased *eventsv1.Erased
		left   []string
		// notices counts the feed's rows: four for a mission, and one for an erasure.
		notices int
	}{
		{&eventsv1.Erased{MissionId: missions[2]}, []string{missions[0], missions[1], missions[3]}, 13},
		{&eventsv1.Erased{Floor: ends[0] + 1}, []string{missions[1], missions[3]}, 10},
		{&eventsv1.Erased{Removed: true}, nil, 1},
	} {
		commit(&inbox, events.Erase{Erased: c.erased})
		want := map[string]int{"notices": c.notices}
		for _, id := range c.left {
			want["missions "+id], want["lists "+id], want["conversations "+id] = 2, 2, 2 // Its conversation lists it too.
			want["terms"]++
		}
		for _, size := range []int{1, len(log)} {
			got := map[string]int{}
			for key, value := range rowsOf(t, db, log, skim, size) {
				table, _, _ := strings.Cut(key, " ")
				if table == "notices" || table == "terms" {
					got[table]++
					continue
				}
				for _, id := range missions {
					if table != "agents" && strings.Contains(key+value, id) {
						got[table+" "+id]++
					}
				}
			}
			if !maps.Equal(got, want) {
				t.Errorf("after %v, in batches of %d: got the rows %v, want %v", c.erased, size, got, want)
			}
		}
	}
}
