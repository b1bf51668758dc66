package model

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func window(tokens int) func(*config.Provider) {
	return func(p *config.Provider) { p.ContextWindow = tokens }
}

// forgetful takes a note and sends, which fills its window, and after a summary only looks.
func forgetful(r *mockmodel.Request, a *mockmodel.Answer) {
	switch {
	case r.System == summaryInstructions:
		a.Text("GIST of ", r.Input())
	case strings.Contains(r.Messages[0].Text, "GIST"):
		mockmodel.Script(calls("look"))(r, a)
	default:
		a.Usage.Context = 7600
		mockmodel.Script(calls(`add_note {"text":"Mind the gap."}`, "send"))(r, a)
	}
}

func TestCompactionSurvivesACrashAtEveryPoint(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point, died := 0, true; died; point++ {
			r := newRig(t, forgetful, window(10_000))
			turn := runtimetest.New(command(format, "the task"))
			died = r.die(turn, point)
			turn = turn.TakeOver()
			ended := r.finish(turn)
			if n := count(turn, (*eventsv1.Event).GetCompacted); n != 1 || turn.Streamed() != "Step 1. Step 1. look done" || len(r.runs["send"]) > 1 {
				t.Fatalf("point %d: got %d compactions, text %q and runs %v", point, n, turn.Streamed(), r.runs)
			}
			r.finish(reply(turn, ended, &eventsv1.Started{Input: "more"}))
			r.wantResults("look done")
			for _, want := range []string{"[Call of send]", "latest message was this.]\n\nthe task", "<notes>\nMind the gap."} {
				if first := r.last().Messages[0].Text; !strings.Contains(first, want) {
					t.Fatalf("point %d: the new prefix lacks %q: %s", point, want, first)
				}
			}
		}
	})
}

// The server's window is far smaller than the configured one, so only its refusals tell.
func TestRefusedRequestIsCompacted(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			switch {
			case len(r.Body) > 20_000:
				a.Fail(http.StatusBadRequest, "prompt is too long")
			case r.System == summaryInstructions:
				a.Text("GIST")
			default:
				a.Text("re ", r.Input())
			}
		})
		turn := runtimetest.New(command(format, strings.Repeat("long ", 10_000)))
		_, err := r.Run(t.Context(), turn)
		wantError(t, err, "context window")
		got := r.finish(reply(turn, failed, &eventsv1.Started{Input: "shorter"})).GetResult()
		if !strings.HasSuffix(got, "GIST\n\n[The summary ends here.]\n\nshorter") {
			t.Errorf("got %q", got)
		}
	})
}

func TestCompactionThatDoesNotHelpIsNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Usage.Context = 8000 // As if the tools alone took that.
		if r.System == summaryInstructions {
			a.Text("GIST")
			return
		}
		mockmodel.Script(calls("look"), calls("look"), calls("look"))(r, a)
	}, window(10_000))
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	r.finish(turn)
	if n := count(turn, (*eventsv1.Event).GetCompacted); n != 1 {
		t.Errorf("got %d compactions", n)
	}
}

func TestServerThatCountsNothingIsCompactedByEstimate(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Usage = mockmodel.Usage{}
		if r.System == summaryInstructions || strings.Contains(r.Input(), "GIST") {
			a.Text("GIST")
			return
		}
		mockmodel.Script(calls("look"), calls("look"), calls("look"))(r, a)
	}, window(10_000))
	r.during = func(context.Context, string) (tool.Result, error) {
		return tool.Result{Content: strings.Repeat("7", 4000)}, nil
	}
	if got := r.finish(runtimetest.New(command(mockmodel.Chat, "go"))).GetResult(); got != "GIST" || len(r.runs["look"]) != 2 {
		t.Errorf("got %.40q after %d calls, want a summary after the second", got, len(r.runs["look"]))
	}
}

func TestSummaryReadsAllOfALongRecord(t *testing.T) {
	t.Parallel()
	fact := regexp.MustCompile(`FACT\d+`)
	r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Text("I know " + strings.Join(fact.FindAllString(r.Input(), -1), " "))
		if r.System == summaryInstructions {
			a.HitTokenLimit() // As a small model that does not stop.
		}
	})
	r.server.TellWindow(smallServer)
	var input, want string
	for i := range 20 {
		input, want = input+fmt.Sprintf("FACT%d %s\n", i, prose(600)), want+fmt.Sprint(" FACT", i)
	}
	turn := runtimetest.New(command(mockmodel.Chat, input))
	if got := r.finish(reply(turn, failed, &eventsv1.Started{Input: "Well?"})).GetResult(); got != "I know"+want {
		t.Errorf("got %q", got)
	}
}

func TestConversationGoesOnWithNoSummary(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]func(*mockmodel.Answer){
		"only thinks":  func(a *mockmodel.Answer) { a.Thinking("Hm."); a.HitTokenLimit() },
		"declines":     (*mockmodel.Answer).Refuse,
		"says nothing": func(*mockmodel.Answer) {},
	} {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if r.System == summaryInstructions {
				answer(a)
			} else {
				a.Text(r.Input())
			}
		}, window(smallServer))
		turn := runtimetest.New(command(mockmodel.Chat, "FIRST "+prose(3000)))
		got := r.finish(reply(turn, failed, &eventsv1.Started{Input: "Well?"})).GetResult()
		if !strings.Contains(got, "gave no summary") || !strings.Contains(got, "FIRST") || !strings.Contains(got, "bytes left out") || len(got) > 3000 {
			t.Errorf("a model that %s read %q", name, got)
		}
	}
}
