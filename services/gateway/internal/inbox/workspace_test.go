package inbox_test

import (
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestAConversationRunsOneTurnAcrossAChangeOfWorkspace(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 4)
	private := agent.Begin(rig.Input("private"))
	agent.Change(func(s *eventsv1.Settings) { s.Workspace = api.WorkspaceShared })
	behind, shared, other := agent.Send(rig.Message(private.ID, "behind")), agent.Begin(rig.In("a", "shared")), agent.Send(rig.In("b", "other"))
	stands(t, agent, "running+1 running queued", private.Started, shared.Started, other)
	private.Complete("")
	agent.Claim(behind).Complete("")
	if later := agent.Send(rig.Message(private.ID, "later")); later.Mission.Status != api.Queued {
		t.Errorf("an idle conversation stays out of the shared scope: %+v", later.Mission)
	}
}

func TestWhatWasQueuedAsSharedRunsPrivateOnceTheAgentIs(t *testing.T) {
	r := rig.New(t)
	agent := r.NewAgentWith(&eventsv1.Settings{Concurrency: 4, WhenBusy: "queue", Workspace: api.WorkspaceShared})
	running := agent.Begin(rig.Input("go"))
	ann, again, bob := agent.Send(rig.In("ann", "go")), agent.Send(rig.In("ann", "go")), agent.Send(rig.In("bob", "go"))
	agent.Change(func(s *eventsv1.Settings) { s.Workspace = api.WorkspacePrivate })
	sibling := rig.Input("go")
	sibling.ConversationID = running.Mission.ConversationID
	inConversation := agent.Send(sibling)
	stands(t, agent, "queued", inConversation)
	running.Complete("")
	agent.Claim(inConversation)
	turn := agent.Claim(ann)
	turn.Write("NOTES.md", "ann's")
	stands(t, agent, "queued", again)
	turn.Complete("")
	for started, files := range map[*missions.Started]int{&again: 1, &bob: 0} {
		if got := rig.Must(agent.Claim(*started).Files().List(t.Context())); len(got) != files {
			t.Errorf("a turn of %s sees %v", started.Mission.Scope, got)
		}
	}
}
