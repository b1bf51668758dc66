//go:build model

package model

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

const (
	// The small model is twelve times as fast, but only the large one can call a tool.
	small = "HuggingFaceTB/SmolLM2-135M-Instruct"
	large = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

	window = 2048
	// turnTimeout allows for a model that shares two cores.
	turnTimeout = 10 * time.Minute
)

// Each test has a server with one thread. Several threads spin on each other when cores are shared.
func TestMain(m *testing.M) { harness.Main(m) }

var preparing sync.Mutex

// prepare returns a model's file, which is in the cache folder beside the servers.
func prepare(t *testing.T, model string) string {
	t.Helper()
	preparing.Lock()
	defer preparing.Unlock()
	command := exec.CommandContext(t.Context(), "./serve", model)
	command.Stderr = os.Stderr
	file, err := command.Output()
	if err != nil {
		t.Fatalf("prepare %s: %v", model, err)
	}
	return strings.TrimSpace(string(file))
}

// rig is a houston whose providers all reach one llama-server through a tap. None is told the window.
type rig struct {
	*harness.Server
	tap   *tap
	llama harness.Client
}

func startRig(t *testing.T, model, config string, args ...string) *rig {
	t.Helper()
	file := prepare(t, model)
	env := []string{"XDG_CACHE_HOME=" + filepath.Dir(filepath.Dir(file)), "LLAMA_SERVER_SLOTS_DEBUG=1"}
	args = append([]string{file, "0", strconv.Itoa(window), "--temp", "0", "--seed", "1", "--threads", "1"}, args...)
	url := harness.StartProgram(t, "./serve", env, args...).Await(`server is listening on (http://\S+)\n`)
	r := &rig{tap: startTap(t, url), llama: harness.Client{URL: url}}
	r.Server = harness.Serve(t, config+fmt.Sprintf(`
providers:
  anthropic: {kind: anthropic, baseUrl: "%s"}
  openai: {kind: openai, baseUrl: "%[1]s/v1"}
  openai-chat: {kind: openai-chat, baseUrl: "%[1]s/v1"}
`, r.tap.URL))
	r.Timeout = turnTimeout
	return r
}

// eachKind runs a scenario on each kind of provider, with a new agent. They take turns, since they
// share the server's one slot, and each finds the prompts of the one before in its cache.
func (r *rig) eachKind(t *testing.T, name string, scenario func(t *testing.T, r *rig, agent string), flags ...string) {
	for _, kind := range []string{"anthropic", "openai", "openai-chat"} {
		t.Run(name+"/"+kind, func(t *testing.T) {
			r.T, r.llama.T = t, t
			r.tap.watch(t)
			scenario(t, r, r.CreateAgent("Agent", append(flags, "--model", kind+"/smollm2")...))
			for _, call := range r.tap.calls() {
				if call.status != http.StatusOK {
					t.Errorf("the server refused a request with %d", call.status)
				}
			}
		})
	}
}

// requireRead checks that the model's latest prompt, as the server rendered it, has texts in order.
func (r *rig) requireRead(texts ...string) {
	r.T.Helper()
	prompt := harness.Decode[[]struct{ Prompt string }](r.llama.Do(http.MethodGet, "/slots", ""), http.StatusOK)[0].Prompt
	rest := prompt
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.TrimSpace(text)); !found {
			r.T.Fatalf("the model did not read %.200q in its place: %s", text, prompt)
		}
	}
}

// answered waits for a turn, and requires an answer that its stream adds up to.
func answered(c *harness.Client, mission api.Mission) (api.Mission, []api.Frame) {
	c.T.Helper()
	after := 0
	if mission.After != nil {
		after = *mission.After
	}
	frames := c.Events(mission, after).Rest()
	mission = c.Get(mission)
	if mission.Status != api.Completed || mission.Result == "" || !strings.HasSuffix(harness.Fold(c.T, frames), mission.Result) {
		c.T.Fatalf("got %s\nafter %.3000s", harness.JSON(mission), harness.JSON(frames))
	}
	c.T.Logf("the model said %q", mission.Result)
	return mission, frames
}
