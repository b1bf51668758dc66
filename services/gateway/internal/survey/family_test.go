package survey_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/survey"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// delegateTo suspends a turn for so many children of an agent, and gives their ids once they are started.
func delegateTo(lead rig.Agent, turn *rig.Turn, to rig.Agent, count int) (started []string) {
	wait := &eventsv1.Wait{Kind: api.WaitChildren}
	for i := range count {
		started = append(started, ids.New(ids.Long))
		wait.Children = append(wait.Children, &eventsv1.Child{CallId: fmt.Sprint(i), Agent: to.ID, Id: started[i], Input: "help"})
	}
	turn.Suspend(wait)
	lead.AwaitChildren(turn)
	return started
}

func phasesOf(kin *survey.Kin) (phases []survey.Phase) {
	for _, stretch := range kin.Stretches {
		phases = append(phases, stretch.Phase)
	}
	return phases
}

func TestALargeFamilyKeepsThoseClosestToTheMissionAndIsReadOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lead, middle, idle := r.NewAgent(), r.NewAgent(), r.NewAgent()
	rig.Check(r.Missions.Pause(t.Context(), r.Owner, idle.ID, true))
	children := delegateTo(lead, lead.Begin(rig.Input("go")), middle, 2)
	for _, id := range children {
		delegateTo(middle, middle.Resume(id), idle, 100)
	}
	service := survey.New(r.Log, r.Index, r.Directory)
	agents, family := rig.Must(service.Activities(t.Context(), r.Owner)), &survey.Family{Of: api.Relative{AgentSlug: middle.ID, ID: children[1]}}
	ended, cancel := context.WithCancel(t.Context())
	cancel() // With this, any read of the log fails.
	for _, ctx := range []context.Context{t.Context(), ended} {
		root := rig.Must(service.Family(ctx, agents, family))
		other, own := root.Children[0], root.Children[1]
		if len(own.Children) != 100 || len(other.Children) != survey.FamilySize-103 || other.LeftOut != 203-survey.FamilySize {
			t.Errorf("it has %d of its own children, and %d of another's with %d left out", len(own.Children), len(other.Children), other.LeftOut)
		}
	}
}

func TestAFamilyHasAParentWithALargeResultAndTheLastOfALongLife(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lead, helper := r.NewAgent(), r.NewAgent()
	parent := lead.Begin(rig.Input("go"))
	child := delegateTo(lead, parent, helper, 1)[0]
	helper.Resume(child).Complete("done")
	lead.Resume(parent.ID).Complete(strings.Repeat("long ", 400_000), rig.Approval("call"))
	for range 30 {
		helper.Begin(rig.Message(child, "again")).Complete("done")
	}
	service := survey.New(r.Log, r.Index, r.Directory)
	root := rig.Must(service.Family(t.Context(), rig.Must(service.Activities(t.Context(), r.Owner)), &survey.Family{Of: api.Relative{AgentSlug: lead.ID, ID: parent.ID}}))
	if got := fmt.Sprint(root.Status, phasesOf(root)); got != "waiting[running waiting queued running waiting]" || len(root.Children) != 1 {
		t.Fatalf("got %s, with %d children", got, len(root.Children))
	}
	if got := phasesOf(root.Children[0]); len(got) != 31 || got[0] != survey.Earlier {
		t.Errorf("got %v", got)
	}
}

func TestAFamilyTellsOfARemoteTaskAndOfAChildThatWasDeletedWhileAwaited(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	lead, helper := r.NewAgent(), r.NewAgent()
	parent := lead.Begin(rig.Input("go"))
	task, child := &eventsv1.Child{CallId: "far", Agent: "legal", Id: "task", Remote: true}, &eventsv1.Child{CallId: "near", Agent: helper.ID, Id: ids.New(ids.Long), Input: "help"}
	parent.Store(&eventsv1.Event{Body: &eventsv1.Event_Delegated{Delegated: task}})
	parent.Suspend(&eventsv1.Wait{Kind: api.WaitChildren, Children: []*eventsv1.Child{task, child}})
	lead.AwaitChildren(parent)
	helper.Resume(child.GetId()).Complete("done")
	rig.Check(r.Missions.Delete(t.Context(), r.Owner, helper.ID, child.GetId()))
	service := survey.New(r.Log, r.Index, r.Directory)
	root := rig.Must(service.Family(t.Context(), rig.Must(service.Activities(t.Context(), r.Owner)), &survey.Family{Of: api.Relative{AgentSlug: lead.ID, ID: parent.ID}}))
	if got := root.Children; len(got) != 2 || got[0].Presence != survey.Remote || !got[0].Awaited || got[1].Presence != survey.Deleted {
		t.Errorf("got %+v", got)
	}
}
