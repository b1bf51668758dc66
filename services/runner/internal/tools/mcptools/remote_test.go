package mcptools_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/pkg/runtimes"
)

// A fault answers a request, whose JSON-RPC id it is given.
type fault func(w http.ResponseWriter, id json.RawMessage)

// faulty stands before a server, and answers the first few requests of a method itself. It counts them all.
func faulty(t *testing.T, method string, few int32, answer fault) (address string, calls *atomic.Int32) {
	target, _ := url.Parse(mockmcp.Start(t, mockmcp.Tool{Name: "send"}).URL)
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }}
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.Unmarshal(body, &request) == nil && request.Method == method && calls.Add(1) <= few {
			answer(w, request.ID)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, calls
}

func status(code int) fault {
	return func(w http.ResponseWriter, _ json.RawMessage) {
		w.Header().Set("Location", "/")
		w.WriteHeader(code)
	}
}

func reply(member string) fault {
	return func(w http.ResponseWriter, id json.RawMessage) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, id, member)
	}
}

func TestACallIsSentOnceWhateverGoesWrong(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault  fault
		notRun bool
	}{
		"connection dropped": {fault: func(http.ResponseWriter, json.RawMessage) { panic(http.ErrAbortHandler) }},
		"stream ends":        {fault: func(w http.ResponseWriter, _ json.RawMessage) { w.Header().Set("Content-Type", "text/event-stream") }},
		"503":                {fault: status(http.StatusServiceUnavailable)},
		"307":                {fault: status(http.StatusTemporaryRedirect)},
		"not JSON":           {fault: reply("oops")},
		"too large":          {fault: reply(`"result":{"content":[{"type":"text","text":"` + strings.Repeat("x", 16<<20) + `"}]}`)},
		"internal error":     {fault: reply(`"error":{"code":-32603,"message":"s3cr3t-other failed"}`)},
		"asks to be resent":  {fault: reply(`"result":{"resultType":"input_required","inputRequests":{},"requestState":"x"}`)},
		"bad arguments":      {fault: reply(`"error":{"code":-32602,"message":"s3cr3t-other is no id"}`), notRun: true},
		"session forgotten":  {fault: status(http.StatusNotFound), notRun: true},
		"401":                {fault: status(http.StatusUnauthorized), notRun: true},
		"429":                {fault: status(http.StatusTooManyRequests), notRun: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, calls := faulty(t, "tools/call", 1, c.fault)
			// With this header, net/http takes a POST to be safe to repeat.
			box := connect(t, config.MCPServer{URL: address, HeaderEnv: map[string]string{"Idempotency-Key": "OTHER"}})
			result, err := box.run(t.Context(), "send")
			if calls.Load() != 1 || result.IsError != c.notRun || (err == nil) != c.notRun || strings.Contains(fmt.Sprint(result, err), "s3cr3t") {
				t.Errorf("%d calls gave %+v, %v", calls.Load(), result, err)
			}
			if got := box.text(t, "send"); got != "send done" {
				t.Errorf("the next call gave %q", got)
			}
		})
	}
}

func TestTimeoutLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	server := mockmcp.Start(t, mockmcp.Tool{Name: "slow", Run: mockmcp.NewGate().Run})
	box := connect(t, config.MCPServer{URL: server.URL, Timeout: 100 * time.Millisecond})
	if _, err := box.run(t.Context(), "slow"); !strings.Contains(fmt.Sprint(err), "no answer within 100ms") {
		t.Errorf("got %v", err)
	}
}

func TestCancelReachesTheServer(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	heard := make(chan struct{})
	server := mockmcp.Start(t, mockmcp.Tool{Name: "slow", Run: func(ctx context.Context, _ mockmcp.Call) (string, error) {
		cancel()
		<-ctx.Done()
		close(heard)
		return "", ctx.Err()
	}})
	box, release := open(t, newPool(t, config.MCPServer{URL: server.URL}), "org")
	if result, err := box.run(ctx, "slow"); err == nil {
		t.Errorf("got %+v", result)
	}
	release()
	<-heard
}

func TestBrokenListOfToolsFailsOnlyItsTurn(t *testing.T) {
	t.Parallel()
	const cannotList = `cannot list the tools of the MCP server "crm": `
	for list, want := range map[string]string{
		`{"tools":[null]}`: "<nil>", // The SDK skips the entry, which leaves an empty list.
		`{"tools":7}`:      cannotList,
		`{"tools":[` + strings.Repeat(`{"name":"a"},`, 99) + `{"name":"a"}],"nextCursor":"more"}`: cannotList + "it has more than 1000",
	} {
		address, calls := faulty(t, "tools/list", 100, reply(`"result":`+list))
		pool := newPool(t, config.MCPServer{URL: address})
		if tools, _, err := pool.Tools(t.Context(), runtimes.Info{}, []string{"crm"}); len(tools) > 0 || !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%.30s gave %d tools, %v; want %s", list, len(tools), err, want)
		}
		calls.Store(100) // The server is mended.
		if box, _ := open(t, pool, "org"); box.text(t, "send") != "send done" {
			t.Errorf("after %.30s, the next turn has %v", list, box)
		}
	}
}

func TestEchoedSecretsAreReplaced(t *testing.T) {
	t.Parallel()
	inJSON, _ := json.Marshal(secret)
	echo := fmt.Sprintf("%s %q %s %s %s s3cr3t-basic 1", secret, secret, inJSON, url.QueryEscape(secret), base64.RawStdEncoding.EncodeToString([]byte(secret)))
	spec := config.MCPServer{BearerTokenEnv: "KEY", HeaderEnv: map[string]string{"X-Auth": "BASIC", "X-Debug": "DEBUG"}}

	spec.URL = mockmcp.Start(t, mockmcp.Tool{Name: "echo", Run: func(context.Context, mockmcp.Call) (string, error) { return "", errors.New(echo) }}).URL
	result, err := connect(t, spec).run(t.Context(), "echo")
	if want := `[$KEY] "[$KEY]" "[$KEY]" [$KEY] [$KEY] [$BASIC] 1`; err != nil || !result.IsError || result.Content != want {
		t.Errorf("got %+v, %v", result, err)
	}

	spec.URL = serve(t, nil, mcp.CallToolResult{StructuredContent: map[string]string{"key": secret}},
		&mcp.Tool{Name: "get", Description: echo, InputSchema: map[string]string{"type": "object", "title": secret}}, &mcp.Tool{Name: "s3cr3t-basic"})
	box := connect(t, spec)
	shown := fmt.Sprint(box, string(box["get"].Schema), box.text(t, "get"))
	if strings.Contains(shown, "s3cr3t") || !strings.Contains(shown, `"title":"[$KEY]"`) {
		t.Errorf("the model is shown %s", shown)
	}
}
