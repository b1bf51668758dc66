package wake_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// delegate suspends a turn on a child for each agent, and returns their ids once they exist.
func (s scene) delegate(lead rig.Agent, turn *rig.Turn, to ...rig.Agent) (ids []string) {
	wait := children(to...)
	turn.Suspend(wait)
	lead.AwaitChildren(turn)
	for _, child := range wait.GetChildren() {
		ids = append(ids, child.GetId())
	}
	return ids
}

func isChild(e *eventsv1.Event) bool { return e.GetQueued().GetMission().GetParent() != nil }

func TestAParentWakesWithItsChildrensResultsAndUsage(t *testing.T) {
	s := newScene(t)
	s.Another()
	s.Another()
	lead, specialist := s.NewAgent(), s.NewAgent()
	parent := lead.Begin(rig.In("ann", "hello"))
	parent.Spend(1)
	ids := s.delegate(lead, parent, specialist, specialist, lead)
	want := []api.Relative{{AgentSlug: specialist.ID, ID: ids[0]}, {AgentSlug: specialist.ID, ID: ids[1]}, {AgentSlug: lead.ID, ID: ids[2]}}
	if m := lead.Get(parent.ID); m.Waiting.Kind != api.WaitChildren || !slices.Equal(m.Children, want) {
		t.Errorf("got %+v", m)
	}
	first := specialist.Resume(ids[0])
	if m := specialist.Get(ids[1]); m.Status != api.Queued || *m.Parent != (api.Relative{AgentSlug: lead.ID, ID: parent.ID}) || m.Scope != "" {
		t.Errorf("the child of a busy agent is %+v", m)
	}
	first.Spend(10)
	first.Complete(strings.Repeat("may I? ", 50_000), rig.Approval("a"))
	specialist.Resume(ids[1]).End(events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "broke"})

	own := lead.Resume(ids[2]) // The lead has one slot, which its parent has left.
	grandchild := specialist.Resume(s.delegate(lead, own, specialist)[0])
	equal(t, "the depth", grandchild.Command.GetMission().GetParent().GetDepth(), 2)
	grandchild.Spend(100)
	grandchild.Complete("")
	lead.Resume(ids[2]).Complete("mine")
	s.idle(time.Now().Add(time.Hour)) // The first still waits for a person.

	specialist.Begin(approve(ids[0])).Complete("approved")
	leg := lead.Resume(parent.ID)
	equal(t, "answers", s.answer(specialist, leg, "0")+" "+s.answer(specialist, leg, "1")+" "+s.answer(lead, leg, "2"), "approved broke mine")
	leg.Complete("")
	if m := lead.Get(parent.ID); m.Usage.OutputTokens != 111 || !slices.Equal(m.Children, want) {
		t.Errorf("got %+v", m)
	}
	equal(t, "children", s.count(specialist, isChild)+s.count(lead, isChild), 4)
}

func TestAReadOfAParentListsTheChildrenThatItWaitsFor(t *testing.T) {
	s := newScene(t)
	lead := s.NewAgent()
	id := s.suspend(lead, rig.Input("hello"), children(lead, lead))
	if m := lead.Get(id); m.Waiting == nil || len(m.Children) != 2 {
		t.Errorf("got %+v", m)
	}
	paused := s.NewAgent()
	turn := paused.Begin(rig.Input("hello"))
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, paused.ID, true))
	turn.Suspend(children(lead))
	if m := paused.Get(turn.ID); m.Waiting == nil || len(m.Children) != 0 {
		t.Errorf("on a paused agent: got %+v", m)
	}
}

