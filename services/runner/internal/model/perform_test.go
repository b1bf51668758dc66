package model

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// Each look waits for the one after it, so they end only if they run together, and in reverse.
func TestReadOnlyCallsRunTogether(t *testing.T) {
	eachFormat(t, func(t *testing.T, format string) {
		r := newRig(t, mockmodel.Script(calls(`look {"n":1}`, "no_such", `look {"n":2}`, `look {"n":3}`, "send", `look {"n":4}`)))
		var mu sync.Mutex
		var order []string
		ended := map[string]chan struct{}{"1": make(chan struct{}), "2": make(chan struct{}), "3": make(chan struct{})}
		run := func(_ context.Context, call tool.Call) (tool.Result, error) {
			name := "send"
			if len(call.Args) > 2 {
				name = string(call.Args[5:6])
			}
			if next := ended[string(name[0]+1)]; next != nil {
				<-next
			}
			mu.Lock()
			defer mu.Unlock()
			if order = append(order, name); ended[name] != nil {
				close(ended[name])
			}
			return tool.Result{Content: name}, nil
		}
		r.toolbox = box{tools: func(*workspace.Workspace) []tool.Tool {
			return []tool.Tool{{Name: "look", ReadOnly: true, Schema: []byte("{}"), Run: run}, {Name: "send", Schema: []byte("{}"), Run: run}}
		}}
		turn := runtimetest.New(command(format, "go"))
		r.finish(turn)
		want := []string{"1", "Not started", "2", "3", "send", "4"}
		r.wantResults(want...)
		var stored []string
		for _, step := range turn.Steps() {
			if result := step.GetToolEnded(); result != nil {
				stored = append(stored, result.GetContent()[:len(want[len(stored)])])
			}
		}
		if !slices.Equal(order, []string{"3", "2", "1", "send", "4"}) || !slices.Equal(stored, want) {
			t.Errorf("they ended as %q, and were stored as %q", order, stored)
		}
	})
}

func TestCallsThatRunTogetherSurviveACrashAtEveryPoint(t *testing.T) {
	t.Parallel()
	for point, died := 0, true; died; point++ {
		r := newRig(t, mockmodel.Script(calls(`write_file {"path":"a","content":"new"}`, "look", `read_file {"path":"a"}`, "look", "send")))
		turn := runtimetest.New(command(mockmodel.Chat, "go"))
		died = r.die(turn, point)
		turn = turn.TakeOver()
		r.finish(turn)
		r.wantResults("Wrote", "look done", "new", "look done", "")
		if len(r.runs["send"]) > 1 || count(turn, (*eventsv1.Event).GetToolStarted) != 5 || count(turn, (*eventsv1.Event).GetToolEnded) != 5 {
			t.Errorf("point %d: got runs %v and steps %v", point, r.runs, turn.Steps())
		}
	}
}

func TestCancelStopsEveryRunningCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls("look", "look", "look")))
	ctx, cancel := context.WithCancel(t.Context())
	var begun sync.WaitGroup
	begun.Add(3)
	stopped := make(chan bool, 3)
	r.during = func(ctx context.Context, _ string) (tool.Result, error) {
		begun.Done()
		begun.Wait()
		cancel()
		<-ctx.Done()
		stopped <- true
		return tool.Result{}, ctx.Err()
	}
	turn := runtimetest.New(command(mockmodel.Chat, "go"))
	if _, err := r.Run(ctx, turn); !errors.Is(err, context.Canceled) || len(stopped) != 3 || count(turn, (*eventsv1.Event).GetToolEnded) != 0 {
		t.Errorf("got %v with %d calls stopped, and steps %v", err, len(stopped), turn.Steps())
	}
}

// The runner recovers only on the goroutine that called Run.
func TestToolsPanicIsTheTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, mockmodel.Script(calls("look", "look")))
	r.during = func(context.Context, string) (tool.Result, error) { panic("broken") }
	defer func() {
		if got := recover(); got != "broken" {
			t.Errorf("recovered %v", got)
		}
	}()
	r.finish(runtimetest.New(command(mockmodel.Chat, "go")))
}

func TestCallsThatRanTogetherCountTheirTimeOnce(t *testing.T) {
	t.Parallel()
	var got tally
	for _, seconds := range []time.Duration{0, 0, 0, 2, 5, 3, 0, 4} { // 0 is an intent.
		step := &eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{}}}
		if seconds > 0 {
			step.Body = &eventsv1.Event_ToolEnded{ToolEnded: &eventsv1.ToolEnded{Duration: durationpb.New(seconds * time.Second)}}
		}
		got.apply(step)
	}
	if got.worked != 9*time.Second {
		t.Errorf("got %s", got.worked)
	}
}
