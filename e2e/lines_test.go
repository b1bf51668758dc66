package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// lineEnds has all that Python's str.splitlines splits on.
const lineEnds = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"

// longAnswers are 200 KB each. Nearly every character of the second takes six bytes in JSON.
var longAnswers = map[string]string{"plain": strings.Repeat("0123456789", 20_000), "worst": strings.Repeat("\x01\x02<"+lineEnds+"é", 10_000)}

// scanLines reads as a default bufio.Scanner does, until a line matches the given end.
func scanLines(t testing.TB, stream io.Reader, prefix, end string) (data []string) {
	t.Helper()
	lines, last := bufio.NewScanner(stream), regexp.MustCompile(end)
	for lines.Scan() {
		line, isData := strings.CutPrefix(lines.Text(), prefix)
		if len(lines.Text()) >= 63_950 || strings.ContainsAny(line, lineEnds) || !utf8.ValidString(line) {
			t.Fatalf("a line of %d bytes would break a reader: %.300q", len(line), line)
		}
		if isData {
			if data = append(data, line); last.MatchString(line) {
				return data
			}
		}
	}
	t.Fatalf("no line matches %s, after %d lines: %v", end, len(data), lines.Err())
	return nil
}

func scanEvents(t *testing.T, c *harness.Client, path, end string, headers ...string) []string {
	t.Helper()
	response, err := c.Send(http.MethodGet, path, "", headers...)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return scanLines(t, response.Body, "data: ", end)
}

func decodeLines[T any](t *testing.T, lines []string) []T {
	t.Helper()
	var values []T
	if err := json.Unmarshal([]byte("["+strings.Join(lines, ",")+"]"), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

// markup is what Markdown may add to a text, or take from it.
var markup = regexp.MustCompile(`<[^>]*>|[\r\n]`)

// consoleChange is the HTML of a mission's page, from the events of the first change.
func consoleChange(t *testing.T, c *harness.Client, mission api.Mission) (html string) {
	t.Helper()
	cookie, _, _ := strings.Cut(c.Do(http.MethodPost, "/console/sign-in", url.Values{"secret": {c.AccountToken}}.Encode()).Header.Get("Set-Cookie"), ";")
	path := "/console/orgs/" + c.PersonalOrg + "/agents/" + mission.AgentSlug + "/missions/" + mission.ID + "/live"
	type fragment struct{ HTML string }
	// An event that says there is more ends in true, and the change's last in a string.
	for _, event := range decodeLines[[]fragment](t, scanEvents(t, c, path, `"}]$`, "Cookie", cookie)) {
		for _, f := range event {
			html += f.HTML
		}
	}
	if !strings.Contains(html, `id="roster"`) || !strings.Contains(html, `id="webhook"`) {
		t.Errorf("the first change lacks parts of the page: %.300s", html)
	}
	return html
}

// linesModel answers, or asks, with the long answer that the input's last word names.
func linesModel(t *testing.T) (config string) {
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if name, asks := strings.CutPrefix(r.Input(), "ask "); asks {
			a.ToolCall("c1", "ask_user", harness.JSON(map[string]string{"question": "Is " + longAnswers[name] + " right?"}))
		} else if name == "approve" {
			a.ToolCall("c1", "write_file", "{\r\n  \"path\": \"a\u0085b\u2028\",\n  \"content\": \"\",\n  \"id\": 9007199254740993\n}")
		} else {
			a.Text(longAnswers[name])
		}
	})
	return "providers:\n  mock: {kind: openai-chat, orgs: all, baseUrl: \"" + model.BaseURL(mockmodel.Chat) + "\"}\n"
}

