package events

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
)

func TestEachBodyHasOneRowOfKinds(t *testing.T) {
	if len(kinds) != bodies.Fields().Len() {
		t.Errorf("%d bodies have %d rows", bodies.Fields().Len(), len(kinds))
	}
	for i := range bodies.Fields().Len() {
		name := string(bodies.Fields().Get(i).Name())
		kind := KindOf(Kind{Name: name}.Blank())
		if kind.Name != name || kind.Role == 0 || (kind.Class != ClassProgress && !kind.Class.Indexed()) {
			t.Errorf("%s needs a row in kinds, with a class and a role: it has %+v", name, kind)
		}
		class := ClassProgress
		if name == "steered" {
			class = ClassQueue // An index must see its entry leave the queue.
		}
		if kind.Role != RoleRule && (kind.Class != class || kind.shorten == nil) {
			t.Errorf("%s comes from a runtime, so it is of class %s, and may be of any size", name, class)
		}
	}
}

func TestAnOutlineKeepsTheBodyThatAnIndexReads(t *testing.T) {
	for _, kind := range kinds {
		whole := kind.Blank()
		if outline := Outline(whole); outline != nil && kind.Class.Indexed() && KindOf(outline).Name != kind.Name {
			t.Errorf("a large %s loses its body", kind.Name)
		}
		if !proto.Equal(whole, kind.Blank()) {
			t.Errorf("outlining changed the whole %s", kind.Name)
		}
	}
}

func TestOnlyWhatRuntimesWriteIsTakenAsProgress(t *testing.T) {
	held := State{Turn: Turn{Start: 1, MissionID: "m", Attempt: 1, Holder: "runner"}}
	var taken []string
	for _, kind := range append(slices.Clone(kinds), Kind{}) {
		if _, err := Decide(held, Progress{Lease: Lease{Start: 1, Attempt: 1}, Step: kind.Blank()}); err == nil {
			taken = append(taken, kind.Name)
		}
	}
	if want := "steered text thinking sync reply tool_started tool_ended file_changes delegated briefing warned awaits_worker retrying dismissed rehearsed compacted"; strings.Join(taken, " ") != want {
		t.Errorf("got %v, want %s", taken, want)
	}
}
