package index

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

var someAgent, someMission = events.Agent{Org: ids.New(ids.Short), ID: ids.New(ids.Short)}, ids.New(ids.Long)

func everyBody() (names []string) {
	bodies := (*eventsv1.Event)(nil).ProtoReflect().Descriptor().Oneofs().ByName("body").Fields()
	for i := range bodies.Len() {
		names = append(names, string(bodies.Get(i).Name()))
	}
	return names
}

// blankAt is a stored event with an empty body. With no mission and turn, it is outside any.
func blankAt(t *testing.T, position uint64, body, missionID string, turn uint32) stream.Message {
	kind := events.KindNamed(body)
	event := kind.Blank()
	event.Number, event.MissionId, event.Turn = position, missionID, turn
	data, err := protojson.Marshal(event)
	if err != nil {
		t.Fatal(err)
	}
	return stream.Message{Subject: someAgent.Subject(kind.Class), Position: position, Data: data}
}

func TestSkimGivesEveryBodyTheKindOfItsOutline(t *testing.T) {
	for _, body := range everyBody() {
		for _, message := range []stream.Message{blankAt(t, 1, body, someMission, 1), blankAt(t, 1, body, "", 0)} {
			if got, want := events.KindOf(skim(message).Event).Name, events.KindOf(agentlog.Outline(message).Event).Name; got != want || got != body {
				t.Errorf("%s is skimmed as %q, and outlined as %q", message.Data, got, want)
			}
		}
	}
}

// tablesWithRows leaves out the two that every event writes.
func tablesWithRows(t *testing.T, log ...stream.Message) string {
	names := map[string]bool{}
	for key := range rowsOf(t, openScratch(t), log, skim, 1) {
		if name, _, _ := strings.Cut(key, " "); name != "agents" && name != "root" {
			names[name] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " ")
}

func TestEveryIndexedKindLeavesItsRows(t *testing.T) {
	started, queued := blankAt(t, 1, "started", someMission, 1), blankAt(t, 2, "queued", someMission, 0)
	steered := blankAt(t, 3, "steered", someMission, 1)
	steered.Data = bytes.Replace(steered.Data, []byte("{}"), []byte(`{"entry":"2"}`), 1)
	scopeSet := blankAt(t, 1, "scope_set", "", 0)
	scopeSet.Data = bytes.Replace(scopeSet.Data, []byte("{}"), []byte(`{"scopeKey":"shared","workspace":{}}`), 1)
	skipped := blankAt(t, 1, "skipped", "", 0)
	skipped.Data = bytes.Replace(skipped.Data, []byte("{}"), []byte(`{"scheduleId":"daily"}`), 1)
	suspended := func(wait string) stream.Message {
		ended := blankAt(t, 2, "ended", someMission, 1)
		ended.Data = bytes.Replace(ended.Data, []byte("{}"), []byte(`{"status":"STATUS_SUSPENDED","wait":`+wait+`}`), 1)
		return ended
	}
	note := func(body, fields string) stream.Message {
		message := blankAt(t, 3, body, someMission, 0)
		message.Data = bytes.Replace(message.Data, []byte("{}"), []byte(fields), 1)
		return message
	}
	delayed := queued
	delayed.Data = bytes.Replace(queued.Data, []byte("{}"), []byte(`{"startAt":"2100-01-01T00:00:00Z"}`), 1)
	cases := map[string]struct {
		log    []stream.Message
		tables string
	}{
		"started":       {[]stream.Message{started}, "lists missions notices open usage"},
		"ended":         {[]stream.Message{started, blankAt(t, 2, "ended", someMission, 1)}, "lists missions notices outcomes usage"},
		"queued":        {[]stream.Message{queued}, "backlogged entries heads lists missions notices usage waiters"},
		"steered":       {[]stream.Message{started, queued, steered}, "lists missions notices open usage"},
		"signaled":      {[]stream.Message{started, suspended(`{"signal":"paid"}`), note("signaled", `{"name":"Paid"}`)}, "alarms lists missions notices suspended timers usage"},
		"reported":      {[]stream.Message{started, suspended(`{"children":[{"callId":"c","remote":true}]}`), note("reported", `{"callId":"c"}`)}, "alarms lists missions notices suspended timers usage"},
		"handled":       {[]stream.Message{delayed, note("handled", `{"position":"2"}`)}, "backlogged entries heads lists missions notices usage waiters"},
		"push_set":      {[]stream.Message{started, note("push_set", `{"id":"a","webhook":{}}`), blankAt(t, 4, "ended", someMission, 1)}, "alarms lists missions notices outcomes timers usage"},
		"skipped":       {[]stream.Message{skipped}, "loose ticks"},
		"queue_set":     {[]stream.Message{blankAt(t, 1, "queue_set", "", 0)}, "loose"},
		"scope_set":     {[]stream.Message{scopeSet}, "holders scopes"},
		"workspace_set": {[]stream.Message{blankAt(t, 1, "workspace_set", "", 0)}, "loose"},
		"erased":        {[]stream.Message{blankAt(t, 1, "erased", "", 0)}, "loose notices"},
	}
	for _, body := range everyBody() {
		c, decided := cases[body]
		if indexed := events.KindNamed(body).Class.Indexed(); indexed != decided {
			t.Errorf("%s is indexed (%t), and has a case here (%t): decide in draft.apply what rows it leaves", body, indexed, decided)
		} else if got := tablesWithRows(t, c.log...); got != c.tables {
			t.Errorf("%s leaves rows in %q, want %q", body, got, c.tables)
		}
	}
}

func TestASuspensionWhoseCommandWasFreedLeavesWithItsErasure(t *testing.T) {
	suspension, erasure := blankAt(t, 3, "ended", someMission, 1), blankAt(t, 5, "erased", "", 0)
	suspension.Data = bytes.Replace(suspension.Data, []byte("{}"), []byte(`{"status":"STATUS_SUSPENDED","wait":{"signal":"paid"}}`), 1)
	erasure.Data = bytes.Replace(erasure.Data, []byte("{}"), []byte(`{"missionId":"`+someMission+`"}`), 1)
	queued := blankAt(t, 1, "queued", someMission, 0)
	if got, want := tablesWithRows(t, queued, suspension, erasure), tablesWithRows(t, queued, erasure); got != want {
		t.Errorf("it leaves rows in %q, want %q", got, want)
	}
}

func TestDamagedEventsAreNotTakenForLooseOnes(t *testing.T) {
	garbled := blankAt(t, 1, "erased", "", 0)
	garbled.Data = garbled.Data[1:]
	for _, message := range []stream.Message{garbled, blankAt(t, 1, "started", "", 1)} {
		if got := tablesWithRows(t, message); got != "" {
			t.Errorf("%s leaves rows in %q", message.Data, got)
		}
	}
}
