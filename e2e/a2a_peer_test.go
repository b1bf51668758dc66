package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// a2aModel answers by the input's first word. What begins with "hold", "drop" or "crash" streams
// "first half, " and waits for release, which a repeated "drop" or "crash" does not.
type a2aModel struct {
	config       string
	gates, asked sync.Map
}

func a2aStartModel(t *testing.T) *a2aModel {
	m := &a2aModel{}
	server := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		_, repeated := m.asked.LoadOrStore(r.Input(), true)
		switch word, _, _ := strings.Cut(r.Input(), " "); {
		case word == "fail":
			a.Fail(http.StatusBadRequest, "no such luck")
		case word == "recall" && strings.Contains(string(r.Body), "You said hello"):
			a.Text("I remember")
		case word != "hold" && word != "drop" && word != "crash":
			a.Text("You said ", r.Input())
		case word != "hold" && repeated:
			a.Text("another try")
		default:
			if a.Text("first half, "); a.Wait(m.gate(r.Input())) && word == "drop" {
				a.Drop()
			}
			a.Text("second half")
		}
	})
	m.config = "providers:\n  mock: {kind: openai-chat, orgs: all, baseUrl: \"" + server.BaseURL(mockmodel.Chat) + "\"}\n"
	return m
}

func (m *a2aModel) gate(input string) chan struct{} {
	gate, _ := m.gates.LoadOrStore(input, make(chan struct{}))
	return gate.(chan struct{})
}

func (m *a2aModel) release(input string) { close(m.gate(input)) }

// a2aDialect is what a test writes differently in each version.
type a2aDialect struct{ name, send, stream, get, cancel, subscribe, wait, noWait, completed, canceled, submitted, working string }

var (
	a2aOld = a2aDialect{"0.3", "message/send", "message/stream", "tasks/get", "tasks/cancel", "tasks/resubscribe",
		`{"blocking":true}`, `{}`, "completed", "canceled", "submitted", "working"}
	a2aNew = a2aDialect{"1.0", "SendMessage", "SendStreamingMessage", "GetTask", "CancelTask", "SubscribeToTask",
		`{}`, `{"returnImmediately":true}`, "TASK_STATE_COMPLETED", "TASK_STATE_CANCELED", "TASK_STATE_SUBMITTED", "TASK_STATE_WORKING"}
)

const a2aInputRequired = "TASK_STATE_INPUT_REQUIRED"

// a2aPeer calls one agent over plain HTTP, so that tests see the wire.
type a2aPeer struct {
	harness.Client
	a2aDialect
	agent, path string
}

// a2aNewPeer creates an agent, on the mock model unless flags say otherwise.
func a2aNewPeer(t *testing.T, client *harness.Client, dialect a2aDialect, flags ...string) *a2aPeer {
	p := &a2aPeer{Client: *client, a2aDialect: dialect}
	if p.T = t; flags == nil {
		flags = []string{"--model", "mock/any"}
	}
	org := p.Org
	if org == "" {
		org = p.PersonalOrg
	}
	p.agent = p.CreateAgent("Scribe", flags...)
	p.path = "/a2a/" + org + "/" + p.agent
	return p
}

// a2aInBoth runs a test in each version, with an agent of its own.
func a2aInBoth(t *testing.T, name string, client *harness.Client, test func(t *testing.T, p *a2aPeer), flags ...string) {
	for _, dialect := range []a2aDialect{a2aOld, a2aNew} {
		t.Run(name+" in "+dialect.name, func(t *testing.T) {
			test(t, a2aNewPeer(t, client, dialect, flags...))
		})
	}
}

// a2aEvent is a task or an update, in either version.
type a2aEvent struct {
	ID, ContextID, Kind string
	Status              struct {
		State, Timestamp string
		Message          a2aParts
	}
	Artifacts, History []a2aParts
	Artifact           a2aParts
	Append             bool
	Metadata           struct {
		PendingInteraction api.PendingInteraction
		Scope              string
	}
}

type a2aParts struct {
	Parts []struct {
		Text string
		Data json.RawMessage
	}
}

func (p a2aParts) text() (text string) {
	for _, part := range p.Parts {
		text += part.Text
	}
	return text
}

func (e a2aEvent) result() (text string) {
	for _, artifact := range e.Artifacts {
		text += artifact.text()
	}
	return text
}

