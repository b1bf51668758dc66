package model

import (
	"reflect"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
)

const order = `{"to":"ada","cents":12345678901234567890}`

// guarded runs a first turn of an agent that needs approval to send.
func guarded(r *rig, format string) (*runtimetest.Turn, *eventsv1.Ended) {
	start := command(format, "go")
	start.Settings.Approvals = []string{"send"}
	turn := runtimetest.New(start)
	return turn, r.finish(turn)
}

func answer(step *eventsv1.Interaction, approved bool) []*eventsv1.Approval {
	return []*eventsv1.Approval{{Id: step.GetId(), Approved: approved}}
}

func TestApprovedCallRunsOnceWhereverItsTurnDies(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		const points = 2 * 5 // Two intents, two results and the answer.
		for i := range 2 * points {
			point, takenOver := i%points, i < points
			r := newRig(t, mockmodel.Script(calls("look", "send "+order, "set")))
			turn, ended := guarded(r, format)
			step := ended.GetPending()[0]
			if len(r.runs) != 1 || step.GetArgs() != order || !strings.Contains(ended.GetResult(), order) || turn.Streamed() != ended.GetResult() {
				t.Fatalf("got runs %v, text %q and ending %v", r.runs, turn.Streamed(), ended)
			}
			if again := r.finish(turn.TakeOver()); again.GetPending()[0].GetId() != step.GetId() || len(r.seen()) != 1 {
				t.Fatalf("a takeover ended with %v, not %v", again, ended)
			}

			turn = reply(turn, ended, &eventsv1.Started{Approvals: answer(step, true)})
			if !r.die(turn, point) {
				t.Fatalf("the turn did not reach point %d", point)
			}
			sent, wantRuns := "send done", 1
			if inDoubt(turn) == "send" {
				sent, wantRuns = "Outcome unknown", len(r.runs["send"])
			} else if point == 0 && !takenOver {
				sent, wantRuns = "Not started", 0
			}
			if ended = canceled; takenOver {
				turn = turn.TakeOver()
				ended = r.finish(turn)
			}
			for range 2 {
				turn = reply(turn, ended, &eventsv1.Started{Input: "again", Approvals: answer(step, true)})
				ended = r.finish(turn)
			}
			r.wantResults("look done", sent, "")
			r.wantGrowth()
			runs := r.runs["send"]
			if len(runs) != wantRuns || len(runs) > 1 || (len(runs) == 1 && (runs[0].ID != step.GetId() || string(runs[0].Args) != order)) {
				t.Errorf("point %d, taken over %t: send ran as %v, want %d", point, takenOver, runs, wantRuns)
			}
		}
	})
}

func TestAnswersToApprovals(t *testing.T) {
	t.Parallel()
	const overtaken = "Not started: it came after"
	for name, c := range map[string]struct {
		approve  []bool
		change   func(*rig, *eventsv1.Started)
		canceled bool
		want     []string
	}{
		"both":            {approve: []bool{true, true}, want: []string{"send done", "set done", "send done"}},
		"only the first":  {approve: []bool{true}, want: []string{"send done", "set done", "Denied"}},
		"only the second": {approve: []bool{false, true}, want: []string{"Denied", overtaken, "send done"}},
		"in words":        {change: func(_ *rig, s *eventsv1.Started) { s.Input = "yes, approved" }, want: []string{"Denied", overtaken, "Denied"}},
		"never claimed":   {approve: []bool{false, true}, canceled: true, want: []string{"Denied", overtaken, "Not started: the turn ended"}},
		"in plan mode": {
			approve: []bool{true}, change: func(_ *rig, s *eventsv1.Started) { s.Mode = "plan" },
			want: []string{"Not started: in plan mode", "Not started: in plan mode", "Denied"},
		},
		"the tool has gone": {
			approve: []bool{true}, change: func(r *rig, _ *eventsv1.Started) { r.without = "send" },
			want: []string{"Not started: this agent has no tool", "set done", "Denied"},
		},
		"the settings changed": {
			approve: []bool{true}, want: []string{"send done", "Not started: this tool now needs", "Denied"},
			change: func(_ *rig, s *eventsv1.Started) {
				s.Settings = &eventsv1.Settings{Provider: mockmodel.Responses, Approvals: []string{"set"}}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, mockmodel.Script(calls("send", "set", "send")))
			turn, ended := guarded(r, mockmodel.Anthropic)
			message := &eventsv1.Started{}
			for i, approved := range c.approve {
				message.Approvals = append(message.Approvals, answer(ended.GetPending()[i], approved)...)
			}
			if c.change != nil {
				c.change(r, message)
			}
			if turn = reply(turn, ended, message); c.canceled {
				turn = reply(turn, canceled, &eventsv1.Started{Input: "well?"})
			}
			r.finish(turn)
			r.wantResults(c.want...)
			if got, want := len(r.runs["send"])+len(r.runs["set"]), strings.Count(strings.Join(c.want, ""), "done"); got != want {
				t.Errorf("got runs %v, want %d", r.runs, want)
			}
		})
	}
}

