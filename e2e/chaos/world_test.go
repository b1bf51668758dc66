//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

const (
	payTool   = "bank__pay"
	toolSteps = 2
	// notingModel also leaves a note in its workspace.
	notingModel = "noting"
	// webhookAttempts is one more than the retries in worldConfig.
	webhookAttempts = 3
)

// Every kind of agent answers with its input, so that a result can be checked.
const worldConfig = `
providers:
  mock: {kind: anthropic, baseUrl: %q%s}
mcpServers:
  bank: {url: %q}
programs:
  unsafe: {command: [sh, -c, 'input=$(cat); echo $input >> "$0"; printf %%s $input; sleep 0.1', %q]}
  restart: {command: [sh, -c, 'cat; sleep 0.1'], onCrash: restart}
  filing: {command: [sh, -c, 'find . -name "*.lines" -exec uniq -c {} +'], workspace: true, onCrash: restart}
  noting:
    command:
      - sh
      - -c
      - |
        read -r input
        for file in *.txt; do [ -f $file ] && read -r note < $file && notes="$notes $note"; done
        echo $input $notes >> "$0"
        echo note-${input#input-} > $((${input#input-} %% 4)).txt
        printf %%s $input
        sleep 0.$((${input#input-} %% 3 * 4 + 1))
        echo $input $notes >> "$0"
      - %q
    workspace: true
    onCrash: restart
webhooks: {allow: [127.0.0.1], retrySchedule: [200ms, 1s]}
`

// laterConfig has the keys that format 1 did not know.
const laterConfig = `
remoteAgents:
  remote: {url: %q, description: Signs., orgs: all}
limits: {requestsPerSecond: 100000}
`

// world is what houston acts on: a model, a tool that must not run twice, programs, a remote agent,
// a webhook receiver and the workers' desk. No fault touches it.
type world struct {
	config, releasedConfig, receiver string

	tools   *mockmcp.Server
	planner *planner
	remote  *remoteAgent
	desk    *desk
	// ledger and diary are the files to which the unsafe and the noting programs append.
	ledger, diary string
	mu            sync.Mutex
	posts         map[turnID][]post
	prompts       []sighting
	// pricedCalls are by scope.
	pricedCalls map[string]int
}

func newWorld(t testing.TB) *world {
	w := &world{ledger: filepath.Join(t.TempDir(), "ledger"), diary: filepath.Join(t.TempDir(), "diary"), posts: map[turnID][]post{}, pricedCalls: map[string]int{}}
	for _, file := range []string{w.ledger, w.diary} {
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.tools = mockmcp.Start(t, mockmcp.Tool{Name: "pay", Run: func(ctx context.Context, _ mockmcp.Call) (string, error) {
		pace.Pause(ctx, 100*time.Millisecond) // Time for a fault to come between the call and its result.
		return "paid", nil
	}})
	receiver := httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(receiver.Close)
	w.receiver, w.desk = receiver.URL, startDesk(t)
	w.planner, w.remote = &planner{calls: map[string]modelCall{}}, startRemoteAgent(t)
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch r.Model {
		case planningModel:
			w.planner.follow(r, a)
		case pricedModel:
			w.charge(r, a)
		default:
			w.payThenEcho(r, a)
		}
	})
	config := func(prices string) string {
		return fmt.Sprintf(worldConfig, model.BaseURL(mockmodel.Anthropic), prices, w.tools.URL, w.ledger, w.diary)
	}
	// The mock counts 100 tokens for each request.
	w.releasedConfig, w.config = config(""), config(", prices: {"+pricedModel+": {input: 10000, output: 0}}")+fmt.Sprintf(laterConfig, w.remote.url)
	return w
}

var inputPattern, notePattern = regexp.MustCompile(`input-\d+`), regexp.MustCompile(`note-\d+`)

// notesIn names the inputs whose notes are in a text.
func notesIn(text string) (inputs []string) {
	for _, note := range notePattern.FindAllString(text, -1) {
		inputs = append(inputs, strings.Replace(note, "note", "input", 1))
	}
	return inputs
}

// payThenEcho makes each payment once, whatever its result, so a second run is houston's doing.
func (w *world) payThenEcho(r *mockmodel.Request, a *mockmodel.Answer) {
	input, step, seen := "", 0, sighting{notes: notesIn(string(r.Body))}
	for _, m := range r.Messages {
		if found := inputPattern.FindAllString(m.Text, -1); m.Role == "user" && found != nil {
			input, step, seen.heard = found[len(found)-1], 0, append(seen.heard, found...)
		} else if len(m.ToolCalls) > 0 {
			step++
		}
	}
	w.mu.Lock()
	w.prompts = append(w.prompts, seen)
	w.mu.Unlock()
	if step == 0 && r.Model == notingModel {
		time.Sleep(time.Duration(r.Number%3) * 400 * time.Millisecond) // As the noting program does, so that messages meet the turn.
		a.ToolCall(fmt.Sprintf("call_%d_note", r.Number), "add_note", fmt.Sprintf(`{"text":%q}`, strings.Replace(input, "input", "note", 1)))
	}
	if step < toolSteps {
		a.ToolCall(fmt.Sprintf("call_%d", r.Number), payTool, fmt.Sprintf(`{"payment":"%s/%d"}`, input, step))
		return
	}
	a.Text(input[:3])
	time.Sleep(60 * time.Millisecond) // The rest is then a frame of its own.
	a.Text(input[3:])
}

func (w *world) charge(r *mockmodel.Request, a *mockmodel.Answer) {
	w.mu.Lock()
	w.pricedCalls[string(payerPattern.Find(r.Body))]++
	w.mu.Unlock()
	time.Sleep(100 * time.Millisecond) // Time for a fault to come between the call and its booking.
	a.Text("paid")
}

var payerPattern = regexp.MustCompile(`payer-\d+`)

// receive refuses one delivery in eight every time, and half of them once or twice.
func (w *world) receive(response http.ResponseWriter, r *http.Request) {
	var body struct{ Mission api.Mission }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		http.Error(response, "cut short", http.StatusBadRequest)
		return
	}
	turn, p := viewOf(body.Mission).turnID, post{delivery: r.Header.Get("X-Houston-Delivery"), status: body.Mission.Status}
	refusals := []int{0, 0, 0, 1, 1, 1, 2, 1000}[crc32.ChecksumIEEE([]byte(p.delivery))%8]
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.accepted = len(w.posts[turn]) >= refusals; !p.accepted {
		response.WriteHeader(http.StatusInternalServerError)
	}
	w.posts[turn] = append(w.posts[turn], p)
}

func (w *world) effects(t testing.TB) map[string]int {
	ledger, err := os.ReadFile(w.ledger)
	if err != nil {
		t.Fatal(err)
	}
	effects := map[string]int{}
	for input := range strings.FieldsSeq(string(ledger)) {
		effects[input]++
	}
	for _, call := range w.tools.Calls("pay") {
		effects[paymentOf(call.Args)]++
	}
	return effects
}

func (w *world) sightings(t testing.TB) (all []sighting) {
	diary, err := os.ReadFile(w.diary)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(diary)) {
		// A program whose runner was killed may have got no input.
		if heard := inputPattern.FindAllString(line, -1); heard != nil {
			all = append(all, sighting{heard, notesIn(line)})
		}
	}
	return append(all, w.prompts...)
}

func paymentOf(args json.RawMessage) string {
	var call struct{ Payment string }
	_ = json.Unmarshal(args, &call) // An empty name has no intent, which the check reports.
	return call.Payment
}
