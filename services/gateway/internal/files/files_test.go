package files_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/files"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func upload(t *testing.T, r *rig.Rig, agent rig.Agent, path, content string) error {
	_, err := r.Files.Upload(t.Context(), r.Owner, agent.ID, path, -1, func() ([]byte, error) { return []byte(content), nil })
	return err
}

// read returns a file's content, or why it cannot be opened.
func read(t *testing.T, r *rig.Rig, agent rig.Agent, missionID, path string) string {
	file, err := r.Files.Open(t.Context(), r.Owner, files.Place{AgentID: agent.ID}, path)
	if missionID != "" {
		file, err = r.Files.OpenOfMission(t.Context(), r.Owner, agent.ID, missionID, path)
	}
	if err != nil {
		return err.Error()
	}
	var content strings.Builder
	rig.Check(file.Send(t.Context(), &content))
	return content.String()
}

func paths(t *testing.T, r *rig.Rig, agent rig.Agent) (names []string) {
	for _, file := range rig.Must(r.Files.List(t.Context(), r.Owner, files.Place{AgentID: agent.ID})).Files {
		names = append(names, file.Path)
	}
	return names
}

const notFound = "file not found"

func TestDuringATurnTheWorkspaceIsTheOneThatItBeganWith(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgentWith(&eventsv1.Settings{Workspace: api.WorkspaceShared})
	rig.Check(upload(t, r, agent, "a.txt", "uploaded"))
	turn := agent.Begin(rig.Input("go"))
	turn.Write("a.txt", "written")
	if got := read(t, r, agent, "", "a.txt"); got != "uploaded" {
		t.Errorf("during the turn, got %q", got)
	}
	turn.Complete("done")
	if got := read(t, r, agent, "", "a.txt"); got != "written" {
		t.Errorf("after the turn, got %q", got)
	}
}

func TestAMissionShowsOnlyWhatItsOwnTurnsWrote(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	rig.Check(upload(t, r, agent, "private.txt", "not the mission's"))
	turn := agent.Begin(rig.Input("go"))
	turn.Write("report.txt", "the mission's")
	turn.Complete("done")
	rig.Check(upload(t, r, agent, "report.txt", "someone else's"))
	agent.Begin(rig.Message(turn.ID, "a turn that writes nothing")).Complete("done")
	rig.Check(r.Files.Delete(t.Context(), r.Owner, agent.ID, "report.txt"))

	for path, want := range map[string]string{"report.txt": "the mission's", "private.txt": notFound} {
		if got := read(t, r, agent, turn.ID, path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if _, err := r.Files.OpenOfMission(t.Context(), r.KeyHolder(), agent.ID, turn.ID, "report.txt"); err != nil {
		t.Errorf("an API key, for a mission's file, got %v", err)
	}
	_, err := r.Files.Open(t.Context(), r.KeyHolder(), files.Place{AgentID: agent.ID}, "private.txt")
	rig.Refused(t, "an API key, for the workspace", err, http.StatusForbidden)
}
