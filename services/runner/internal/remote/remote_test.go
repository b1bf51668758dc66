package remote_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/remotetask"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/runner/internal/remote"
)

const (
	key, tenant = "sk-very-secret", "00000000000000aa"
	wellKnown   = "/.well-known/agent-card.json"

	card03 = `{"name": "Legal", "description": "Reads contracts.", "protocolVersion": "0.3.0", "url": "ORIGIN/rpc"}`
	card10 = `{"name": "Legal", "supportedInterfaces": [{"url": "ORIGIN/grpc", "protocolBinding": "GRPC", "protocolVersion": "1.0"},
		{"url": "ORIGIN/old", "protocolBinding": "JSONRPC", "protocolVersion": "0.3"},
		{"url": "ORIGIN/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0", "tenant": "acme"}],
		"securitySchemes": {"key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}}}}`
	working = `"result": {"id": "t", "status": {"state": "working"}}`
)

// peer is a remote agent that has cards at some paths, and takes calls at /rpc.
type peer struct {
	*httptest.Server
	mu    sync.Mutex
	calls []received
}

type received struct {
	header http.Header
	Method string
	Params json.RawMessage
}

type handler func(w http.ResponseWriter, call received)

func says(members string) handler {
	return func(w http.ResponseWriter, _ received) { fmt.Fprintf(w, `{"jsonrpc": "2.0", "id": 1, %s}`, members) }
}

func status(code int) handler { return func(w http.ResponseWriter, _ received) { w.WriteHeader(code) } }

func serve(t *testing.T, cards map[string]string, answer handler) *peer {
	p := &peer{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := received{header: r.Header}
		switch card := cards[r.URL.Path]; {
		case r.Method == http.MethodGet && card != "":
			_, _ = io.WriteString(w, strings.ReplaceAll(card, "ORIGIN", p.URL))
		case r.URL.Path != "/rpc" || json.NewDecoder(r.Body).Decode(&call) != nil:
			http.NotFound(w, r)
		default:
			p.mu.Lock()
			p.calls = append(p.calls, call)
			p.mu.Unlock()
			answer(w, call)
		}
	}))
	t.Cleanup(p.Close)
	return p
}

func serve03(t *testing.T, answer handler) *peer {
	return serve(t, map[string]string{wellKnown: card03}, answer)
}

func (p *peer) heard() []received {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.calls
}

func link(t *testing.T, url, key string) *remote.Agents {
	spec := config.RemoteAgent{URL: url, APIKeyEnv: "LEGAL_KEY", Orgs: config.Orgs{IDs: []string{tenant}}}
	agents, err := remote.New(map[string]config.RemoteAgent{"legal": spec}, func(string) string { return key })
	if err != nil {
		t.Fatal(err)
	}
	return agents
}

// send puts the outcome of a send in words.
func send(t *testing.T, agents *remote.Agents) string {
	switch task, err := agents.Send(t.Context(), "legal", tenant, "m1", "Read this"); {
	case err != nil:
		return "unknown: " + err.Error()
	case task.IsError:
		return "error: " + task.Content
	case task.Done:
		return "result: " + task.Content
	default:
		return "task: " + task.ID
	}
}

func TestSendSpeaksTheCardsVersion(t *testing.T) {
	t.Parallel()
	for card, want := range map[string]string{
		card03: `0.3  message/send {"message":{"kind":"message","messageId":"m1","role":"user","parts":[{"kind":"text","text":"Read this"}],` +
			`"metadata":{"queueIfBusy":true}},"configuration":{"blocking":false}}`,
		card10: `1.0 ` + key + ` SendMessage {"tenant":"acme","message":{"messageId":"m1","role":"ROLE_USER","parts":[{"text":"Read this"}],` +
			`"metadata":{"queueIfBusy":true}},"configuration":{"returnImmediately":true}}`,
	} {
		p := serve(t, map[string]string{wellKnown: card}, says(working))
		send(t, link(t, p.URL, key+"\r\n"))
		call := p.heard()[0]
		got := fmt.Sprintf("%s %s %s %s", call.header.Get("A2A-Version"), call.header.Get("X-Key"), call.Method, call.Params)
		if got != want || call.header.Get("Authorization") != "Bearer "+key {
			t.Errorf("got %s with %v\nwant %s", got, call.header, want)
		}
	}
}

