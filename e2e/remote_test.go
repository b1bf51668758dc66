package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
)

// The second houston's agent is a team's, runs one turn at a time, and rejects what comes meanwhile.
func TestDelegateToAnotherHouston(t *testing.T) {
	t.Parallel()
	desk := newRemoteDesk()
	other := *harness.Serve(t, remoteProvider(mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if result, ok := desk.work(r.Input(), a.Wait); ok {
			a.Text(result)
		} else {
			a.Fail(http.StatusBadRequest, result)
		}
	}))).Client
	other.Org = harness.Command[struct{ ID string }](&other, "org", "create", "--name", "Team").ID
	legal := other.CreateAgent("Legal", "--model", "mock/any", "--description", "Reads contracts.")
	rig := newRemoteRig(t, desk, other.URL, "/a2a/"+other.Org+"/"+legal, other.Key)

	first := other.Start(legal, "hold the agent")
	harness.Receive(t, desk.held)
	behind := rig.suspended(t, "wait in line")
	other.Cancel(first)
	harness.Receive(t, desk.dropped)
	rig.ends(t, behind, "wait in line", "signed: wait in line")

	rig.check(t)
	if strings.Contains(rig.Output(), other.Key) {
		t.Error("the remote agent's key is in the log")
	}

	refused := onboard(rig.Client, "guest@example.com").CLI("agent", "create", "--name", "Lead", "--model", "mock/any", "--delegate", "legal")
	if refused.Code == 0 || !strings.Contains(refused.Stderr, `no remote agent named "legal" is open to this organization`) {
		t.Errorf("an organization outside orgs got %+v", refused)
	}
}