func TestPlanQuestionAndCarryingOut(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		write := calls("send", `write_file {"path":"a","content":"b"}`)
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			steps := [][]mockmodel.ToolCall{calls("look", `ask_user {"question":"Which?"}`, "look"), write}
			if strings.Contains(r.Input(), briefCarryOut) {
				steps = append(steps, write)
			}
			mockmodel.Script(steps...)(r, a)
		})
		start := command(format, "go")
		start.Mode = "plan"
		turn := runtimetest.New(start)
		ended := r.finish(turn)
		if step := ended.GetPending()[0]; step.GetKind() != "question" || step.GetText() != "Which?" || ended.GetResult() != "Step 1. \n\nWhich?" {
			t.Fatalf("got %v", ended)
		}

		turn = reply(turn, ended, &eventsv1.Started{Input: "That one.", Mode: "auto"})
		ended = r.finish(turn)
		planned := []string{"look done", resultAnswered.Content, resultOvertaken.Content, "Not started: in plan mode", "Not started: in plan mode"}
		r.wantResults(planned...)
		if step := ended.GetPending()[0]; step.GetKind() != "plan_ready" || step.GetText() != ended.GetResult() || r.last().Input() != briefPlan+"\n\nThat one." {
			t.Fatalf("got %v after the input %q", ended, r.last().Input())
		}
		if before := r.last().Messages[5]; format != mockmodel.Anthropic && (before.Role != "assistant" || before.Text != "Which?") {
			t.Errorf("the answer followed %+v", before)
		}
		if len(r.runs["send"]) != 0 || count(turn, (*eventsv1.Event).GetToolStarted) != 0 {
			t.Fatalf("plan mode ran %v", turn.Steps())
		}

		ended = r.finish(reply(turn, ended, &eventsv1.Started{Input: "Do it.", Mode: "auto"}))
		r.wantResults(append(planned, "send done", "")...)
		r.wantGrowth()
		if len(ended.GetPending()) != 0 || !reflect.DeepEqual(r.last().Tools, r.seen()[0].Tools) || r.last().System != "Be brief." {
			t.Errorf("got %v, or the mode changed the prefix", ended)
		}
	})
}

func TestNotesAreToldWhenTheyChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls(`add_note {"text":"Ada likes tables."}`)))
	turn := runtimetest.New(command(mockmodel.Anthropic, "go"))
	ended := r.finish(turn)
	for _, told := range []bool{true, false} {
		turn = reply(turn, ended, &eventsv1.Started{Input: "more"})
		ended = r.finish(turn)
		if got := r.last().Input(); strings.Contains(got, "Ada likes tables.") != told || !strings.HasSuffix(got, "more") {
			t.Errorf("got the input %q; notes wanted: %t", got, told)
		}
	}
	r.wantGrowth()
}
