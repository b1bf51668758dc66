package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// thinkingOf folds a turn's thinking as the docs tell a client to.
func thinkingOf(t *testing.T, frames []api.Frame) (thinking string) {
	t.Helper()
	var standing []api.Frame
	for _, frame := range frames {
		var sync api.SyncData
		if frame.Type == api.FrameThinking {
			standing = append(standing, frame)
		} else if frame.Type == api.FrameSync && json.Unmarshal(frame.Data, &sync) == nil && sync.DropThinkingFrom != 0 {
			standing = slices.DeleteFunc(standing, func(f api.Frame) bool { return f.Seq >= sync.DropThinkingFrom })
		}
	}
	for _, frame := range standing {
		var piece string
		if err := json.Unmarshal(frame.Data, &piece); err != nil {
			t.Fatal(err)
		}
		thinking += piece
	}
	return thinking
}

func TestAbandonedThinkingIsTakenBackAndARestartIsTold(t *testing.T) {
	t.Parallel()
	var tries atomic.Int32
	retried := make(chan struct{})
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Steps() == 0 {
			a.Thinking("First. ")
			a.Text("Looking.")
			a.ToolCall("c", "list_files", "{}")
			return
		}
		a.Thinking("Second.")
		switch tries.Add(1) {
		case 1:
			a.Wait(retried)
			a.Drop()
		case 2:
			a.Wait(nil)
		default:
			a.Text("Done.")
		}
	})
	server := harness.Serve(t, fmt.Sprintf(`
providers: {mock: {kind: anthropic, baseUrl: %q}}
programs:
  again: {command: [sh, -c, 'cat; [ $HOUSTON_ATTEMPT = 2 ] || exec sleep 600'], onCrash: restart, output: jsonl}
`, model.BaseURL(mockmodel.Anthropic)))
	thinker := server.Start(server.CreateAgent("model", "--model", "mock/any"), "Go on")
	program := server.Start(server.CreateAgent("program", "--program", "again"), `{"type":"thinking","data":"Hm."}
{"type":"tool_start","data":{"id":"1","name":"charge"}}
`)
	watchers := map[string]*harness.Process{}
	for id, shown := range map[string]string{thinker.ID: "tool list_files", program.ID: "tool charge"} {
		watchers[id] = harness.Start(t, server.Variables(), "mission", "watch", id)
		watchers[id].Await(shown)
	}

	// The provider fails in mid-reasoning, and the server is killed in the next try's.
	live := server.Events(thinker, 0)
	live.Until(api.FrameToolEnd)
	live.Until(api.FrameThinking)
	close(retried)
	live.Until(api.FrameThinking)
	if got := thinkingOf(t, live.Frames); got != "First. Second." {
		t.Errorf("after a retry the thinking is %q", got)
	}
	server.Kill()
	live.Rest()
	server.Restart()

	seen := slices.Concat(live.Frames, server.Events(thinker, live.LastID).Rest())
	if got := thinkingOf(t, seen); got != "First. Second." || harness.Fold(t, seen) != "Looking.Done." {
		t.Errorf("got %s", harness.JSON(seen))
	}
	if replay := server.Events(thinker, 0).Rest(); !reflect.DeepEqual(seen, replay) {
		t.Errorf("the client saw %s\na replay has   %s", harness.JSON(seen), harness.JSON(replay))
	}
	if w := watchers[thinker.ID]; w.Wait() != 0 || strings.Count(w.Output(), "Looking.") != 1 {
		t.Errorf("`mission watch` printed %q", w.Output())
	}

	frames := server.Events(program, 0).Rest()
	var types []api.FrameType
	for _, frame := range frames {
		types = append(types, frame.Type)
	}
	if fmt.Sprint(types) != "[user thinking tool_start tool_end sync thinking tool_start done]" || thinkingOf(t, frames) != "Hm." ||
		!strings.Contains(string(frames[3].Data), "outcome is unknown") || !strings.Contains(string(frames[4].Data), `"restarted":true`) {
		t.Errorf("got %s", harness.JSON(frames))
	}
	if w := watchers[program.ID]; w.Wait() != 0 || !strings.Contains(w.Output(), "[tool charge]\n[the program was interrupted, and starts again]\n[tool charge]") {
		t.Errorf("`mission watch` printed %q", w.Output())
	}
}