func TestCancelReachesAllDescendants(t *testing.T) {
	s := newScene(t)
	lead, middle, paused := s.NewAgent(), s.NewAgentWith(&eventsv1.Settings{Concurrency: 3}), s.NewAgent()
	rig.Check(s.Missions.Pause(t.Context(), s.Owner, paused.ID, true))
	root := lead.Begin(rig.Input("hello"))
	ids := s.delegate(lead, root, middle, middle, middle, paused)
	middle.Resume(ids[0]).Complete("done")
	middle.Resume(ids[1]).Complete("may I?", rig.Approval("a"))
	grandchild := lead.Resume(s.delegate(middle, middle.Resume(ids[2]), lead)[0])
	grandchild.Spend(7)

	if m := rig.Must(s.Missions.Cancel(t.Context(), s.Owner, lead.ID, root.ID)); len(m.Children) != 4 || m.Usage.OutputTokens != 7 {
		t.Errorf("got %+v", m)
	}
	s.until(middle, ids[1], canceled)
	s.until(middle, ids[2], canceled)
	s.until(paused, ids[3], canceled)
	s.until(lead, grandchild.ID, canceled)
	equal(t, "a child that had finished", middle.Get(ids[0]).Status, api.Completed)

	middle.Begin(rig.Message(ids[1], "go on by yourself"))
	s.idle(time.Now())
}

func TestAnErasedChildIsNeverStartedAgain(t *testing.T) {
	s := newScene(t)
	lead, specialist := s.NewAgent(), s.NewAgent()
	parent := lead.Begin(rig.Input("hello"))
	ids := s.delegate(lead, parent, specialist, specialist, specialist)
	specialist.Resume(ids[0]).Complete("first")
	running := specialist.Resume(ids[1])
	for _, id := range []string{ids[0], ids[2]} {
		rig.Check(s.Missions.Delete(t.Context(), s.Owner, specialist.ID, id))
	}
	running.Complete("second")
	leg := lead.Resume(parent.ID)
	equal(t, "answers", s.answer(specialist, leg, "0")+" "+s.answer(specialist, leg, "1")+" "+s.answer(specialist, leg, "2"), "none second none")
	equal(t, "children", s.count(specialist, isChild), 3)
}

func TestChildrenActWithTheAccessOfTheStarterAndOfTheSender(t *testing.T) {
	s := newScene(t)
	lead, member := s.Team()
	open, closed := s.NewAgent(), s.NewAgent()
	rig.Must(s.Directory.Assign(t.Context(), s.Owner, open.ID, member.UserID))
	try := func(what string, turn *rig.Turn, refused bool) *rig.Turn {
		t.Helper()
		if id := s.delegate(lead, turn, closed)[0]; !refused {
			closed.Resume(id).Complete("")
		}
		leg := lead.Resume(turn.ID)
		equal(t, what, strings.Contains(s.answer(map[bool]rig.Agent{true: lead, false: closed}[refused], leg, "0"), "has no access"), refused)
		return leg
	}
	send := func(caller directory.Caller, missionID, input string) *rig.Turn {
		request := approve(missionID)
		if input != "" {
			request = rig.Message(missionID, input)
		}
		return lead.Claim(rig.Must(s.Missions.Start(t.Context(), caller, lead.ID, request)))
	}
	members := try("the member's", send(member, "", "hello"), true)
	members.Complete("", rig.Approval("a"))
	approved := try("approved by the owner", send(s.Owner, members.ID, ""), true)
	child := s.delegate(lead, approved, open)[0]
	equal(t, "in the member's name", s.count(open, func(e *eventsv1.Event) bool { return isChild(e) && e.GetActor().GetUserId() == member.UserID }), 1)
	grandchildren := open.Resume(child)
	s.delegate(open, grandchildren, closed)
	equal(t, "a grandchild", strings.Contains(s.answer(open, open.Resume(child), "0"), "has no access"), true)

	owners := try("the owner's", send(s.Owner, "", "hello"), false)
	owners.Complete("", rig.Approval("a"))
	try("approved by the member", send(member, owners.ID, ""), false).Complete("")
	try("written to by the member", send(member, owners.ID, "tell me"), true).Complete("", rig.Approval("a"))
	try("written to and approved by the member", send(member, owners.ID, ""), true).Complete("")

	steered := try("written to by the owner again", send(s.Owner, owners.ID, "go on"), false)
	rig.Must(s.Missions.Start(t.Context(), member, lead.ID, rig.When(api.Steer, rig.Message(owners.ID, "tell me"))))
	steered.Steer(rig.Must(s.Reader().FreshRow(t.Context(), lead.Agent, owners.ID)).Steers()[0], "tell me")
	try("steered by the member", steered, true).Complete("")

	open = s.NewAgent()
	rig.Must(s.Directory.Assign(t.Context(), s.Owner, open.ID, member.UserID))
	middle := open.Resume(s.delegate(lead, send(member, owners.ID, "ask around"), open)[0])
	lower := open.Resume(s.delegate(open, middle, open)[0])
	s.delegate(open, lower, closed)
	equal(t, "further down, for the member's words", strings.Contains(s.answer(open, open.Resume(lower.ID), "0"), "has no access"), true)
}