func TestSendTellsWhatIsCertainFromWhatIsNot(t *testing.T) {
	t.Parallel()
	const refused, unknown = `error: the remote agent "legal" did not take the task: `, `unknown: the remote agent "legal" may or may not have taken the task: `
	task := func(state, rest string) handler {
		return says(`"result": {"kind": "task", "id": "t", "status": {"state": "` + state + `"` + rest + `}`)
	}
	const because = `, "message": {"parts": [{"text": "No ink."}]}}`
	for _, c := range []struct {
		answer handler
		want   string
	}{
		{task("submitted", "}"), "task: t"},
		{task("input-required", because), "task: t"},
		{says(`"result": {"task": {"id": "t", "status": {"state": "TASK_STATE_AUTH_REQUIRED"}}}`), "task: t"},
		{says(`"result": {"kind": "message", "parts": [{"kind": "text", "text": "Fine."}]}`), "result: Fine."},
		{says(`"result": {"message": {"parts": [{"text": "Your key is ` + key + `"}]}}`), "result: Your key is [$LEGAL_KEY]"},
		{
			task("completed", because+`, "artifacts": [{"parts": [{"text": "Si"}, {"text": "gn."}, {"data": {"risk": 2}}]}, {"parts": [{"url": "u", "filename": "a.pdf"}]}]`),
			"result: Sign.\n{\"risk\":2}\n\n[file \"a.pdf\": u]",
		},
		{task("TASK_STATE_COMPLETED", because), "result: No ink."},
		{task("completed", `}, "history": [{"role": "agent", "parts": [{"text": "Said."}]}, {"role": "user", "parts": [{"text": "Asked."}]}]`), "result: Said."},
		{task("failed", because), "error: the remote task ended as failed: No ink."},
		{task("TASK_STATE_REJECTED", "}"), "error: the remote task ended as rejected: it gave no reason"},
		{task("canceled", "}"), "error: the remote task ended as canceled"},
		{says(`"error": {"code": -32602, "message": "bad key ` + key + `"}`), refused + "bad key [$LEGAL_KEY] (error -32602)"},
		{status(http.StatusUnauthorized), refused + "it answered 401 Unauthorized; the operator can check its apiKeyEnv and its url"},
		{status(http.StatusTooManyRequests), refused + "it answered 429"},
		{status(http.StatusBadGateway), unknown + "it answered 502"},
		{says(`"error": {"code": -32603, "message": "oops"}`), unknown + "oops"},
		{func(http.ResponseWriter, received) { panic(http.ErrAbortHandler) }, unknown + "it did not answer"},
		{says(`"result": 7`), unknown + "its answer is not one of A2A's"},
		{says(`"result": {}`), unknown + "it answered with neither"},
		{says(`"result": {"id": "` + strings.Repeat("t", 513) + `"}`), unknown + "its task's id is over 512 bytes"},
		{says(`"result": "` + strings.Repeat("t", 16<<20) + `"`), unknown + "its answer is over 16 MiB"},
	} {
		p := serve03(t, c.answer)
		if got := send(t, link(t, p.URL, key)); !strings.HasPrefix(got, c.want) || len(p.heard()) != 1 {
			t.Errorf("got %q after %d sends, want %q after one", got, len(p.heard()), c.want)
		}
	}

	p := serve03(t, says(working))
	agents := link(t, p.URL, key)
	if got := send(t, link(t, p.URL, "")); got != refused+"the operator must set LEGAL_KEY in the runner's environment" {
		t.Errorf("with no key: %q", got)
	}
	if task, err := agents.Send(t.Context(), "legal", "00000000000000bb", "m", "x"); err != nil || !task.IsError || len(p.heard()) != 0 {
		t.Errorf("for another organization: %+v, %v, after %d sends", task, err, len(p.heard()))
	}
	send(t, agents)
	p.Close()
	for _, when := range []string{"with the card in hand", "without it"} {
		if got := send(t, agents); !strings.HasPrefix(got, refused+"it cannot be reached") {
			t.Errorf("down, %s: %q", when, got)
		}
	}
}

