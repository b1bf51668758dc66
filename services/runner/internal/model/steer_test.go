package model

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var interrupted = &eventsv1.Ended{Status: eventsv1.Status_STATUS_CANCELED, Interrupted: true}

// looksOnce looks twice in its first step and then answers, with signed thinking each time.
func looksOnce(r *mockmodel.Request, a *mockmodel.Answer) {
	a.Thinking("hm")
	if len(r.Messages) > 1 {
		a.Text("re ", r.Input())
		return
	}
	a.Text("Looking. ")
	a.ToolCall("first", "look", `{"at":1}`)
	a.ToolCall("second", "set", `{}`)
}

// said is what the user says in a request.
func said(request *mockmodel.Request) (texts []string) {
	for _, message := range request.Messages {
		if message.Role == "user" && message.Text != "" {
			texts = append(texts, message.Text)
		}
	}
	return texts
}

// sendDuring has a tool's first run send messages that steer the turn.
func (r *rig) sendDuring(turn *runtimetest.Turn, name string, inputs ...string) {
	r.during = func(_ context.Context, running string) (tool.Result, error) {
		if running == name {
			for _, input := range inputs {
				turn.Send(input)
			}
			inputs = nil
		}
		return tool.Result{Content: running + " done"}, nil
	}
}

func TestASteerFollowsTheResultsAndStaysInTheHistory(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, looksOnce)
		turn := runtimetest.New(command(format, "the task"))
		turn.Send("early")
		r.sendDuring(turn, "look", "one", "two")
		ended := r.finish(turn)
		if ended.GetResult() != "re one\n\ntwo" || len(r.runs["set"]) != 1 || len(r.seen()) != 2 {
			t.Errorf("got %q after %d requests and the runs %v", ended.GetResult(), len(r.seen()), r.runs)
		}
		r.finish(reply(turn, ended, &eventsv1.Started{Input: "next"}))
		r.wantGrowth()
		r.wantResults("look done", "set done")
		if got := said(r.last()); !slices.Equal(got, []string{"the task\n\nearly", "one\n\ntwo", "next"}) {
			t.Errorf("the user said %q", got)
		}
	})
}

// struck is a turn whose runner dies as soon as it has stored a message that steers.
type struck struct{ *runtimetest.Turn }

func (s struck) Steer(ctx context.Context) ([]*eventsv1.Event, error) {
	if steps, err := s.Turn.Steer(ctx); len(steps) == 0 {
		return nil, err
	}
	s.Break(errDied)
	return nil, errDied
}

func TestASteerIsReadOnceWhereverTheRunnerDies(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		for point, died := -1, true; died; point++ {
			r := newRig(t, looksOnce)
			turn := runtimetest.New(command(format, "the task"))
			r.sendDuring(turn, "look", "turn left")
			if point >= 0 {
				died = r.die(turn, point)
			} else if _, err := r.Run(t.Context(), struck{turn}); !errors.Is(err, errDied) {
				t.Fatalf("got %v", err)
			}
			if turn = turn.TakeOver(); len(r.runs["look"]) == 0 {
				r.sendDuring(turn, "look", "turn left")
			}
			r.finish(turn)
			r.wantGrowth()
			if got := said(r.last()); !slices.Equal(got, []string{"the task", "turn left"}) || count(turn, (*eventsv1.Event).GetSteered) != 1 {
				t.Fatalf("point %d: the user said %q in the steps %v", point, got, turn.Steps())
			}
		}
	})
}

func TestASteerThatNoStepWouldFollowIsLeft(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]struct {
		calls    []mockmodel.ToolCall
		settings *eventsv1.Settings
	}{
		"an answer":   {nil, &eventsv1.Settings{}},
		"an approval": {calls("send"), &eventsv1.Settings{Approvals: []string{"send"}}},
		"a limit":     {calls("look"), &eventsv1.Settings{Limits: &eventsv1.Limits{Steps: 1}}},
	} {
		step.settings.Provider = mockmodel.Chat
		turn := runtimetest.New(&eventsv1.Started{Input: "go", Settings: step.settings})
		r := newRig(t, func(request *mockmodel.Request, a *mockmodel.Answer) {
			turn.Send("late")
			mockmodel.Script(step.calls)(request, a)
		})
		_, err := r.Run(t.Context(), turn)
		if (err != nil) != (name == "a limit") || !slices.Equal(turn.Unread(), []string{"late"}) {
			t.Errorf("%s left %q: %v", name, turn.Unread(), err)
		}
	}
}

func TestSteersAndTheTaskOutliveACompaction(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
			if a.Usage.Context = len(r.Body) / 4; r.System == summaryInstructions {
				a.Text("GIST")
				return
			}
			forgetful(r, a)
		}, window(10_000))
		turn := runtimetest.New(command(format, "the task"+strings.Repeat(" at length", 1000)))
		turn.Send("was read")
		r.sendDuring(turn, "send", "was not read")
		ended := r.finish(turn)
		first := r.last().Messages[0].Text
		for _, want := range []string{"GIST", "the task", "was read", "was not read"} {
			if strings.Count(first, want) != 1 {
				t.Errorf("%q is not there once: %s", want, first)
			}
		}
		r.finish(reply(turn, ended, &eventsv1.Started{Input: "more"}))
		if later := r.last().Messages[0].Text; later != first || len(first) > maxTask {
			t.Errorf("the next turn began with %q, and this one with %q", later, first)
		}
	})
}

func TestAnInterruptedTurnKeepsWhatItStreamed(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, func(request *mockmodel.Request, a *mockmodel.Answer) {
			if looksOnce(request, a); request.Input() == "the task" && len(request.Messages) > 1 {
				a.Wait(nil)
			}
		})
		turn := runtimetest.New(command(format, "the task"))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			_ = turn.AwaitText(ctx, "re the task")
		}()
		if _, err := r.Run(ctx, turn); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		turn = reply(turn, interrupted, &eventsv1.Started{Input: "never run"})
		turn = reply(turn, interrupted, &eventsv1.Started{Input: "stop"})
		r.finish(reply(turn, r.finish(turn), &eventsv1.Started{Input: "next"}))
		r.wantGrowth()
		want := []mockmodel.Message{
			{Role: "assistant", Text: "re the task\n\n[The user interrupted this turn.]"},
			{Role: "user", Text: "never run"}, {Role: "assistant", Text: "[The user interrupted this turn.]"},
			{Role: "user", Text: "stop"}, {Role: "assistant", Text: "re stop", Thinking: "hm"},
			{Role: "user", Text: "next"},
		}
		if got := r.last().Messages; !reflect.DeepEqual(got[len(got)-len(want):], want) || got[1].Text != "Looking. " {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	})
}

func TestAnInterruptClosesTheOpenCalls(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, looksOnce)
		turn := runtimetest.New(command(format, "the task"))
		if r.die(turn, 3); inDoubt(turn) != "look" {
			t.Fatalf("got the steps %v", turn.Steps())
		}
		r.finish(reply(turn, interrupted, &eventsv1.Started{Input: "stop"}))
		r.wantResults("Outcome unknown", "Not started")
		if got := r.last().Messages; got[len(got)-2].Text != noteInterrupted {
			t.Errorf("got %v", got)
		}
	})
}
