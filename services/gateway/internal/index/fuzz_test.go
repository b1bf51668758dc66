package index

import (
	"bytes"
	"testing"

	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/text/messagejson"
	"github.com/houston/houston/pkg/events"
)

// A row that is written and read again is written the same, so its reader and its writer agree on each field.
func FuzzRows(f *testing.F) {
	f.Add([]byte(Mission{First: 3, Conversation: "c", Turns: []Turn{{Number: 1, Start: 3, Scope: "c"}}, Entries: []Entry{{Position: 2, Turn: 1}}, Ties: Ties{Notes: []Note{{Position: 5}}}}.encode()))
	f.Add(bytes.Repeat([]byte{1, 2, 3}, 50))
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Map(func(r rune) rune { return r & 0x7f }, data) // A number that is cut short fails its row's checksum.
		for name, rewrite := range map[string]func(row) row{
			"mission": func(r row) row { return decodeMission("id", r).encode() },
			"agent":   func(r row) row { a := decodeAgent(r); return a.encode() },
			"entry":   func(r row) row { return encodeEntry(decodeEntry(r)) },
		} {
			if once := rewrite(data); !bytes.Equal(rewrite(once), once) {
				t.Fatalf("the row of a %s is %x, and then %x", name, once, rewrite(once))
			}
		}
	})
}

// Of any event that houston can store, skim reads what the whole decoder does.
func FuzzSkim(f *testing.F) {
	const envelope = `{"number":"2","time":"2027-01-02T03:04:05.006Z","missionId":"m","turn":1,"seq":4,"backlog":{"waiting":3},`
	f.Add(envelope + `"started":{"mission":{"scopeKey":"s","title":"é\n"},"lane":2,"entry":"7"}}`)
	f.Add(envelope + `"queued":{"mission":{"conversationId":"c","metadata":{"a":"b"}},"front":true,"steers":"9"}}`)
	f.Add(envelope + `"ended":{"status":"STATUS_CANCELED","interrupted":true,"start":"5","pending":[{}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		given := agentlog.Outline(stream.Message{Data: []byte(text)})
		stored, err := messagejson.Append(nil, given.Event)
		if err != nil || given.Unreadable {
			return
		}
		type essence struct {
			kind, mission, scope, title string
			number, left, time, start   uint64
			turn, seq, lane, waiting    uint32
			withdraws, suspends, asks   bool
		}
		of := func(record events.Record) essence {
			event := record.Event
			left, withdraws := events.Leaving(event)
			return essence{
				events.KindOf(event).Name, event.GetMissionId(), events.EntryOf(record).Scope, event.GetStarted().GetMission().GetTitle(),
				event.GetNumber(), left, timeOf(event), event.GetEnded().GetStart(),
				event.GetTurn(), event.GetSeq(), event.GetStarted().GetLane(), event.GetBacklog().GetWaiting(),
				withdraws, events.Suspends(event), len(event.GetEnded().GetPending()) > 0,
			}
		}
		if skimmed, whole := of(skim(stream.Message{Data: stored})), of(given); skimmed != whole && given.Event.GetTime() != nil {
			t.Fatalf("of %s it reads %+v, and not %+v", stored, skimmed, whole)
		}
	})
}
