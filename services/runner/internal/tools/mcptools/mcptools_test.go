package mcptools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/samples"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner/internal/tools/mcptools"
	"github.com/houston/houston/services/runner/internal/tools/tool"
)

// The secret has characters that each of its encodings spells differently.
const secret = `s3cr3t"<&/ +tail`

var variables = map[string]string{
	"KEY": secret + "\r\n", "BASIC": "Basic s3cr3t-basic", "OTHER": "s3cr3t-other", "DEBUG": "1",
	"PIN": "90071992547409931", "PEM": "s3cr3t-line-1\ns3cr3t-line-2",
}

func newPool(t *testing.T, spec config.MCPServer) *mcptools.Pool {
	if spec.Timeout == 0 {
		spec.Timeout = time.Minute
	}
	pool := mcptools.New(map[string]config.MCPServer{"crm": spec}, func(name string) string { return variables[name] }, fence)
	t.Cleanup(pool.Close)
	return pool
}

type toolbox map[string]tool.Tool

func open(t *testing.T, pool *mcptools.Pool, org string) (toolbox, func()) {
	t.Helper()
	tools, release, err := pool.Tools(t.Context(), runtimes.Info{OrgID: org, AgentID: "agent", MissionID: "mission"}, []string{"crm"})
	if err != nil {
		t.Fatal(err)
	}
	box := toolbox{}
	for _, offered := range tools {
		box[strings.TrimPrefix(offered.Name, "crm__")] = offered
	}
	return box, release
}

func connect(t *testing.T, spec config.MCPServer) toolbox {
	t.Helper()
	box, _ := open(t, newPool(t, spec), "org")
	return box
}

func (b toolbox) run(ctx context.Context, name string) (tool.Result, error) {
	return b[name].Run(ctx, tool.Call{ID: "call-1", Args: json.RawMessage(`{"n":9007199254740993}`)})
}

func (b toolbox) text(t *testing.T, name string) string {
	t.Helper()
	result, err := b.run(t.Context(), name)
	if err != nil || result.IsError {
		t.Fatalf("%s gave %+v, %v", name, result, err)
	}
	return result.Content
}

// serve offers tools that mockmcp cannot describe, each with the same result.
func serve(t *testing.T, options *mcp.ServerOptions, result mcp.CallToolResult, tools ...*mcp.Tool) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, options)
	for _, offered := range tools {
		if offered.InputSchema == nil {
			offered.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		server.AddTool(offered, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return new(result), nil })
	}
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listening.Close)
	return listening.URL
}

func TestCallCarriesItsIDAndTheOperatorsHeaders(t *testing.T) {
	t.Parallel()
	server := mockmcp.Start(t, mockmcp.Tool{Name: "send"})
	box := connect(t, config.MCPServer{URL: server.URL, BearerTokenEnv: "KEY", HeaderEnv: map[string]string{"x-other": "OTHER"}})
	if got := box.text(t, "send"); got != "send done" {
		t.Errorf("the result is %q", got)
	}
	call := server.Calls("send")[0]
	got := fmt.Sprintln(call.ID, call.Meta["houston/orgId"], call.Meta["houston/agentId"], call.Meta["houston/missionId"],
		string(call.Args), call.Header.Get("Authorization"), call.Header.Get("X-Other"))
	if want := `call-1 org agent mission {"n":9007199254740993} Bearer ` + secret + " s3cr3t-other\n"; got != want {
		t.Errorf("the server got %s want %s", got, want)
	}
}

func TestSafetyComesFromAnnotationsAndTheOperator(t *testing.T) {
	t.Parallel()
	server := mockmcp.Start(t, mockmcp.Tool{Name: "send"}, mockmcp.Tool{Name: "read", ReadOnly: true},
		mockmcp.Tool{Name: "set", Idempotent: true}, mockmcp.Tool{Name: "find"}, mockmcp.Tool{Name: "put"})
	box := connect(t, config.MCPServer{URL: server.URL, ReadOnly: []string{"find"}, Idempotent: []string{"put"}})
	for name, want := range map[string][2]bool{"send": {}, "read": {true, true}, "find": {true, true}, "set": {false, true}, "put": {false, true}} {
		if got := [2]bool{box[name].ReadOnly, box[name].Idempotent}; got != want || box[name].Run == nil {
			t.Errorf("%s is read-only and idempotent: %v, want %v", name, got, want)
		}
	}
}

