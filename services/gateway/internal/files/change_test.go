package files_test

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/domain/workspace"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestChangesThatRaceOnTwoGatewaysAreAllKept(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, gateways := r.NewAgent(), []*rig.Rig{r, r.Another()}
	rig.Check(upload(t, r, agent, "old", "old"))
	want := []string{"a", "b", "c/d", "c/e", "f", "g"}
	var changes sync.WaitGroup
	for i, path := range want {
		changes.Go(func() { rig.Check(upload(t, gateways[i%2], agent, path, "in "+path)) })
	}
	changes.Go(func() { rig.Check(r.Files.Delete(t.Context(), r.Owner, agent.ID, "old")) })
	changes.Wait()
	if got := paths(t, r, agent); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, path := range want {
		if got := read(t, gateways[1], agent, "", path); got != "in "+path {
			t.Errorf("%s has %q", path, got)
		}
	}
}

func TestChangesDuringATurnAreKeptAndDoNotReachIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for _, kind := range []string{api.WorkspacePrivate, api.WorkspaceShared} {
		agent := r.NewAgentWith(&eventsv1.Settings{Workspace: kind})
		rig.Check(upload(t, r, agent, "old", "old"))
		var turn *rig.Turn
		rig.Must(r.Files.Upload(t.Context(), r.Owner, agent.ID, "slow", -1, func() ([]byte, error) {
			turn = agent.Begin(rig.Input("starts while the file arrives"))
			return []byte("slow"), nil
		}))
		rig.Check(errors.Join(upload(t, r, agent, "new", "new"), r.Files.Delete(t.Context(), r.Owner, agent.ID, "old")))
		if seen := rig.Must(turn.Files().List(t.Context())); len(seen) != 1 || seen[0].Path != "old" {
			t.Errorf("%s: the turn has %v", kind, seen)
		}
		turn.Write("written", "x")
		turn.Complete("done")
		want := []string{"new", "slow"}
		if kind == api.WorkspaceShared {
			want = append(want, "written")
		}
		if got := paths(t, r, agent); !slices.Equal(got, want) {
			t.Errorf("%s: the agent has %v, want %v", kind, got, want)
		}
	}
}

// Such a turn ends with the whole of the agent's own files, and so would undo a change.
func TestFilesCannotBeChangedUnderATurnOfFormat1(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	rig.Check(upload(t, r, agent, "kept", "kept"))
	turn := logtest.InboxOf(t, r.Log, agent.Agent).BeginInFormat1(logtest.Start("go")).Claim()
	for i, err := range []error{upload(t, r, agent, "new", "new"), r.Files.Delete(t.Context(), r.Owner, agent.ID, "kept")} {
		if !errors.Is(err, refusal.ErrAgentBusy) {
			t.Errorf("change %d got %v", i, err)
		}
	}
	turn.Must(events.End{Lease: turn.Lease, Status: eventsv1.Status_STATUS_COMPLETED})
	if got := paths(t, r, agent); !slices.Equal(got, []string{"kept"}) {
		t.Errorf("the agent has %v", got)
	}
}

func TestAnUploadIsRefusedBeforeItsContentIsRead(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	for name, test := range map[string]struct {
		caller      directory.Caller
		agent, path string
		size        int64
		status      int
	}{
		"a member":       {member, agent.ID, "a", 1, http.StatusForbidden},
		"a stranger":     {r.Stranger(), agent.ID, "a", 1, http.StatusNotFound},
		"a path outside": {r.Owner, agent.ID, "../a", 1, http.StatusBadRequest},
		"a large file":   {r.Owner, agent.ID, "a", workspace.MaxFileSize + 1, http.StatusRequestEntityTooLarge},
	} {
		_, err := r.Files.Upload(t.Context(), test.caller, test.agent, test.path, test.size, func() ([]byte, error) {
			t.Errorf("%s: the content was read", name)
			return nil, nil
		})
		rig.Refused(t, name, err, test.status)
	}
}

func TestAChangeThatFailsLeavesTheWorkspace(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	rig.Check(upload(t, r, agent, "a", "whole"))
	_, err := r.Files.Upload(t.Context(), r.Owner, agent.ID, "a", 10, func() ([]byte, error) { return []byte("half"), io.ErrUnexpectedEOF })
	rig.Refused(t, "a file that is cut short", err, http.StatusBadRequest)
	rig.Refused(t, "a file under a file", upload(t, r, agent, "a/b", "clash"), http.StatusBadRequest)
	rig.Refused(t, "deleting what is not there", r.Files.Delete(t.Context(), r.Owner, agent.ID, "b"), http.StatusNotFound)
	if got := read(t, r, agent, "", "a"); got != "whole" {
		t.Errorf("the file has %q", got)
	}
}
