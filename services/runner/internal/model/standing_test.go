package model

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

// asInFormat1 leaves each compaction only its summary, so that a fold must begin at the conversation's first event.
func asInFormat1(steps []*eventsv1.Event) []*eventsv1.Event {
	steps = slices.Clone(steps)
	for i, step := range steps {
		if compacted := step.GetCompacted(); compacted != nil {
			steps[i] = &eventsv1.Event{Body: &eventsv1.Event_Compacted{Compacted: &eventsv1.Compacted{Summary: compacted.GetSummary()}}}
		}
	}
	return steps
}

// effects is all of a transcript that bears on later requests.
func (t *transcript) effects() string {
	var files []string
	for _, f := range t.unsent.files {
		files = append(files, fmt.Sprint(f.caption(), f.key(), f.missionID, f.seen, f.turn < t.album.turn, t.album.refused[f.key()]))
	}
	return fmt.Sprintf("%+v", []any{
		t.request(), files, t.task[:min(len(t.task), maxTask)], t.steers, t.mode.planning, t.mode.brief,
		t.unattended, t.briefed, t.told, t.toldOutput, t.size, t.window, t.album.warned, len(t.open()),
	})
}

// wantSameFromTheStart checks that nothing is lost by folding a turn from the last compaction, after each of its steps.
// The rig asks it of every turn that it finishes.
func wantSameFromTheStart(t *testing.T, turn *runtimetest.Turn) {
	t.Helper()
	steps, history, from := turn.Steps(), turn.Earlier, origin{}
	whole, begins := slices.Clone(history), -1
	for i, past := range history {
		if whole[i].Steps = asInFormat1(past.Steps); freshStart(past.Steps) >= 0 {
			begins = i
		}
	}
	for _, step := range steps {
		if reply := step.GetReply(); reply != nil {
			from = origin{reply.GetKind(), reply.GetProvider(), reply.GetModel(), reply.GetPrefix()}
		}
	}
	for n := range len(steps) + 1 {
		var since []runtimes.Past
		if freshStart(steps[:n]) < 0 && begins < 0 {
			continue
		} else if freshStart(steps[:n]) < 0 {
			since = history[begins:]
		}
		info := turn.Info()
		info.Doubted = min(info.Doubted, n)
		if got, want := fold(from, since, info, steps[:n]).effects(), fold(from, whole, info, asInFormat1(steps[:n])).effects(); got != want {
			t.Fatalf("after %d steps, the fold from the last compaction gives\n%.3000s\nand that from the start\n%.3000s", n, got, want)
		}
	}
}

// A planner that asks and asks is summarized again and again, in turns that have neither its mode nor its task.
func TestAPlanOutlastsCompactionsWithoutTheTurnsBeforeThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.System == summaryInstructions {
			a.Text("GIST")
			return
		}
		a.Usage.Context = 3000 * (r.Steps() + 2)
		a.Thinking("Hmm.")
		a.ToolCall("send", "send", "{}")
		a.ToolCall("ask", "ask_user", `{"question":"And then?"}`)
	}, window(10_000))
	start := command(mockmodel.Anthropic, "the task")
	start.Mode = "plan"
	turn, compactions := runtimetest.New(start), 0
	for range 6 {
		ended := r.finish(turn)
		compactions += count(turn, (*eventsv1.Event).GetCompacted)
		turn = reply(turn, ended, &eventsv1.Started{})
	}
	first := r.last().Messages[0].Text
	if compactions < 2 || len(r.runs["send"]) > 0 || !strings.Contains(first, "the task") || !strings.Contains(first, briefPlan) || r.last().Messages[1].Thinking == "" {
		t.Errorf("after %d compactions and the runs %v, the model read %+v", compactions, r.runs, r.last().Messages)
	}
}

// It is not parallel, since allocations are counted for the whole process.
func TestAFoldAllocatesInLineWithItsTurns(t *testing.T) {
	turn := runtimes.Past{
		Command: &eventsv1.Started{Input: "Go on."}, Ended: &eventsv1.Ended{},
		Steps: []*eventsv1.Event{{Body: &eventsv1.Event_Reply{Reply: &eventsv1.Reply{Blocks: []byte("{}"), Text: "Done."}}}},
	}
	perTurn := func(turns int) uint64 {
		var before, after runtime.MemStats
		history := slices.Repeat([]runtimes.Past{turn}, turns)
		runtime.ReadMemStats(&before)
		folded := fold(origin{}, history, runtimes.Info{}, nil)
		if runtime.ReadMemStats(&after); len(folded.messages) != 2*turns {
			t.Fatalf("%d turns gave %d messages", turns, len(folded.messages))
		}
		return (after.TotalAlloc - before.TotalAlloc) / uint64(turns)
	}
	if short, long := perTurn(200), perTurn(2000); long > 2*short {
		t.Errorf("each of 200 turns took %d bytes, and each of 2,000 took %d", short, long)
	}
}
