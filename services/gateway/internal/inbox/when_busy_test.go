package inbox_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestAnInterruptCancelsOnlyItsScopesTurnAndRunsNext(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 2)
	mine, theirs := agent.Begin(rig.In("a", "mine")), agent.Begin(rig.In("b", "theirs"))
	waiting, behind := agent.Send(rig.Input("waits")), agent.Send(rig.Message(mine.ID, "behind"))
	mine.Say("half")
	stream := frames(t, r, agent, mine.ID)
	urgent := agent.Claim(agent.Send(rig.When(api.Interrupt, rig.In("a", "urgent"))))
	stands(t, agent, "running+1 running queued", mine.Started, theirs.Started, waiting)

	// With nothing to cancel, it still goes first.
	idle := agent.Send(rig.When(api.Interrupt, rig.Input("idle")))
	urgent.Complete("")
	next := agent.Claim(idle)
	stands(t, agent, "running queued", theirs.Started, waiting)
	next.Complete("")
	theirs.Complete("")
	agent.Claim(behind).Complete("")
	if got := stream(); got != "mine text done behind done" {
		t.Errorf("the stream had %q", got)
	}
}

func TestAnInterruptThatSparesOthersCancelsOnlyItsOwnMissionsTurn(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 1)
	interrupts := func(missionID string) bool {
		request := rig.When(api.Interrupt, rig.Message(missionID, "stop"))
		request.SparesOthers = true
		agent.Send(request)
		row := rig.Must(r.Reader().FreshRow(t.Context(), agent.Agent, missionID))
		return rig.Must(r.Reader().At(t.Context(), agent.Agent, row.Entries[0].Position)).Event.GetQueued().GetInterrupts() != 0
	}
	ended := agent.Run("ended")
	running := agent.Begin(rig.Input("runs"))
	if interrupts(ended) {
		t.Error("a message to a mission that had ended interrupts another")
	}
	if !interrupts(running.ID) {
		t.Error("a message does not interrupt its own mission")
	}
}

func TestASteerIsReadOnceOrRunsNext(t *testing.T) {
	r := rig.New(t)
	agent := queueing(r, 1)
	turn := agent.Begin(rig.Input("one"))
	stream, nudges := frames(t, r, agent, turn.ID), make(chan holder.Question, 64)
	rig.Must(r.Log.Conn.Subscribe(holder.Subject(agent.Agent, turn.Lease.Start), func(msg *nats.Msg) {
		var question holder.Question
		rig.Check(json.Unmarshal(msg.Data, &question))
		nudges <- question
		rig.Check(msg.Respond(nil))
	}))
	other := agent.Send(rig.Input("other"))
	agent.Send(rig.When(api.Steer, rig.Message(turn.ID, "read")))
	unread := agent.Send(rig.When(api.Steer, rig.Message(turn.ID, "unread")))
	if len(nudges) < 2 {
		t.Fatal("the holder had not heard of a steer when it was accepted")
	}
	turn.Steer((<-nudges).Steers[0], "read")
	turn.Complete("")
	next := agent.Claim(unread)
	stands(t, agent, "running queued", turn.Started, other)
	next.Complete("")
	if got := stream(); got != "one read done unread done" {
		t.Errorf("the stream had %q", got)
	}
	rig.Refused(t, "a start", second(r.Missions.Start(t.Context(), r.Owner, agent.ID, rig.When(api.Steer, rig.Input("no")))), http.StatusBadRequest)
}

func TestAnAnswerAlwaysQueuesAndIsCheckedAgain(t *testing.T) {
	r := rig.New(t)
	agent := r.NewAgent()
	answer := func(id string) missions.Request {
		request := rig.Message(id, "")
		request.Approvals = []api.Approval{{ID: "call", Approved: true}}
		return request
	}
	kept := agent.Begin(rig.Input("kept"))
	kept.Complete("", rig.Approval("call"))
	turn := agent.Begin(rig.Input("overtaken"))
	turn.Complete("", rig.Approval("call"))
	busy := agent.Begin(rig.Input("busy"))
	sibling := rig.When(api.Queue, rig.Input("in words"))
	sibling.ConversationID = turn.Mission.ConversationID
	spoke, answered := agent.Send(sibling), agent.Send(answer(kept.ID))
	overtaken := agent.Send(answer(turn.ID))
	rig.Refused(t, "a second answer", second(r.Missions.Start(t.Context(), r.Owner, agent.ID, answer(kept.ID))), http.StatusBadRequest)
	busy.Complete("")
	agent.Claim(spoke).Complete("")
	approved := agent.Claim(answered)
	approved.Complete("")
	if got := rig.Must(r.Missions.Wait(t.Context(), r.Owner, overtaken)); len(approved.Command.GetApprovals()) != 1 || !strings.Contains(got.Error, "no approval") {
		t.Errorf("one turn has %v, and the other is %+v", approved.Command.GetApprovals(), got)
	}
}