func TestURLAsPeoplePasteIt(t *testing.T) {
	t.Parallel()
	only03 := func(w http.ResponseWriter, call received) {
		answers := map[string]string{
			"GetTask": `"error": {"code": -32601, "message": "no such method"}`, "tasks/get": `"error": {"code": -32001, "message": "no such task"}`,
			"message/send": working,
		}
		says(answers[call.Method])(w, call)
	}
	for _, c := range []struct{ url, cardAt, card, want string }{
		{"/", wellKnown, "\ufeff" + card03, "task: t"},
		{wellKnown, wellKnown, card03, "task: t"},
		{"/legal/", "/legal" + wellKnown, card03, "task: t"},
		{"/cards/legal", "/cards/legal", card03, "task: t"},
		{"/rpc", wellKnown, card03, "task: t"},
		{"/rpc", "", "", "task: t"},
		{"", wellKnown, `{"url": "ORIGIN/g", "preferredTransport": "GRPC", "additionalInterfaces": [{"url": "/rpc", "transport": "JSONRPC"}]}`, "task: t"},
		{"", wellKnown, `{"url": "ORIGIN/g", "preferredTransport": "GRPC"}`, "its card offers no JSON-RPC endpoint"},
		{"/another", wellKnown, card03, "there is no agent card at its url, and no A2A endpoint: it answered 404"},
	} {
		p := serve(t, map[string]string{c.cardAt: c.card}, only03)
		if got := send(t, link(t, p.URL+c.url, key)); !strings.Contains(got, c.want) {
			t.Errorf("%q with a card at %q: got %q, want %q", c.url, c.cardAt, got, c.want)
		}
	}
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the other origin got %s", r.URL) }))
	defer other.Close()
	redirect := func(w http.ResponseWriter, _ received) {
		w.Header().Set("Location", other.URL+"/rpc")
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
	moved := httptest.NewServer(http.RedirectHandler(other.URL+wellKnown, http.StatusTemporaryRedirect))
	defer moved.Close()
	naming := func(path string) string {
		return serve(t, map[string]string{wellKnown: `{"url": "` + other.URL + path + `"}`}, says(working)).URL
	}
	for url, want := range map[string]string{
		naming("/rpc"):           "task: t",
		naming("/elsewhere"):     "did not take the task: it answered 404 Not Found; its card names " + other.URL,
		serve03(t, redirect).URL: "did not take the task: it answered 307",
		moved.URL:                "the address that it redirects to",
	} {
		if got := send(t, link(t, url, key)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestDescribeOutlastsTheAgent(t *testing.T) {
	t.Parallel()
	p := serve03(t, says(working))
	agents := link(t, p.URL, key)
	command := &eventsv1.Started{Delegates: []*eventsv1.Delegate{{Agent: "legal", Remote: true}}}
	describe := func(agents *remote.Agents) string {
		return agents.Described(t.Context(), command).GetDelegates()[0].GetDescription()
	}
	up := describe(agents)
	p.Close()
	send(t, agents)
	down, never := describe(agents), describe(link(t, p.URL, key))
	if up != "Legal: Reads contracts." || down != up || never != "" {
		t.Errorf("got %q while it was up, %q once it was down, and %q if it never was up", up, down, never)
	}
}

func TestGatewaysAskThroughARunner(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("<é", 1<<20)
	answers := map[string]string{
		`tasks/get {"id":"busy"}`:     working,
		`tasks/get {"id":"long"}`:     `"result": {"status": {"state": "completed"}, "artifacts": [{"parts": [{"text": "` + long + `"}]}]}`,
		`tasks/get {"id":"lost"}`:     `"error": {"code": -32001, "message": "no such task"}`,
		`tasks/cancel {"id":"busy"}`:  `"result": {"id": "busy", "status": {"state": "canceled"}}`,
		`tasks/cancel {"id":"ended"}`: `"error": {"code": -32002, "message": "it is over"}`,
	}
	p := serve03(t, func(w http.ResponseWriter, call received) {
		if answer, known := answers[call.Method+" "+string(call.Params)]; known {
			says(answer)(w, call)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	conn := natstest.Start(t, 1).Connect()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if err := link(t, p.URL, key).Answer(ctx, conn); err != nil {
		t.Fatal(err)
	}
	for question, want := range map[remotetask.Question]string{
		{TaskID: "busy"}:                "true false false ",
		{TaskID: "lost"}:                `true true true the remote agent "legal" no longer knows its task "lost"`,
		{TaskID: "down"}:                "false false false it answered 503",
		{TaskID: "busy", Cancel: true}:  "true true false ",
		{TaskID: "ended", Cancel: true}: "true true false ",
		{TaskID: "down", Cancel: true}:  "false false false it answered 503",
	} {
		answer, err := remotetask.Questions.Ask(ctx, conn, "legal", tenant, question)
		if got := fmt.Sprintf("%t %t %t %s%s", answer.Heard, answer.Done, answer.IsError, answer.Content, answer.Trouble); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%+v: got %q, %v, want %q", question, got, err, want)
		}
	}
	answer, err := remotetask.Questions.Ask(ctx, conn, "legal", "", remotetask.Question{TaskID: "long"})
	kept, cut := strings.CutSuffix(string(answer.Content), "\n[cut short: the whole has 3145728 bytes]")
	if err != nil || !cut || len(kept) < 700_000 || !strings.HasPrefix(long, kept) || !utf8.ValidString(kept) {
		t.Errorf("a long result came as %d bytes (marked as cut: %t), %v", len(answer.Content), cut, err)
	}
	if _, err := remotetask.Questions.Ask(ctx, conn, "legal", "00000000000000bb", remotetask.Question{TaskID: "busy"}); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("a question for another organization: %v", err)
	}
}
