package model

import (
	"context"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

func TestLimitsCountAcrossTakeoversAndNotAcrossTurns(t *testing.T) {
	t.Parallel()
	for want, limits := range map[string]*eventsv1.Limits{
		"step limit of 3 steps":     {Steps: 3},
		"token limit of 300 tokens": {Tokens: 300}, // Each reply counts 110.
	} {
		r := newRig(t, mockmodel.Script(slices.Repeat([][]mockmodel.ToolCall{calls("send")}, 5)...))
		start := command(mockmodel.Chat, "go")
		start.Settings.Limits = limits
		turn := runtimetest.New(start)
		r.die(turn, 11) // After the second result.
		turn = turn.TakeOver()
		_, err := r.Run(t.Context(), turn)
		wantError(t, err, want)
		if len(r.seen()) != 3 {
			t.Errorf("%s: the model was called %d times", want, len(r.seen()))
		}
		r.finish(reply(turn, failed, &eventsv1.Started{Input: "go on"}))
		r.wantResults(slices.Repeat([]string{"send done"}, 5)...)
	}
}

func TestDefaultStepLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(slices.Repeat([][]mockmodel.ToolCall{calls("send")}, 201)...))
	_, err := r.Run(t.Context(), runtimetest.New(command(mockmodel.Chat, "go")))
	wantError(t, err, "step limit of 200 steps", "limits.steps")
	if len(r.seen()) != 200 {
		t.Errorf("the model was called %d times", len(r.seen()))
	}
}

func TestDefaultTokenLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(slices.Repeat([][]mockmodel.ToolCall{calls("send")}, 5)...))
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	r.die(turn, 11) // After the second result.
	turn.Steps()[0].GetReply().GetUsage().OutputTokens += 10_000_000 - 3*110
	_, err := r.Run(t.Context(), turn.TakeOver())
	wantError(t, err, "token limit of 10000000 tokens", "limits.tokens")
	if len(r.seen()) != 3 {
		t.Errorf("the model was called %d times", len(r.seen()))
	}
}

func TestTimeLimitCountsAcrossTakeovers(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls("look", "send")))
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	r.die(turn, 5)
	asked, looked := turn.Steps()[0].GetReply(), turn.Steps()[2].GetToolEnded()
	if asked.GetDuration().AsDuration() <= 0 || looked.GetDuration() == nil {
		t.Fatalf("got steps %v, want durations", turn.Steps())
	}
	asked.Duration, looked.Duration = durationpb.New(time.Hour), durationpb.New(time.Hour-300*time.Millisecond)

	r.during = func(ctx context.Context, _ string) (tool.Result, error) {
		<-ctx.Done()
		return tool.Result{}, ctx.Err()
	}
	turn = turn.TakeOver()
	_, err := r.Run(t.Context(), turn)
	wantError(t, err, "time limit of 7200 seconds", "limits.seconds")
}