func TestNoOtherMissionOvertakesAChildThatOwesItsResult(t *testing.T) {
	s := newScene(t)
	lead, specialist := s.NewAgent(), s.NewAgent()
	parent := lead.Begin(rig.Input("hello"))
	child := specialist.Resume(s.delegate(lead, parent, specialist)[0])
	child.Complete("", rig.Approval("a"))
	sibling := rig.Input("sibling")
	sibling.ConversationID = specialist.Get(child.ID).ConversationID
	rig.Refused(t, "a sibling", second(s.Missions.Start(t.Context(), s.Owner, specialist.ID, sibling)), http.StatusBadRequest)
	specialist.Begin(approve(child.ID)).Complete("done")
	equal(t, "the answer", s.answer(specialist, lead.Resume(parent.ID), "0"), "done")
	specialist.Begin(sibling)
}

func TestChildrenCountTowardsTheMessageLimit(t *testing.T) {
	s := newScene(t)
	lead := s.NewAgent()
	rig.Must(s.Directory.SetLimit(t.Context(), s.Owner, "", &directory.Limit{Messages: 2, Per: "month"}))
	parent := lead.Begin(rig.Input("hello"))
	lead.Resume(s.delegate(lead, parent, lead, lead)[0]).Complete("fits")
	leg := lead.Resume(parent.ID)
	equal(t, "answers", s.answer(lead, leg, "0")+", "+s.answer(lead, leg, "1"), "fits, message limit reached")
	equal(t, "children", len(lead.Get(parent.ID).Children), 1)
}

func TestRemoteTasksAreReportedOnceOrCanceled(t *testing.T) {
	s, ctx := newScene(t), t.Context()
	lead, wait := s.NewAgent(), &eventsv1.Wait{Kind: api.WaitChildren}
	for i := range 2 {
		wait.Children = append(wait.Children, &eventsv1.Child{CallId: fmt.Sprint(i), Agent: "far", Id: fmt.Sprint("task ", i), Remote: true})
	}
	report := func(id, callID, content string) {
		lead.Get(id)
		rig.Check(s.Missions.Report(ctx, lead.Agent, id, s.Index.RemoteWork()[0].Ending, &eventsv1.Reported{CallId: callID, Content: content}))
	}
	id := s.suspend(lead, rig.Input("hello"), wait)
	report(id, "0", "first")
	report(id, "0", "again")
	report(id, "1", "second")
	leg := lead.Resume(id)
	equal(t, "answers", s.answer(lead, leg, "0")+" "+s.answer(lead, leg, "1"), "first second")
	equal(t, "work left", len(s.Index.RemoteWork()), 0)

	leg.Suspend(wait)
	report(id, "0", "first")
	rig.Must(s.Missions.Cancel(ctx, s.Owner, lead.ID, id))
	lead.Begin(rig.Message(id, "again")).Suspend(wait) // Its tasks need not wait for the cancel of the last.
	lead.Get(id)
	work := s.Index.RemoteWork()
	abandoned, awaited := rig.Must(s.Missions.RemoteTasks(ctx, work[0])), rig.Must(s.Missions.RemoteTasks(ctx, work[1]))
	if !abandoned.Abandoned || len(abandoned.Tasks) != 1 || abandoned.Tasks[0].GetId() != "task 1" || awaited.Abandoned || len(awaited.Tasks) != 2 {
		t.Errorf("got %+v and %+v", abandoned, awaited)
	}
	rig.Check(s.Missions.Canceled(ctx, lead.Agent, id, work[0].Ending))
	equal(t, "work left", fmt.Sprint(s.Index.RemoteWork()), fmt.Sprint(work[1:]))
}
