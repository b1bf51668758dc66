package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

type mcpReply struct {
	JSONRPC string
	ID      json.RawMessage
	Error   struct{ Code int }
	Result  struct{ StructuredContent api.Mission }
}

func mcpRequest(method, params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":` + params + `}`
}

func mcpCall(name, args string) string {
	return mcpRequest("tools/call", `{"name":"`+name+`","arguments":`+args+`}`)
}

func TestMCPOnTheWire(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, mcpPrograms+"cors: {origins: [https://app.example.com]}", "HOUSTON_PUBLIC_URL=https://agents.example.com")
	post := func(body string, headers ...string) harness.Response {
		return server.Do(http.MethodPost, "/mcp", body, headers...)
	}
	ping := mcpRequest("ping", "{}")

	t.Run("malformed requests", func(t *testing.T) {
		nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
		const modern = `{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`
		for _, c := range []struct {
			body, revision string
			status, code   int
			id             string
		}{
			{"", "", 400, -32700, "null"},
			{`{"jsonrpc":`, "", 400, -32700, "null"},
			{ping + ping, "", 400, -32700, "null"},
			{mcpCall("list_agents", nested(100_000)), "", 400, -32700, "null"},
			{mcpCall("list_agents", nested(5000)), "", 400, -32600, "7"},
			{"[" + ping + "]", "", 400, -32600, "null"},
			{"[]", "", 400, -32600, "null"},
			{"null", "", 400, -32600, "null"},
			{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "", 400, -32600, "null"},
			{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "", 400, -32600, "null"},
			{`{"jsonrpc":"1.0","id":7,"method":"ping"}`, "", 400, -32600, "7"},
			{`{"jsonrpc":"2.0","id":7,"method":1}`, "", 400, -32600, "7"},
			{ping, "1999-01-01", 400, -32600, "7"},
			{mcpRequest("resources/list", "{}"), "", 200, -32601, "7"},
			{mcpRequest("notifications/initialized", "{}"), "", 200, -32601, "7"},
			{mcpRequest("subscriptions/listen", modern), "2026-07-28", 404, -32601, "7"},
			{mcpRequest("tools/call", "null"), "", 200, -32602, "7"},
			{mcpRequest("tools/call", "[]"), "", 200, -32602, "7"},
			{mcpRequest("tools/list", `"x"`), "", 200, -32602, "7"},
			{mcpRequest("tools/call", `{"name":1}`), "", 200, -32602, "7"},
			{mcpRequest("initialize", `{"protocolVersion":1}`), "", 200, -32602, "7"},
			{mcpCall("delete_agent", "{}"), "", 200, -32602, "7"},
			{mcpCall("list_agents", "[]"), "", 200, -32602, "7"},
			{mcpCall("get_mission", `"x"`), "", 200, -32602, "7"},
		} {
			response := post(c.body, "Mcp-Protocol-Version", c.revision)
			var got mcpReply
			if json.Unmarshal([]byte(response.Body), &got) != nil || response.Status != c.status || got.JSONRPC != "2.0" || got.Error.Code != c.code || string(got.ID) != c.id {
				t.Errorf("%.100s gave %d %.300s, want %d with code %d and id %s", c.body, response.Status, response.Body, c.status, c.code, c.id)
			}
		}
	})

	t.Run("ids come back unchanged", func(t *testing.T) {
		for _, id := range []string{`"7"`, `""`, `"é"`, "0", "-1", "1.50", "1e3", "9007199254740993", "123456789012345678901234567890"} {
			replies(t, post(`{"jsonrpc":"2.0", "id": `+id+` ,"method":"ping"}`), http.StatusOK, `"id":`+id+`,"result":{}`)
		}
	})

	t.Run("one JSON reply, with no initialize first", func(t *testing.T) {
		for _, headers := range [][]string{
			nil, {"Accept", "application/json"}, {"Accept", "application/json, text/event-stream"},
			{"Content-Type", "application/x-www-form-urlencoded"}, {"Mcp-Session-Id", "old"},
		} {
			response := post("\uFEFF"+mcpRequest("tools/call", `{"name":"list_agents"}`)+"\r\n", headers...)
			replies(t, response, http.StatusOK, `"structuredContent":{"agents":[{`)
			if response.Header.Get("Content-Type") != "application/json" || response.Header.Get("Mcp-Session-Id") != "" {
				t.Errorf("with %v, got %v", headers, response.Header)
			}
		}
		replies(t, server.Do(http.MethodPost, "/mcp/", ping), http.StatusOK, "result")
	})

	t.Run("notifications and other methods", func(t *testing.T) {
		for _, method := range []string{"notifications/initialized", "notifications/unheard-of"} {
			if response := post(`{"jsonrpc":"2.0","method":"` + method + `"}`); response.Status != http.StatusAccepted || response.Body != "" {
				t.Errorf("%s gave %+v", method, response)
			}
		}
		replies(t, server.Do(http.MethodGet, "/mcp", ""), http.StatusMethodNotAllowed, "")
		replies(t, server.Do(http.MethodDelete, "/mcp", ""), http.StatusMethodNotAllowed, "")
	})

	t.Run("origins and hosts", func(t *testing.T) {
		own := strings.TrimPrefix(server.URL, "http://")
		for _, c := range []struct {
			host, origin string
			want         int
		}{
			{"proxy.example.com", "", 200},
			{own, "https://agents.example.com", 200},
			{own, "https://app.example.com", 200},
			{own, server.URL, 200},
			{"localhost:8080", "http://localhost:8080", 200},
			{own, "http://127.0.0.1:1", 403},
			{own, "https://other.example.com", 403},
			{own, "null", 403},
			{"rebound.example.com", "http://rebound.example.com", 403},
		} {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/mcp", strings.NewReader(ping))
			request.Host = c.host
			request.Header.Set("Origin", c.origin)
			response, err := keyedTransport{server.Client}.RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			if response.Body.Close(); response.StatusCode != c.want {
				t.Errorf("%+v gave %d", c, response.StatusCode)
			}
		}
	})

	t.Run("no key", func(t *testing.T) {
		nobody := &harness.Client{T: t, URL: server.URL}
		replies(t, nobody.Do(http.MethodPost, "/mcp", ping), http.StatusUnauthorized, "missing bearer token")
		replies(t, nobody.Do(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", ""), http.StatusNotFound, "send your API key")
		replies(t, nobody.Do(http.MethodPost, "/register", "{}"), http.StatusNotFound, "send your API key")
	})

	t.Run("idempotency key", func(t *testing.T) {
		hang := server.CreateAgent("Hang", "--program", "hang")
		start := func() api.Mission {
			return harness.Decode[mcpReply](post(mcpCall("start_mission", mcpStart(hang)), "Idempotency-Key", "k"), http.StatusOK).Result.StructuredContent
		}
		if first, again := start(), start(); first.ID == "" || again.ID != first.ID {
			t.Errorf("got %+v, then %+v", first, again)
		}
		replies(t, post(mcpCall("start_mission", `{"agent":"`+hang+`","input":"other"}`), "Idempotency-Key", "k"), http.StatusOK, "used with another request")
	})

	t.Run("a body at the limit, and over it", func(t *testing.T) {
		body := mcpCall("start_mission", mcpStart(server.Echo()))
		body = strings.Replace(body, "hello", strings.Repeat("x", api.MaxBody-len(body)+len("hello")), 1)
		replies(t, post(body), http.StatusOK, `"status":"running"`)
		replies(t, post(body+" ", "Expect", "100-continue", "Connection", "keep-alive"), http.StatusRequestEntityTooLarge, `"id":null,"error":{"code":-32600`)
	})
}
