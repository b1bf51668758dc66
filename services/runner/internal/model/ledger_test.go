package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var errand = mockmodel.Script(calls("look", "send"), calls(`add_note {"text":"once"}`, "set"))

// errandPoints is two for each step: a briefing, 3 replies, 4 intents, 4 results and a file's change.
const errandPoints = 2 * 13

func errandTurn(format string) *runtimetest.Turn {
	start := command(format, "go")
	start.Mode = "execute"
	return runtimetest.New(start)
}

func TestCrashAtEveryPoint(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point := range errandPoints + 1 {
			r, turn := newRig(t, errand), errandTurn(format)
			if died := r.die(turn, point); died != (point < errandPoints) {
				t.Fatalf("point %d: died is %t", point, died)
			}
			wantRuns, sent := map[string]int{"look": 1, "send": 1, "set": 1}, "send done"
			switch caught := inDoubt(turn); caught {
			case "send":
				wantRuns[caught], sent = len(r.runs[caught]), "Outcome unknown"
			case "look", "set":
				wantRuns[caught] += len(r.runs[caught])
			}

			turn = turn.TakeOver()
			ended := r.finish(turn)
			r.wantResults("look done", sent, "Saved", "set done")
			r.wantGrowth()
			for name, want := range wantRuns {
				if runs := r.runs[name]; len(runs) != want || (want > 1 && (name == "send" || runs[0].ID != runs[1].ID)) {
					t.Errorf("point %d: %s ran as %v, want %d under one id", point, name, runs, want)
				}
			}
			if got := turn.Streamed(); got != "Step 1. Step 2. "+ended.GetResult() || len(turn.Steps()) != errandPoints/2 {
				t.Errorf("point %d: got text %q and %d steps", point, got, len(turn.Steps()))
			}
			if notes, err := workspace.Resume(turn, nil, turn.Steps()).Read(t.Context(), "NOTES.md"); string(notes) != "once\n" {
				t.Errorf("point %d: the notes are %q (%v)", point, notes, err)
			}
		}
	})
}

func TestEveryRunnerDies(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for lifetime := 1; lifetime <= 4; lifetime++ {
			r, turn := newRig(t, errand), errandTurn(format)
			for r.die(turn, lifetime) {
				turn = turn.TakeOver()
			}
			r.wantGrowth()
			if len(r.runs["send"]) > 1 || len(turn.Steps()) != errandPoints/2 {
				t.Errorf("lifetime %d: send ran %d times, in %d steps", lifetime, len(r.runs["send"]), len(turn.Steps()))
			}
		}
	})
}

// The follow-ups go to the same provider twice, which proves that derived results do not vary, and then to the others.
func TestFollowUpAfterEndingAtEveryPoint(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point := range errandPoints {
			r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
				if strings.HasSuffix(r.Input(), "go") {
					errand(r, a)
					return
				}
				a.Thinking("Hm.")
				a.Text("ok")
			})
			turn := errandTurn(format)
			r.die(turn, point)
			var want []string
			for _, step := range turn.Steps() {
				want = append(want, slices.Repeat([]string{"Not started"}, len(step.GetReply().GetToolCalls()))...)
				if step.GetToolStarted() != nil {
					want[slices.Index(want, "Not started")] = "Outcome unknown"
				} else if ended := step.GetToolEnded(); ended != nil {
					want[slices.Index(want, "Outcome unknown")] = ended.GetContent()
				}
			}
			ran, ended := fmt.Sprint(r.runs), []*eventsv1.Ended{canceled, failed}[point/2%2]
			for i, next := range append([]string{format, format}, mockmodel.Formats...) {
				turn = reply(turn, ended, command(next, "and?"))
				ended = r.finish(turn)
				r.wantResults(want...)
				if i == 1 {
					r.wantGrowth()
				}
			}
			if fmt.Sprint(r.runs) != ran {
				t.Errorf("point %d: a follow-up ran a call of the turn that had ended", point)
			}
		}
	})
}