type a2aResponse struct {
	ID, Result json.RawMessage
	Error      struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

// event unwraps a result.
func (r a2aResponse) event(t testing.TB) a2aEvent {
	t.Helper()
	var result struct {
		a2aEvent
		Task, ArtifactUpdate, StatusUpdate *a2aEvent
	}
	if err := json.Unmarshal(r.Result, &result); err != nil {
		t.Fatalf("got no result (%v), but %d %s", err, r.Error.Code, r.Error.Message)
	}
	for kind, event := range map[string]*a2aEvent{"task": result.Task, "artifact-update": result.ArtifactUpdate, "status-update": result.StatusUpdate} {
		if event != nil {
			event.Kind = kind
			return *event
		}
	}
	return result.a2aEvent
}

func (r a2aResponse) refused(t testing.TB, code int, words string) {
	t.Helper()
	if r.Error.Code != code || !strings.Contains(r.Error.Message, words) || r.Result != nil {
		t.Fatalf("got %s, want %d %s", harness.JSON(r), code, words)
	}
}

func a2aRequest(method, params string) string {
	return `{"jsonrpc":"2.0","id":"r1","method":"` + method + `","params":` + params + `}`
}

// a2aMessage makes the params of a send. Each member is one more of the message's.
func a2aMessage(text, configuration string, members ...string) string {
	return `{"configuration":` + configuration + `,"message":{` + strings.Join(append(members, `"parts":[{"text":`+harness.JSON(text)+`}]`), ",") + `}}`
}

func a2aMember(name, value string) string { return `"` + name + `":"` + value + `"` }

func a2aID(id string) string { return "{" + a2aMember("id", id) + "}" }

func (p *a2aPeer) call(method, params string, headers ...string) a2aResponse {
	p.T.Helper()
	return harness.Decode[a2aResponse](p.Do(http.MethodPost, p.path, a2aRequest(method, params), headers...), http.StatusOK)
}

func (p *a2aPeer) task(method, params string, headers ...string) a2aEvent {
	p.T.Helper()
	return p.call(method, params, headers...).event(p.T)
}

func (p *a2aPeer) mission(taskID string) api.Mission {
	return api.Mission{ID: taskID, AgentSlug: p.agent}
}

// a2aStream folds a stream's updates as a client does, and checks their order and that a line reader takes them.
type a2aStream struct {
	peer    *a2aPeer
	hangUp  func() error
	lines   *bufio.Reader
	raw     []string
	task    a2aEvent
	final   a2aEvent
	last    a2aResponse
	text    string
	updates int
	// dequeued says that the task was submitted or waited for input, and then said to be working.
	dequeued bool
}

func (p *a2aPeer) open(method, params string, headers ...string) *a2aStream {
	p.T.Helper()
	response, err := p.Send(http.MethodPost, p.path, a2aRequest(method, params), headers...)
	if err != nil {
		p.T.Fatal(err)
	}
	p.T.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		p.T.Fatalf("%s: got %s, %s", method, response.Status, response.Header.Get("Content-Type"))
	}
	return &a2aStream{peer: p, hangUp: response.Body.Close, lines: bufio.NewReader(response.Body)}
}

func (s *a2aStream) next() bool {
	t := s.peer.T
	t.Helper()
	line, err := s.lines.ReadString('\n')
	if os.IsTimeout(err) {
		t.Fatalf("the stream stayed open, after %.1000q", s.raw)
	} else if err != nil || line == "\n" || line[0] == ':' {
		return err == nil
	}
	scanLines(t, strings.NewReader(line), "", "")
	data, isData := strings.CutPrefix(line, "data: ")
	over := s.final.Kind != "" || s.last.Error.Code != 0
	if s.last = (a2aResponse{}); json.Unmarshal([]byte(data), &s.last) != nil || !isData || over {
		t.Fatalf("got %.300q after %.1000q", line, s.raw)
	}
	if s.raw = append(s.raw, string(s.last.Result)); s.last.Error.Code != 0 {
		return true
	}
	switch event := s.last.event(t); {
	case (event.Kind == "task") != (len(s.raw) == 1), event.Append && s.updates == 0, string(s.last.ID) != `"r1"`:
		t.Fatalf("out of order, or for another request: %.1000q", s.raw)
	case event.Kind == "task":
		s.task = event
	case event.Kind == "status-update" && event.Status.State == s.peer.working && (s.task.Status.State == s.peer.submitted || s.task.Status.State == a2aInputRequired) && len(s.raw) == 2:
		s.dequeued = true
	case event.Kind == "status-update":
		s.final = event
	case event.Append:
		s.text += event.Artifact.text()
	default:
		s.text = event.Artifact.text()
		s.updates++
	}
	return true
}

// until reads until the client shows a text.
func (s *a2aStream) until(text string) *a2aStream {
	s.peer.T.Helper()
	for s.text != text {
		if !s.next() {
			s.peer.T.Fatalf("the stream never showed %q: %.1000q, %+v", text, s.raw, s.last.Error)
		}
	}
	return s
}

// rest reads until the stream closes, and returns its last response.
func (s *a2aStream) rest() a2aResponse {
	s.peer.T.Helper()
	for open := true; open; {
		open = s.next()
	}
	return s.last
}

// ends requires the final state, and that the fold, the task and the mission all have the result.
func (s *a2aStream) ends(state, result string) *a2aStream {
	p := s.peer
	p.T.Helper()
	s.rest()
	task, mission := p.task(p.get, a2aID(s.task.ID)), p.Get(p.mission(s.task.ID))
	if s.final.Status.State != state || task.Status.State != state || s.text != result || task.result() != result || mission.Result != result {
		p.T.Fatalf("want %s with %.100q, got the fold %.100q of %.1000q, the task %.300s and the mission %.300s",
			state, result, s.text, s.raw, harness.JSON(task), harness.JSON(mission))
	}
	return s
}