func TestStreamsSuitLineReaders(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, linesModel(t))
	for name, answer := range longAnswers {
		t.Run("REST, the CLI and the console with "+name, func(t *testing.T) {
			c := *server.Client
			c.T = t
			mission := c.Start(c.CreateAgent("Writer", "--model", "mock/any"), name)
			// The usage comes last before done, which holds the whole result.
			streamed := scanEvents(t, &c, harness.Path(mission)+"/events", `"type":"usage"`)
			printed := c.CLI("mission", "watch", mission.ID, "--json").Stdout
			for _, lines := range [][]string{streamed, scanLines(t, strings.NewReader(printed), "", `"type":"usage"`)} {
				if got := harness.Fold(t, decodeLines[api.Frame](t, lines)); got != answer {
					t.Errorf("the frames add up to %d bytes, want %d", len(got), len(answer))
				}
			}
			lines := strings.Split(strings.TrimSuffix(printed, "\n"), "\n")
			if done := lines[len(lines)-1:]; strings.ContainsAny(done[0], lineEnds) || decodeLines[api.Frame](t, done)[0].Mission.Result != answer {
				t.Errorf("the last frame is %.300q", done)
			}
			want := markup.ReplaceAllString(strings.ReplaceAll(answer, "<", "&lt;"), "")
			if html := consoleChange(t, &c, mission); !strings.Contains(markup.ReplaceAllString(html, ""), want) {
				t.Errorf("the console's %d bytes lack the answer", len(html))
			}
		})
		a2aInBoth(t, "an answer of "+name, server.Client, func(_ *testing.T, p *a2aPeer) {
			send := func() *a2aStream { return p.open(p.stream, a2aMessage(name, "{}"), "Idempotency-Key", "once") }
			s := send().ends(p.completed, answer)
			if send().ends(p.completed, answer); p.a2aDialect == a2aOld {
				p.open(p.subscribe, a2aID(s.task.ID)).ends(p.completed, answer)
			}
		})
		a2aInBoth(t, "a question of "+name, server.Client, func(t *testing.T, p *a2aPeer) {
			question, state := "Is "+answer+" right?", map[a2aDialect]string{a2aOld: "completed", a2aNew: "TASK_STATE_INPUT_REQUIRED"}[p.a2aDialect]
			asked := p.open(p.stream, a2aMessage("ask "+name, "{}")).ends(state, question)
			subscriber := p.open(p.subscribe, a2aID(asked.task.ID)) // In 1.0 it stays open for the answer.
			for open := true; open && subscriber.final.Kind == ""; {
				open = subscriber.next()
			}
			final := subscriber.final
			if final.Status.State != state || subscriber.text != question {
				t.Fatalf("a subscriber got %.1000q", subscriber.raw)
			}
			whole, short := p.task(p.get, a2aID(asked.task.ID)).Metadata.PendingInteraction.Steps[0], final.Metadata.PendingInteraction.Steps[0]
			if whole.Text != question || short.ID != whole.ID || short.Kind != "question" {
				t.Errorf("the task has %.100v, and the last update %.100v", whole, short)
			}
			if start, _, cut := strings.Cut(final.Status.Message.text(), "… (shortened"); p.a2aDialect == a2aNew && (!cut || !strings.HasPrefix(question, start)) {
				t.Errorf("the status says %.100q", start)
			}
		})
	}
}

func TestArgumentsKeepTheirDigitsAndTheirLine(t *testing.T) {
	t.Parallel()
	const args = `"args":{"path":"a\u0085b\u2028","content":"","id":9007199254740993}`
	server := harness.Serve(t, linesModel(t)+"programs: {relay: {command: [cat], output: jsonl}}")
	p := a2aNewPeer(t, server.Client, a2aNew, "--model", "mock/any", "--approvals", "write_file")
	s := p.open(p.stream, a2aMessage("approve", "{}"))
	s.rest()
	waiting := p.mission(s.task.ID)
	reported := server.Start(server.CreateAgent("Relay", "--program", "relay"),
		"{\"type\": \"tool_start\",\r\"data\": {\"id\": \"1\", \"name\": \"get\", \"args\": {\"path\": \"a\u0085b\u2028\", \"content\": \"\", \"id\": 9007199254740993}}}")
	for surface, got := range map[string]string{
		"an A2A stream": s.raw[len(s.raw)-1],
		"an A2A task":   string(p.call(p.get, a2aID(waiting.ID)).Result),
		"a mission":     p.Do(http.MethodGet, harness.Path(waiting), "").Body,
		"a list":        p.Do(http.MethodGet, harness.Missions(p.agent), "").Body,
		"MCP":           p.Do(http.MethodPost, "/mcp", mcpRequest("tools/call", `{"name":"get_mission","arguments":{"missionId":"`+waiting.ID+`"}}`)).Body,
		"done":          strings.Join(scanEvents(t, server.Client, harness.Path(waiting)+"/events", `"type":"done"`), ""),
		"tool_start":    strings.Join(scanEvents(t, server.Client, harness.Path(reported)+"/events", `"type":"done"`), ""),
		"mission get":   p.CLI("mission", "get", waiting.ID, "--json").Stdout,
		"mission watch": p.CLI("mission", "watch", reported.ID, "--json").Stdout,
	} {
		if !strings.Contains(got, args) {
			t.Errorf("%s has %s", surface, got)
		}
	}
	for shown, mission := range map[string]api.Mission{">9007199254740993<": waiting, "&#34;id&#34;: 9007199254740993\n": reported} {
		if html := consoleChange(t, server.Client, mission); !strings.Contains(html, shown) {
			t.Errorf("the console shows %s", html)
		}
	}
}
