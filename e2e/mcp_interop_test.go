//go:build interop

package e2e

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// mcpNode finds a Node.js that can run the conformance suite.
func mcpNode(t *testing.T) string {
	t.Helper()
	node, err := exec.LookPath(cmp.Or(os.Getenv("HOUSTON_TEST_NODE"), "node"))
	if err == nil {
		err = exec.Command(node, "-e", "process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)").Run()
	}
	if err != nil {
		t.Fatalf("the MCP conformance suite needs Node.js 22 or later; put it on PATH, or its path in HOUSTON_TEST_NODE (%s: %v)", node, err)
	}
	return node
}

func mcpScript(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("interop", "mcp", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestInteropMCPClients(t *testing.T) {
	t.Parallel()
	node := mcpNode(t)
	server := harness.Serve(t, "programs: {shout: {command: [tr, a-z, A-Z]}, hang: {command: [sleep, '600']}}")

	t.Run("TypeScript SDK", func(t *testing.T) {
		server.CreateAgent("Shout", "--program", "shout")
		hang := server.CreateAgent("Hang", "--program", "hang")
		client := harness.StartProgram(t, node, server.Variables(), mcpScript(t, "client.mjs"), server.URL+"/mcp")
		if mission := server.Get(api.Mission{AgentSlug: hang, ID: client.Await(`canceled (\w+)\n`)}); mission.Status != api.Canceled || client.Wait() != 0 {
			t.Errorf("REST has %+v", mission)
		}
	})

	// The suite sends no key, so a proxy adds one. It passes Host and Origin on, and refuses nothing.
	target, _ := url.Parse(server.URL)
	var forbidden atomic.Int32
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: keyedTransport{server.Client},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
		},
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusForbidden && r.Request.Host == "evil.example.com" {
				forbidden.Add(1)
			}
			return nil
		},
	})
	defer proxy.Close()
	suite := mcpScript(t, "node_modules/@modelcontextprotocol/conformance/dist/index.js")
	for _, scenario := range []string{"server-initialize", "ping", "tools-list", "dns-rebinding-protection"} {
		t.Run(scenario, func(t *testing.T) {
			run := harness.StartProgram(t, node, nil, suite, "server", "--url", proxy.URL+"/mcp", "--scenario", scenario)
			if run.Await(`(Passed: [1-9]\d*/\d+, 0 failed, 0 warnings)`); run.Wait() != 0 {
				t.Error("the suite failed")
			}
		})
	}
	if forbidden.Load() != 1 {
		t.Errorf("houston refused %d rebound requests, want 1", forbidden.Load())
	}
}

func TestInteropMCPToolServer(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, mcpCallingModel(t)+"mcpServers: {crm: {command: "+harness.JSON([]string{mcpNode(t), mcpScript(t, "server.mjs")})+", env: [CRM_KEY]}}", "CRM_KEY=s3cr3t-key")
	mission := server.Finish(server.Start(server.CreateAgent("Caller", "--model", "mock/m", "--mcp", "crm"), "crm__whoami {}"))
	if !strings.Contains(mission.Result, "mission "+mission.ID+" with [$CRM_KEY]") {
		t.Errorf("got %+v", mission)
	}
}
