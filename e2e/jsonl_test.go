package e2e

import (
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func TestJSONLPrograms(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "programs: {relay: {command: [cat], output: jsonl}}")
	agent := server.CreateAgent("Relay", "--program", "relay")
	const text = `{"type":"text","data":"Looking."}`
	lines := []string{
		`{"type":"thinking","data":"Hm."}`,
		`{"type":"tool_start","data":{"id":"1","name":"search","args":{"q":"tea"}}}`,
		`{"type":"tool_end","data":{"id":"1","name":"search","isError":true,"content":"` + strings.Repeat("é", 100) + `"}}`,
		`{"type":"usage","data":{"context_tokens":30,"output_tokens":4,"cached_tokens":2}}`,
		text,
		`{"type":"usage","data":{"context_tokens":1,"output_tokens":1,"cached_tokens":0,"estimated":true}}`,
	}

	for name, output := range map[string]string{
		"clean":        strings.Join(lines, "\n") + "\n" + `{"type":"result","data":"Found."}` + "\n",
		"noise":        "Agent 1.0 starting\n" + strings.Join(lines, "\n"+`{"level":"info","msg":"step"}`+"\n") + "\n" + `{"type":"result","data":"Found."}` + "\nBye",
		"BOM and CRLF": "\uFEFF" + strings.Join(lines, " \r\n\r\n") + "\r\n" + `{"type":"result","data":"Found.","more":1}`,
	} {
		mission := server.Start(agent, output)
		frames := server.Events(mission, 0).Rest()
		var shown []string
		for _, frame := range frames[1 : len(frames)-1] {
			shown = append(shown, `{"type":"`+string(frame.Type)+`","data":`+string(frame.Data)+"}")
		}
		if got, want := strings.Join(shown, "\n"), strings.Join(lines, "\n"); got != want {
			t.Errorf("%s: the frames are\n%s\nwant\n%s", name, got, want)
		}
		if got := server.Get(mission); got.Result != "Found." || got.Usage != (api.Usage{ContextTokens: 31, OutputTokens: 5, CachedTokens: 2, Estimated: true}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}

	long := strings.Repeat("é", 200_000)
	if got := server.Finish(server.Start(agent, text+"\n"+`{"type":"text","data":"`+long+`"}`)); got.Result != "Looking."+long {
		t.Errorf("with no result line, got %.100q, %s", got.Result, got.Error)
	}

	for bad, want := range map[string]string{
		"{'type': 'text', 'data': 'x'}":           `"{'type': 'text', 'data': 'x'}": with output: jsonl, each line must be`,
		`{"type":"txt","data":"x"}`:               "its type must be text, thinking",
		`{"type":"text","text":"x"}`:              "its data must be a string",
		`{"type":"usage","data":[]}`:              "its data must be {context_tokens",
		`{"type":"tool_start","data":{"id":"1"}}`: "needs an id and a name",
		`{"type":"tool_end","data":{"id":"1"}}`:   "the id of a tool_start",
	} {
		got := server.Finish(server.Start(agent, text+"\n\n"+bad+"\n"+text))
		if got.Status != api.Failed || !strings.Contains(got.Error, `program "relay" failed at line 3 of its output`) || !strings.Contains(got.Error, want) {
			t.Errorf("%s gave %s: %s", bad, got.Status, got.Error)
		}
	}
}
