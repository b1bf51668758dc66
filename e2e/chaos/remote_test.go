//go:build chaos

package chaos

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// A held task runs until it is canceled. A lost one is taken, and its send gets no answer.
	heldPlan, lostPlan = "hold", "lose"
	taskTakes          = 500 * time.Millisecond
)

// remoteTask is what the remote agent got for one input, which is also the task's id.
type remoteTask struct {
	sends, cancels int
	since          time.Time
}

// remoteAgent speaks A2A 0.3. It takes a repeated send for a new one, as a careless agent would.
type remoteAgent struct {
	url   string
	mu    sync.Mutex
	tasks map[string]remoteTask
}

func startRemoteAgent(t testing.TB) *remoteAgent {
	a, routes := &remoteAgent{tasks: map[string]remoteTask{}}, http.NewServeMux()
	routes.HandleFunc("GET /.well-known/agent-card.json", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name":"remote","url":"/","protocolVersion":"0.3.0"}`)
	})
	routes.HandleFunc("POST /", a.serve)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func signed(input string) string { return "signed " + input }

func isHeld(input string) bool { return strings.HasSuffix(input, ":"+heldPlan) }

func (a *remoteAgent) serve(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Method string
		Params struct {
			ID      string
			Message struct{ Parts []struct{ Text string } }
		}
	}
	if json.NewDecoder(r.Body).Decode(&call) != nil {
		http.Error(w, "cut short", http.StatusBadRequest)
		return
	}
	id := call.Params.ID
	if parts := call.Params.Message.Parts; len(parts) > 0 {
		id = parts[0].Text
	}
	a.mu.Lock()
	task := a.tasks[id]
	switch call.Method {
	case "message/send":
		task.sends, task.since = task.sends+1, time.Now()
	case "tasks/cancel":
		task.cancels++
	}
	a.tasks[id] = task
	a.mu.Unlock()

	state := "working"
	switch {
	case strings.HasSuffix(id, ":"+lostPlan):
		panic(http.ErrAbortHandler)
	case task.cancels > 0:
		state = "canceled"
	case !isHeld(id) && time.Since(task.since) > taskTakes:
		state = "completed"
	}
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"kind":"task","id":%q,"status":{"state":%q},"artifacts":[{"parts":[{"kind":"text","text":%q}]}]}}`, id, state, signed(id))
}

func (a *remoteAgent) got() map[string]remoteTask {
	a.mu.Lock()
	defer a.mu.Unlock()
	return maps.Clone(a.tasks)
}

// owedCancel reports whether a log has the id of a held task that still runs.
func (a *remoteAgent) owedCancel(log []logged) bool {
	tasks := a.got()
	return slices.ContainsFunc(log, func(e logged) bool { return e.kind == delegated && isHeld(e.content) && tasks[e.content].cancels == 0 })
}
