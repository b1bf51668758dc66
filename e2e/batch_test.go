package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// batchLoseAnswer is a proxy at which the nth start is stored, and never answered.
func batchLoseAnswer(t *testing.T, c *harness.Client, nth int32) (address string, stored <-chan struct{}) {
	gateway, err := url.Parse(c.URL)
	if err != nil {
		t.Fatal(err)
	}
	var starts atomic.Int32
	forward, lost := httputil.NewSingleHostReverseProxy(gateway), make(chan struct{})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || starts.Add(1) != nth {
			forward.ServeHTTP(w, r)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), r)
		close(lost)
		<-r.Context().Done()
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, lost
}

// batchRun sends a file on standard input, and requires an exit code and a text on standard error.
func batchRun(c *harness.Client, agent, file string, code int, want string, flags ...string) (stdout string) {
	c.T.Helper()
	result := harness.Run(c.T, c.Variables(), file, append([]string{"mission", "start", "--agent", agent, "--batch", "-"}, flags...)...)
	if result.Code != code || !strings.Contains(result.Stderr, want) {
		c.T.Fatalf("got %d and %q, want %d and %q", result.Code, result.Stderr, code, want)
	}
	return result.Stdout
}

// batchTitles are those of the missions that a list shows, oldest first.
func batchTitles(c *harness.Client, agent string, flags ...string) (titles []string) {
	c.T.Helper()
	page := harness.Command[api.MissionList](c, append([]string{"mission", "list", "--agent", agent, "--limit", "200"}, flags...)...)
	if page.NextCursor != "" {
		c.T.Fatal("there are over 200 missions")
	}
	for _, mission := range slices.Backward(page.Missions) {
		titles = append(titles, mission.Title)
	}
	return titles
}

func TestABatchThatIsInterruptedAndRunAgainStartsEachRowOnce(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, gateWaiter).Client
	agent := c.CreateAgent("Waiter", "--program", "wait")
	var inputs []string
	for i := range 200 {
		inputs = append(inputs, fmt.Sprint("ticket ", i%150)) // The last 50 repeat earlier rows.
	}
	file := harness.WriteConfig(t, "input\n"+strings.Join(inputs, "\n"))
	interrupt := func(at int32, signal syscall.Signal) *harness.Process {
		proxy, stored := batchLoseAnswer(t, c, at)
		run := harness.Start(t, c.Variables(), "mission", "start", "--url", proxy, "--agent", agent, "--batch", file)
		harness.Receive(t, stored)
		run.Signal(signal)
		return run
	}
	if run := interrupt(60, syscall.SIGINT); run.Wait() != 130 || !strings.Contains(run.Output(), "59 started, 0 already there, 0 failed, 141 left") {
		t.Fatalf("Ctrl-C left %s", run.Output())
	}
	interrupt(170, syscall.SIGKILL).Wait()

	saved := "\ufeffInput\r\n" + strings.Join(inputs, "\r\n")
	printed := batchRun(c, agent, saved, 0, "200 rows: 30 started, 170 already there, 0 failed.", "--json")
	if got := batchTitles(c, agent); !slices.Equal(got, inputs) {
		t.Errorf("the agent has %d missions: %q", len(got), got)
	}
	var last struct {
		Line        int
		ID, Outcome string
	}
	lines := strings.Split(strings.TrimSpace(printed), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &last); err != nil || len(lines) != 200 || last.Line != 201 || last.Outcome != "started" {
		t.Fatalf("the last of %d lines is %+v, %v", len(lines), last, err)
	}
	if mission := c.Get(api.Mission{AgentSlug: agent, ID: last.ID}); mission.Status != api.Queued || mission.Title != inputs[199] {
		t.Errorf("the last row's mission is %+v", mission)
	}
	slices.Reverse(inputs)
	batchRun(c, agent, "input\n"+strings.Join(inputs[10:], "\n"), 0, "190 rows: 0 started, 190 already there", "--parallel", "4")
}

func TestABatchSaysWhatBecameOfEachRow(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, gateWaiter).Client
	agent := c.CreateAgent("Waiter", "--program", "wait")
	batchRun(c, agent, "input,mode\na,\nb,dream\n", 1, `line 3: invalid mode "dream"`)
	batchRun(c, agent, "id,input\n1,a\n2,b\n", 1, "line 3 (2): the agent is busy", "--when-busy", "reject", "--idempotency-key", "strict")
	printed := batchRun(c, agent, "id,input\n1,c\n2,d\n", 0, "2 started")
	prints(c, "Deleted", "mission", "delete", strings.Fields(printed)[0])
	printed = batchRun(c, agent, "id,input\n1,c\n2,edited\n3,e\n", 1, "line 3 (2): this row was sent before")
	if got := strings.Join(strings.Fields(printed), " "); !strings.HasPrefix(got, "- erased line 2 (1) - failed line 3 (2) ") || !strings.HasSuffix(got, " started line 4 (3)") {
		t.Errorf("got %q", got)
	}
	batchRun(c, agent, "id,input\n3,e\n", 0, "1 started", "--idempotency-key", "again")
	if got, want := batchTitles(c, agent), []string{"a", "d", "e", "e"}; !slices.Equal(got, want) {
		t.Errorf("the agent has %q, want %q", got, want)
	}

	file, want := "scope,input\n", []string{}
	for i := range 60 {
		if file += fmt.Sprintf("user %d,%d\n", i%3, i); i%3 == 1 {
			want = append(want, fmt.Sprint(i))
		}
	}
	batchRun(c, agent, file, 0, "60 started", "--parallel", "8")
	if got := batchTitles(c, agent, "--scope", "user 1"); !slices.Equal(got, want) {
		t.Errorf("a scope has %q", got)
	}
}