func TestNamesAreValidDistinctAndStable(t *testing.T) {
	t.Parallel()
	var offered []*mcp.Tool
	for _, name := range []string{"b__c", "c", "_c", "x.y", "x_y", strings.Repeat("n", 70) + "1", strings.Repeat("n", 70) + "2"} {
		offered = append(offered, &mcp.Tool{Name: name})
	}
	spec := config.MCPServer{URL: serve(t, &mcp.ServerOptions{PageSize: 2}, mcp.CallToolResult{}, offered...)}
	pool := mcptools.New(map[string]config.MCPServer{"a": spec, "a_": spec, "a__b": spec, "1st": spec}, func(string) string { return "" }, fence)
	defer pool.Close()
	names := func(servers ...string) (names []string) {
		tools, _, err := pool.Tools(t.Context(), runtimes.Info{}, servers)
		if err != nil {
			t.Fatal(err)
		}
		for _, offered := range tools {
			names = append(names, offered.Name)
		}
		return names
	}
	got, distinct := names("a", "a_", "a__b", "1st"), map[string]bool{}
	for _, name := range got {
		if distinct[name] = true; !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`).MatchString(name) {
			t.Errorf("%q is not valid", name)
		}
	}
	if len(distinct) != 4*len(offered) || !distinct["a__x_y"] || !distinct["a__b__c"] || fmt.Sprint(got) != fmt.Sprint(names("1st", "a__b", "a", "a_", "a")) {
		t.Errorf("the names are %v", got)
	}
}

func TestSchemaSuitsEveryProvider(t *testing.T) {
	t.Parallel()
	pick := &mcp.Tool{Name: "pick", Description: "Pick.", InputSchema: json.RawMessage(`{"type":"object","oneOf":[{"required":["a"]}]}`)}
	got := connect(t, config.MCPServer{URL: serve(t, nil, mcp.CallToolResult{}, pick)})["pick"]
	if string(got.Schema) != `{"properties":{},"type":"object"}` || !strings.HasSuffix(got.Description, `{"oneOf":[{"required":["a"]}]}`) {
		t.Errorf("got %s and %q", got.Schema, got.Description)
	}
}

func TestEveryKindOfContentBecomesText(t *testing.T) {
	t.Parallel()
	result := mcp.CallToolResult{StructuredContent: map[string]int{"rows": 2}, Content: []mcp.Content{
		&mcp.ImageContent{MIMEType: "image/png", Data: []byte("png")},
		&mcp.ResourceLink{Name: "report", URI: "crm://1"},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "crm://2", Text: "body"}},
	}}
	got := connect(t, config.MCPServer{URL: serve(t, nil, result, &mcp.Tool{Name: "get"})}).text(t, "get")
	if want := "[3 bytes of image/png, left out: it is not text, a PNG, JPEG, GIF or WebP image, or a PDF]\n[report](crm://1)\ncrm://2:\nbody\n" + `{"rows":2}`; got != want {
		t.Errorf("got %q", got)
	}
}

func TestServerOfTheNewestRevisionOnly(t *testing.T) {
	t.Parallel()
	result := mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "new"}}}
	address := serve(t, &mcp.ServerOptions{SupportedProtocolVersions: []string{"2026-07-28"}}, result, &mcp.Tool{Name: "get"})
	if got := connect(t, config.MCPServer{URL: address}).text(t, "get"); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestTurnsShareNoSession(t *testing.T) {
	t.Parallel()
	server := mockmcp.Start(t, mockmcp.Tool{Name: "send"})
	pool := newPool(t, config.MCPServer{URL: server.URL})
	for _, org := range []string{"one", "two"} {
		box, release := open(t, pool, org)
		box.text(t, "send")
		box.text(t, "send")
		release()
		if result, err := box.run(t.Context(), "send"); err != nil || !result.IsError {
			t.Errorf("after the release, a call gave %+v, %v", result, err)
		}
	}
	calls := server.Calls("send")
	if len(calls) != 4 || calls[0].Session != calls[1].Session || calls[1].Session == calls[2].Session {
		t.Errorf("the calls were %+v", calls)
	}
}

func TestSetUpMistakesNameTheFix(t *testing.T) {
	t.Parallel()
	status := func(code int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/mcp/", code) }))
		t.Cleanup(server.Close)
		return server.URL + "/s3cr3t-path?key=s3cr3t-query"
	}
	for want, spec := range map[string]config.MCPServer{
		"set UNSET in the runner's environment": {URL: status(http.StatusOK), BearerTokenEnv: "UNSET"},
		"check its bearerTokenEnv":              {URL: status(http.StatusUnauthorized)},
		"the address that it redirects to":      {URL: status(http.StatusTemporaryRedirect)},
		"unsupported content type":              {URL: status(http.StatusOK)},
		"its command could not start":           {Command: []string{"houston-no-such-command"}},
		"status 3; it last wrote: bad [$KEY]":   {Command: []string{"sh", "-c", `echo "bad $KEY" >&2; exit 3`}, Env: []string{"KEY"}},
		"exited; it last wrote: Usage: [$KEY]":  {Command: []string{"sh", "-c", `echo "Usage: $KEY"`}, Env: []string{"KEY"}},
	} {
		_, _, err := newPool(t, spec).Tools(t.Context(), runtimes.Info{}, []string{"crm"})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || !strings.Contains(got, `"crm"`) || strings.Contains(got, "s3cr3t") {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
	if _, _, err := newPool(t, config.MCPServer{}).Tools(t.Context(), runtimes.Info{}, []string{"erp"}); !strings.Contains(fmt.Sprint(err), `no MCP server "erp"`) {
		t.Errorf("got %v", err)
	}
}

func TestImagesAndPDFsComeWithTheResult(t *testing.T) {
	t.Parallel()
	image, document := samples.PNG(2, 2), samples.PDF("Hello")
	result := mcp.CallToolResult{Content: []mcp.Content{
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "crm://2", MIMEType: "text/plain", Blob: document}},
	}}
	for range 20 {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: "image/jpeg", Data: image})
	}
	got, err := connect(t, config.MCPServer{URL: serve(t, nil, result, &mcp.Tool{Name: "get"})}).run(t.Context(), "get")
	if want := append([]tool.File{{Data: document}}, slices.Repeat([]tool.File{{Data: image}}, 19)...); err != nil || !reflect.DeepEqual(got.Files, want) {
		t.Errorf("got %d files, %v", len(got.Files), err)
	}
	if !strings.Contains(got.Content, "bytes of image/png]") || !strings.HasSuffix(got.Content, "left out: a result may have 20 files]") {
		t.Errorf("got %q", got.Content)
	}
}