func TestBadCallsAreToldAndNotRun(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		step := calls("no.such!", `send {"to":`, "send [1]", `ask_user {"question":" "}`, "read_file", "look")
		r := newRig(t, mockmodel.Script(step, calls("look")))
		turn := runtimetest.New(command(format, "go"))
		ended := r.finish(turn)
		want := []string{
			"Not started: this agent has no tool", "Not started: the arguments", "Not started: the arguments",
			"The question is empty", "The arguments do not fit", "look done", "look done",
		}
		r.wantResults(want...)
		if len(r.runs["send"]) != 0 || r.runs["look"][0].ID == r.runs["look"][1].ID {
			t.Errorf("got runs %v", r.runs)
		}

		moved := command(format, "and?")
		moved.Settings.Model = "another"
		r.finish(reply(turn, ended, moved))
		r.wantResults(want...)
		first, second := r.last().Messages[1].ToolCalls, r.last().Messages[len(step)+2].ToolCalls
		if first[0].Name != "no_such_" || first[1].Args != "{}" || first[0].ID == second[0].ID {
			t.Errorf("another model was sent %v and %v", first, second)
		}
	})
}

func TestToolErrorIsNotRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls("send", "look")))
	r.during = func(context.Context, string) (tool.Result, error) { return tool.Result{}, errors.New("reset \xff") }
	r.finish(runtimetest.New(command(mockmodel.Chat, "go")))
	r.wantResults(resultUnknown.Content+" The cause: reset \uFFFD", "The call failed: reset")
	if len(r.runs["send"]) != 1 {
		t.Errorf("got runs %v", r.runs)
	}
}

func TestLargeOutputIsSavedAndClipped(t *testing.T) {
	t.Parallel()
	whole := "first" + strings.Repeat("€", 100_000) + "last!"
	r := newRig(t, mockmodel.Script(calls("look")))
	r.during = func(context.Context, string) (tool.Result, error) { return tool.Result{Content: whole}, nil }
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	r.finish(turn)
	path, shown := "tool-output/000000000000000000000000000000c3/"+r.runs["look"][0].ID+".txt", r.last().Results()[0]
	if len(shown) > maxResult+200 || !utf8.ValidString(shown) || !strings.Contains(shown, path+"]\nfirst€") || !strings.HasSuffix(shown, "€last!") {
		t.Errorf("the model read %d bytes: %.200q", len(shown), shown)
	}
	if saved, err := workspace.Resume(turn, nil, turn.Steps()).Read(t.Context(), path); string(saved) != whole {
		t.Errorf("%d of %d bytes were saved (%v)", len(saved), len(whole), err)
	}
}

func TestDrainingLetsACallFinish(t *testing.T) {
	t.Parallel()
	r, first := newRig(t, mockmodel.Script(calls("send", "set"))), runtimetest.New(command(mockmodel.Chat, "go"))
	r.during = func(context.Context, string) (tool.Result, error) {
		first.Drain()
		return tool.Result{Content: "sent"}, nil
	}
	if _, err := r.Run(t.Context(), first); !errors.Is(err, runtimes.ErrHandOver) || inDoubt(first) != "" || len(r.runs["set"]) != 0 {
		t.Fatalf("got %v after %v", err, first.Steps())
	}
	r.during = nil
	r.finish(first.TakeOver())
	r.wantResults("sent", "set done")
}

func TestRetryKeepsEarlierStepsText(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Number == 2 {
			a.Text("lost")
			a.Abandon()
		}
		mockmodel.Script(calls("look"))(r, a)
	})
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	r.finish(turn)
	if !slices.Equal(turn.Syncs(), []string{"Step 1. "}) || turn.Streamed() != "Step 1. look done" {
		t.Errorf("got syncs %q and text %q", turn.Syncs(), turn.Streamed())
	}
}

func TestCallThatAServerRepeatsRunsOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		const repeat = "Not started: it repeats"
		r := newRig(t, mockmodel.Script([]mockmodel.ToolCall{
			{ID: "a", Name: "send"}, {ID: "a", Name: "send", Args: `{"n":1}`}, {ID: "a", Name: "send", Args: `{"n": 1}`},
			{ID: "a", Name: "send", Args: `{"n":2}`}, {ID: "b", Name: "send", Args: `{"n":2}`},
		}))
		r.finish(runtimetest.New(command(format, "go")))
		r.wantResults(repeat, "send done", repeat, "send done", "send done")
	})
}
