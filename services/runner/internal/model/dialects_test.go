package model

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes/runtimetest"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

var (
	update = flag.Bool("update", false, "rewrite what houston sent and did in the transcripts")
	record = flag.String("record", "", "with -update and -run, take the transcripts' responses from the server at this address")
)

// TestDialects replays conversations with servers. In a transcript, a line that begins with
//
//	set  changes a setting: kind, model, effort, maxOutputTokens, or the description of the tool send
//	>    begins a turn with that input. "approve" approves what waits
//	<    is the status of a response, whose body is the lines indented below it
//	=    is what houston sent or did, which -update writes. Messages are shown once, until they change.
func TestDialects(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/dialects/*.txt")
	if len(paths) == 0 {
		t.Fatal("no transcripts")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			got := replay(t, string(want))
			if *update {
				err = os.WriteFile(path, []byte(got), 0o644)
			} else if got != string(want) {
				t.Errorf("the transcript differs; run with -update and read the diff:\n%s", got)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

type replayer struct {
	t     *testing.T
	lines []string
	out   bytes.Buffer
	// fields and messages are those of the last request.
	fields   string
	messages []json.RawMessage
}

func replay(t *testing.T, script string) string {
	p := &replayer{t: t, lines: slices.DeleteFunc(slices.Collect(strings.Lines(script)), func(line string) bool {
		return line[0] == '=' || (*record != "" && (line[0] == '<' || line[0] == '\t'))
	})}
	server := httptest.NewServer(p)
	defer server.Close()
	set := map[string]string{"model": "m", "description": "Send the weekly report."}
	var runtime *Runtime
	var turn *runtimetest.Turn
	var ended *eventsv1.Ended
	for len(p.lines) > 0 {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(p.next()), " "); word {
		case "set":
			name, value, _ := strings.Cut(rest, " ")
			set[name], runtime = value, nil
		case "<":
			t.Errorf("a response was not asked for, after:\n%s", &p.out)
		case ">":
			if runtime == nil {
				runtime = p.connect(server.URL, set)
			}
			start := &eventsv1.Started{Input: rest, Settings: &eventsv1.Settings{Provider: "p", Model: set["model"], Effort: set["effort"], Approvals: []string{"send"}}}
			if rest == "approve" {
				start.Input, start.Approvals = "", answer(ended.GetPending()[0], true)
			}
			if turn == nil {
				turn = runtimetest.New(start)
			} else {
				turn = turn.FollowUp(ended, start)
			}
			ended = p.run(runtime, turn)
		}
	}
	// Ids of our making are random.
	return regexp.MustCompile(`\b[A-Z2-7]{9}\b`).ReplaceAllString(regexp.MustCompile(`\b[0-9a-f]{32}\b`).ReplaceAllString(p.out.String(), "LEDGER_ID"), "NINE_LONG")
}

func (p *replayer) next() string {
	line := p.lines[0]
	p.lines = p.lines[1:]
	p.out.WriteString(line)
	return line
}

func (p *replayer) connect(address string, set map[string]string) *Runtime {
	if set["kind"] != config.KindAnthropic {
		address += "/v1"
	}
	limit, _ := strconv.Atoi(set["maxOutputTokens"])
	runtime := connect(p.t, map[string]config.Provider{"p": {Kind: set["kind"], BaseURL: address, MaxOutputTokens: limit}}, nil)
	r := &rig{runs: map[string][]tool.Call{}}
	runtime.toolbox = box{tools: func(*workspace.Workspace) []tool.Tool {
		return []tool.Tool{
			r.counting(tool.Tool{Name: "look", ReadOnly: true, Description: "Look out of the window."}),
			r.counting(tool.Tool{Name: "send", Description: set["description"]}),
		}
	}}
	return runtime
}

func (p *replayer) run(runtime *Runtime, turn *runtimetest.Turn) *eventsv1.Ended {
	outcome, err := runtime.Run(p.t.Context(), turn)
	for _, step := range turn.Steps() {
		if usage := step.GetReply().GetUsage(); usage != nil && !usage.GetEstimated() {
			fmt.Fprintf(&p.out, "= counted %d in, %d cached, %d out\n", usage.GetContextTokens(), usage.GetCachedTokens(), usage.GetOutputTokens())
		}
	}
	if err != nil {
		fmt.Fprintf(&p.out, "= failed: %v\n", err)
		return failed
	}
	fmt.Fprintf(&p.out, "= completed: %q\n", outcome.Result)
	return &eventsv1.Ended{Status: eventsv1.Status_STATUS_COMPLETED, Result: outcome.Result, Pending: outcome.Pending}
}

func (p *replayer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/v1/") {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	p.show(body)
	if *record != "" {
		p.fetch(r.URL.Path, body)
	}
	if len(p.lines) == 0 || p.lines[0][0] != '<' {
		p.t.Errorf("no response is left, after:\n%s", &p.out)
		w.WriteHeader(http.StatusTeapot)
		return
	}
	status, _ := strconv.Atoi(strings.TrimSpace(p.next()[1:]))
	w.WriteHeader(status)
	for len(p.lines) > 0 && p.lines[0][0] == '\t' {
		line := p.next()[1:]
		if fmt.Fprint(w, line); strings.HasPrefix(line, "data:") {
			fmt.Fprintln(w)
		}
	}
}

func (p *replayer) show(body []byte) {
	var fields map[string]json.RawMessage
	var lists struct{ Messages, Input []json.RawMessage }
	if json.Unmarshal(body, &fields) != nil || json.Unmarshal(body, &lists) != nil {
		p.t.Errorf("got %s", body)
	}
	for _, name := range []string{"messages", "input", "tools", "stream"} {
		delete(fields, name)
	}
	if encoded, _ := json.Marshal(fields); string(encoded) != p.fields {
		p.fields = string(encoded)
		fmt.Fprintf(&p.out, "= sent %s\n", encoded)
	}
	messages := slices.Concat(lists.Messages, lists.Input)
	for i, message := range messages {
		if i >= len(p.messages) || !bytes.Equal(message, p.messages[i]) {
			fmt.Fprintf(&p.out, "= %d %s\n", i+1, message)
		}
	}
	p.messages = messages
}

// fetch makes a real server's response the script's next.
func (p *replayer) fetch(path string, body []byte) {
	http.DefaultClient.CloseIdleConnections()
	response, err := http.Post(*record+path, "application/json", bytes.NewReader(body))
	if err != nil {
		p.t.Error(err)
		return
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	lines := []string{fmt.Sprintf("< %d\n", response.StatusCode)}
	for line := range strings.Lines(string(text)) {
		if !blank(line) {
			lines = append(lines, "\t"+strings.TrimSpace(line)+"\n")
		}
	}
	p.lines = append(lines, p.lines...)
}
