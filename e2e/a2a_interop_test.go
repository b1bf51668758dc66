//go:build interop

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/houston/houston/e2e/harness"
)

func TestInteropA2A(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, a2aStartModel(t).config)
	team := *server.Client
	team.Org = harness.Command[struct{ ID string }](&team, "org", "create", "--name", "Team").ID
	a2aInBoth(t, "the JavaScript SDK", &team, func(t *testing.T, p *a2aPeer) {
		script := filepath.Join(harness.Root, "e2e", "interop", "a2a", "sdk-"+p.name+".js")
		node := harness.StartProgram(t, "node", append(p.Variables(), "AGENT_URL="+p.URL+p.path), script)
		node.Await("all passed")
		if code := node.Wait(); code != 0 {
			t.Errorf("node exited with %d", code)
		}
	})
}
