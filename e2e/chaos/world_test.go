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
	toolSteps = 2
	// webhookAttempts is one more than the retries in worldConfig.
	webhookAttempts = 3
)

// Every kind of agent answers with its input, so that a result can be checked.
const worldConfig = `
providers:
  mock: {kind: anthropic, baseUrl: %q}
mcpServers:
  bank: {url: %q}
programs:
  unsafe: {command: [sh, -c, 'input=$(cat); echo $input >> "$0"; printf %%s $input; sleep 0.1', %q]}
  restart: {command: [sh, -c, 'cat; sleep 0.1'], onCrash: restart}
webhooks: {allow: [127.0.0.1], retrySchedule: [200ms, 1s]}
limits: {requestsPerSecond: 100000}
`

// world is what houston acts on: a model, a tool that must not run twice, programs, and a
// webhook receiver. No fault touches it.
type world struct {
	config, receiver string

	tools  *mockmcp.Server
	ledger string
	mu     sync.Mutex
	posts  map[turnID][]post
}

func newWorld(t testing.TB) *world {
	w := &world{ledger: filepath.Join(t.TempDir(), "ledger"), posts: map[turnID][]post{}}
	w.tools = mockmcp.Start(t, mockmcp.Tool{Name: "pay", Run: func(ctx context.Context, _ mockmcp.Call) (string, error) {
		pace.Pause(ctx, 100*time.Millisecond) // Time for a fault to come between the call and its result.
		return "paid", nil
	}})
	receiver := httptest.NewServer(http.HandlerFunc(w.receive))
	t.Cleanup(receiver.Close)
	w.receiver = receiver.URL
	w.config = fmt.Sprintf(worldConfig, mockmodel.Start(t, payThenEcho).BaseURL(mockmodel.Anthropic), w.tools.URL, w.ledger)
	return w
}

var inputPattern = regexp.MustCompile(`input-\d+`)

// payThenEcho makes each payment once, whatever its result, so a second run is houston's doing.
func payThenEcho(r *mockmodel.Request, a *mockmodel.Answer) {
	input, step := "", 0
	for _, m := range r.Messages {
		if found := inputPattern.FindAllString(m.Text, -1); m.Role == "user" && found != nil {
			input, step = found[len(found)-1], 0
		} else if len(m.ToolCalls) > 0 {
			step++
		}
	}
	if step < toolSteps {
		a.ToolCall(fmt.Sprintf("call_%d", r.Number), "bank__pay", fmt.Sprintf(`{"payment":"%s/%d"}`, input, step))
		return
	}
	a.Text(input[:3])
	time.Sleep(60 * time.Millisecond) // The rest is then a frame of its own.
	a.Text(input[3:])
}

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

func paymentOf(args json.RawMessage) string {
	var call struct{ Payment string }
	_ = json.Unmarshal(args, &call) // An empty name has no intent, which the check reports.
	return call.Payment
}
