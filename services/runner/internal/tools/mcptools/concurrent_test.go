package mcptools_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmcp"
)

// inBackground starts a call, and returns when the server has it. The server goes on at proceed.
func inBackground(ctx context.Context, t *testing.T, box toolbox, s script) (proceed func(), outcome func() string) {
	arrived, released, ended := make(chan struct{}), make(chan struct{}), make(chan string, 1)
	signal := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-released
	}))
	proceed = sync.OnceFunc(func() { close(released) })
	t.Cleanup(signal.Close)
	t.Cleanup(proceed)
	s.Signal = signal.URL
	go func() {
		result, err := box.say(ctx, s)
		if err != nil {
			result.Content = err.Error()
		}
		ended <- result.Content
	}()
	select {
	case <-arrived:
	case early := <-ended:
		t.Fatalf("the call ended before it arrived: %s", early)
	}
	return proceed, func() string { return <-ended }
}

func TestCallsShareOneProcessAndGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	box := connect(t, scriptedCommand())
	pid := pidOf(t, box)
	var outcomes []func() string
	for i := range 5 {
		s := answering(`"result":{` + textBlocks(fmt.Sprint(i, " $PID")) + `}`)
		s.Hold, s.Release = i < 4, i == 4
		proceed, outcome := inBackground(t.Context(), t, box, s)
		proceed()
		outcomes = append(outcomes, outcome)
	}
	for i, outcome := range outcomes {
		if got := outcome(); got != fmt.Sprint(i, " ", pid) {
			t.Errorf("call %d gave %s", i, got)
		}
	}
}

func TestCallsShareOneSession(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	box := connect(t, config.MCPServer{URL: mockmcp.Start(t, mockmcp.Tool{Name: "find", ReadOnly: true, Run: gate.Run}).URL})
	var calls sync.WaitGroup
	sessions := map[string]bool{}
	for range 5 {
		calls.Go(func() {
			if got, err := box.run(t.Context(), "find"); err != nil || got.Content != "find done" {
				t.Errorf("got %+v, %v", got, err)
			}
		})
		sessions[(<-gate.Arrived).Session] = true
	}
	gate.Open()
	if calls.Wait(); len(sessions) != 1 {
		t.Errorf("the sessions were %v", sessions)
	}
}

func TestCallsAfterACrashStartOneProcess(t *testing.T) {
	t.Parallel()
	box := connect(t, command())
	if _, err := box.run(t.Context(), "crash"); err == nil {
		t.Fatal("it did not crash")
	}
	pids := make([]string, 8)
	var calls sync.WaitGroup
	for i := range pids {
		calls.Go(func() {
			got, err := box.run(t.Context(), "pid")
			pids[i] = fmt.Sprint(got.Content, err)
		})
	}
	calls.Wait()
	if want := box.text(t, "pid") + "<nil>"; strings.Join(pids, "") != strings.Repeat(want, len(pids)) {
		t.Errorf("the calls gave %v, want %s", pids, want)
	}
}

func TestAProcessOutlivesAnAbandonedCallUntilItsSiblingEnds(t *testing.T) {
	t.Parallel()
	box := connect(t, scriptedCommand())
	pid := pidOf(t, box)
	ctx, giveUp := context.WithCancelCause(t.Context())
	proceed, abandoned := inBackground(ctx, t, box, script{})
	proceed()
	proceed, sibling := inBackground(t.Context(), t, box, script{Output: []byte(done + "\n")})
	giveUp(errors.New("too slow"))
	if got := abandoned(); !strings.Contains(got, "too slow") {
		t.Errorf("the abandoned call gave %s", got)
	}
	if pidOf(t, box) == pid {
		t.Error("a new call went to the process that is to be killed")
	}
	if proceed(); sibling() != "done" {
		t.Error("the sibling lost its answer")
	}
	wantGone(t, pid)
}

func TestOneBadReplySparesItsSiblings(t *testing.T) {
	t.Parallel()
	for want, bad := range map[string]script{
		"not valid JSON-RPC: oops":                 {Output: []byte("oops")},
		"400 Bad Request: " + `{"message":"Gone"}`: {Status: 400, Output: []byte(`{"jsonrpc":"2.0","id":null,"error":{"message":"Gone"}}`)},
		"forgotten the session":                    {Status: 404},
		"413":                                      {Status: 413},
		"unsupported content type":                 {ContentType: "text/html"},
		"over 16 MiB":                              {ContentType: "text/event-stream", Output: []byte(`data: {"jsonrpc":"2.0","id":$ID,"result":"$VAST"}` + "\n\n")},
		"when asked for the rest":                  {ContentType: "text/event-stream", Output: []byte("id: 1\nretry: 1\n\n")},
		"deadline":                                 {Output: []byte(`{"jsonrpc":`), Hold: true},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			box := connect(t, scriptedURL(t))
			proceed, sibling := inBackground(t.Context(), t, box, script{Output: []byte(done)})
			ctx := t.Context()
			if bad.Hold {
				timed, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
				defer cancel()
				ctx = timed
			}
			if got, err := box.say(ctx, bad); !strings.Contains(fmt.Sprint(got, err), want) {
				t.Errorf("the bad reply gave %+v, %.300v", got, err)
			}
			wantDone(t, box, script{Output: []byte(done)})
			proceed()
			if got := sibling(); got != "done" {
				t.Errorf("the sibling gave %s", got)
			}
		})
	}
}
