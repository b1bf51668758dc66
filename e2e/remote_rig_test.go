package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// remoteDesk does the work of a remote agent's tasks, whatever serves them. The first word of a task says how it goes.
type remoteDesk struct {
	// held gets each task that waits for release, and dropped each of those that was stopped first.
	held, dropped chan string
	release       chan struct{}
}

func newRemoteDesk() *remoteDesk {
	return &remoteDesk{held: make(chan string, 10), dropped: make(chan string, 10), release: make(chan struct{})}
}

func (d *remoteDesk) work(input string, wait func(release <-chan struct{}) bool) (result string, ok bool) {
	switch word, _, _ := strings.Cut(input, " "); word {
	case "fail":
		return "out of ink", false
	case "hold":
		if d.held <- input; !wait(d.release) {
			d.dropped <- input
		}
	}
	return "signed: " + input, true
}

// remoteRig is a houston whose agent delegates its input to the remote agent legal, through a proxy.
type remoteRig struct {
	*harness.Server
	desk *remoteDesk
	lead string
	// offered has the description of the tool, as the model last saw it.
	offered sync.Map
	// swallowed gets each send that begins with "swallow", once the remote agent has it. Its answer never comes.
	swallowed chan string

	mu    sync.Mutex
	sends []string
}

func newRemoteRig(t *testing.T, desk *remoteDesk, origin, path, key string) *remoteRig {
	r := &remoteRig{desk: desk, swallowed: make(chan string, 10)}
	model := mockmodel.Start(t, func(request *mockmodel.Request, a *mockmodel.Answer) {
		for _, tool := range request.Tools {
			r.offered.Store(tool.Name, tool.Description)
		}
		args := harness.JSON(map[string]string{"agent": "legal", "input": request.Input()})
		mockmodel.Script([]mockmodel.ToolCall{{Name: "delegate", Args: args}})(request, a)
	})
	r.Server = harness.Serve(t, remoteProvider(model)+fmt.Sprintf("remoteAgents:\n  legal: {url: %q, apiKeyEnv: LEGAL_KEY}\n", r.proxy(t, origin)+path), "LEGAL_KEY="+key)
	r.lead = r.CreateAgent("Lead", "--model", "mock/any", "--delegate", "legal", "--concurrency", "2")
	return r
}

func remoteProvider(model *mockmodel.Server) string {
	return fmt.Sprintf("providers:\n  mock: {kind: openai-chat, orgs: all, baseUrl: %q}\n", model.BaseURL(mockmodel.Chat))
}

func (r *remoteRig) proxy(t *testing.T, origin string) string {
	target, err := url.Parse(origin)
	if err != nil {
		t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		r.sends = append(r.sends, string(body))
		r.mu.Unlock()
		if !bytes.Contains(body, []byte(`"swallow`)) {
			forward.ServeHTTP(w, request)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), request)
		r.swallowed <- string(body)
		<-request.Context().Done()
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// suspended starts a mission, and returns it once it waits for its remote task.
func (r *remoteRig) suspended(t *testing.T, input string) api.Mission {
	t.Helper()
	mission := r.Start(r.lead, input)
	r.Events(mission, 0).Until(api.FrameWaiting)
	mission = r.Get(mission)
	if len(mission.Children) != 1 || !mission.Children[0].Remote || mission.Children[0].AgentSlug != "legal" || mission.Waiting.Kind != api.WaitChildren {
		t.Fatalf("the parent is %s", harness.JSON(mission))
	}
	return mission
}

// ends checks what the model was told of the delegation, and that its input was sent once.
func (r *remoteRig) ends(t *testing.T, mission api.Mission, input, told string) {
	t.Helper()
	if mission = r.Finish(mission); mission.Status != api.Completed || !strings.Contains(mission.Result, told) {
		t.Errorf("%q: got %s, want a result with %q", input, harness.JSON(mission), told)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if sent := strings.Count(strings.Join(r.sends, ""), `"`+input+`"`); sent != 1 {
		t.Errorf("%q was sent %d times", input, sent)
	}
}

// check goes through what must hold of any remote agent.
func (r *remoteRig) check(t *testing.T) {
	r.ends(t, r.Start(r.lead, "the lease"), "the lease", "signed: the lease")
	if description, _ := r.offered.Load("delegate"); !strings.Contains(fmt.Sprint(description), "Reads contracts.") {
		t.Errorf("the tool's description lacks the card's: %s", description)
	}
	r.ends(t, r.Start(r.lead, "fail now"), "fail now", "out of ink")

	canceled := r.suspended(t, "hold until canceled")
	harness.Receive(t, r.desk.held)
	r.Cancel(canceled)
	harness.Receive(t, r.desk.dropped)

	// One kill finds a task that runs, and a send that has no answer yet.
	resumed := r.suspended(t, "hold through a kill")
	harness.Receive(t, r.desk.held)
	cut := r.Start(r.lead, "swallow this")
	harness.Receive(t, r.swallowed)
	r.Restart()
	close(r.desk.release)
	r.ends(t, resumed, "hold through a kill", "signed: hold through a kill")
	r.ends(t, cut, "swallow this", "Outcome unknown")
}
