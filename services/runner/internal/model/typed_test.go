package model

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

const (
	triage  = `{"type":"object","properties":{"priority":{"type":"integer","maximum":3}},"required":["priority"]}`
	fitting = `{"priority":2}`
)

func typed(format, schema string) *runtimetest.Turn {
	start := command(format, "Triage it.")
	start.Settings.OutputSchema = schema
	return runtimetest.New(start)
}

// answering gives each answer in turn, by how many the conversation holds, and then the last again.
func answering(answers ...string) mockmodel.Handler {
	return func(r *mockmodel.Request, a *mockmodel.Answer) {
		a.Thinking("Let me see.")
		a.Text(answers[min(len(r.Messages)/2, len(answers)-1)])
	}
}

func TestVendorsAreGivenTheSchemaBesideTools(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, answering(fitting), func(p *config.Provider) {
			if p.DefaultModel = "gpt-6"; p.Kind == config.KindAnthropic {
				p.DefaultModel = "claude-sonnet-5-5"
			}
		})
		turn := typed(format, triage)
		turn.About.Command.Settings.Effort = "low"
		complete(t, r.Runtime, turn, fitting)
		r.wantRead("Triage it.", triage)
		if last := r.last(); last.OutputSchema == nil || len(last.Tools) == 0 || !strings.Contains(string(last.Body), `"low"`) || r.server.Calls() != 1 {
			t.Errorf("after %d calls, got %s", r.server.Calls(), last.Body)
		}
	})
}

func TestOtherServersAreGivenItOnlyOnceToolsAreDone(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, answering("It is urgent.", fitting))
		complete(t, r.Runtime, typed(format, triage), fitting)
		if seen := r.seen(); len(seen) != 2 || seen[0].OutputSchema != nil || seen[1].OutputSchema == nil {
			t.Errorf("got %d requests, the last %s", len(seen), r.last().Body)
		}
	})
}

func TestInstructionsDoWhereStructuredOutputDoesNot(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		const fenced = "Here:\n```json\n" + fitting + "\n```"
		for words, status := range map[string]int{"no": http.StatusBadRequest, "JSON schema conversion failed": http.StatusInternalServerError} {
			r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
				if r.OutputSchema != nil {
					a.Fail(status, words)
				}
				a.Text(fenced)
			})
			r.toolbox = box{}
			for _, schema := range []string{triage, `{"not":{"type":"string"}}`, triage} {
				complete(t, r.Runtime, typed(format, schema), fenced)
				r.wantRead(schema)
			}
			if r.server.Calls() != 5 { // One schema's refusal says nothing of the next.
				t.Errorf("%s: got %d calls", words, r.server.Calls())
			}
		}
	})
}

func TestAnswerGoesBackTwiceWhereverItsTurnDies(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point, died := 0, true; died; point++ {
			r := newRig(t, answering("", `{"priority":9}`, fitting))
			turn := typed(format, triage)
			died = r.die(turn, point)
			complete(t, r.Runtime, turn.TakeOver(), fitting)
			r.wantRead("it is empty", "/priority")
			r.wantGrowth()
		}
	})
}

func TestThirdMisfitFailsTheTurnAndNotTheNext(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point := range 7 {
			r := newRig(t, answering("No.", "No.", `{"priority":9}`, fitting))
			turn := typed(format, triage)
			r.die(turn, point)
			turn = turn.TakeOver()
			_, err := r.Run(t.Context(), turn)
			if wantError(t, err, "did not fit the output schema in 3 tries", "/priority"); turn.Streamed() != "" {
				t.Errorf("at point %d, %q is left in the stream", point, turn.Streamed())
			}
			complete(t, r.Runtime, reply(turn, failed, &eventsv1.Started{Input: "Again."}), fitting)
		}
	})
}

func TestMisfitsAreCountedAcrossAWait(t *testing.T) {
	t.Parallel()
	r := waitingRig(t)
	r.connections = newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if len(r.Messages) == 5 {
			a.ToolCall("call", "wait_for_signal", `{"name":"go"}`)
		} else {
			a.Text("No.")
		}
	}).connections
	turn := typed(mockmodel.Anthropic, triage)
	turn = turn.Wake(r.suspend(turn, "signal"), "signal")
	_, err := r.Run(t.Context(), turn)
	if wantError(t, err, "in 3 tries"); count(turn, (*eventsv1.Event).GetReply) != 4 {
		t.Errorf("got %v", turn.Steps())
	}
}

func TestPlansAndQuestionsAreNotHeldToTheSchema(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, answering("My plan.", fitting))
		r.toolbox = box{}
		turn := typed(format, triage)
		turn.About.Command.Mode = "plan"
		ended := r.finish(turn)
		if ended.GetResult() != "My plan." || strings.Contains(strings.ToLower(string(r.last().Body)), "schema") {
			t.Errorf("got %v after %s", ended, r.last().Body)
		}
		complete(t, r.Runtime, reply(turn, ended, &eventsv1.Started{Input: "Go."}), fitting)
		r.wantRead(triage)

		r = newRig(t, mockmodel.Script(calls(tool.Ask.Name+` {"question":"Which?"}`)))
		if ended := r.finish(typed(format, triage)); len(ended.GetPending()) != 1 || r.server.Calls() != 1 {
			t.Errorf("got %v after %d calls", ended, r.server.Calls())
		}
	})
}

func TestSchemaIsToldWhenItChanges(t *testing.T) {
	t.Parallel()
	const other = `{"type":"object"}`
	r := newRig(t, answering(fitting))
	turn := typed(mockmodel.Anthropic, triage)
	for _, next := range []struct{ schema, told string }{{triage, briefSameSchema}, {other, briefSchema + other}, {"", briefNoSchema}, {"", "Next."}} {
		turn = reply(turn, r.finish(turn), typed(mockmodel.Anthropic, next.schema).About.Command)
		turn.About.Command.Input = "Next."
		if r.finish(turn); !strings.HasSuffix(r.last().Input(), next.told) {
			t.Errorf("with %q, got %q", next.schema, r.last().Input())
		}
		turn = turn.TakeOver()
	}
	r.wantGrowth()
}
