//go:build interop

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
)

// startPython runs a script of e2e/interop with one release of the A2A SDK.
func startPython(t *testing.T, sdk string, env []string, script string, args ...string) *harness.Process {
	installed := filepath.Join(harness.Root, "bin", "a2a-python")
	env = append(env, "PYTHONPATH="+filepath.Join(installed, sdk), "PYTHONDONTWRITEBYTECODE=1")
	return harness.StartProgram(t, filepath.Join(installed, "bin", "python"), env, append([]string{filepath.Join("interop", script)}, args...)...)
}

func TestInteropPythonClients(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, webhookAllow+a2aReader+loopConfig(mockmodel.Start(t, modesAsker), loopCRM(t)))
	for _, release := range []string{"0_3", "1_0"} {
		t.Run("A2A "+release, func(t *testing.T) {
			t.Parallel()
			reader := a2aNewPeer(t, server.Client, a2aNew, "--program", "reader")
			asker := a2aNewPeer(t, server.Client, a2aNew, "--model", "anthropic/m", "--mcp", "crm")
			env := append(reader.Variables(), "AGENT_URL="+reader.URL+reader.path, "ASKER_URL="+asker.URL+asker.path)
			startPython(t, "sdk_"+release, env, "a2a-python/client_"+release+".py").Await("all passed")
		})
	}
	server.CreateAgent("Reader", "--program", "reader")
	t.Run("MCP", func(t *testing.T) {
		t.Parallel()
		startPython(t, "", server.Variables(), "mcp/client.py", server.URL+"/mcp?tools=all").Await("all passed")
	})
}
