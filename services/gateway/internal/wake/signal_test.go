package wake_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestEarlySignalsAreKeptAndReadOnceInOrder(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	leg := agent.Begin(rig.Input("hello"))
	large := `"` + strings.Repeat("x", 300<<10) + `"`
	for _, sent := range [][3]string{{"other", "0", ""}, {"paid", `{ "n": 1 }`, "key"}, {" PAID", `{"n":1}`, "key"}, {"Paid", large, ""}, {"paid", "", ""}} {
		rig.Check(s.signal(agent, leg.ID, sent[0], sent[1], sent[2]))
	}
	for _, want := range []string{`{"n":1}`, large, "null"} {
		leg.Suspend(signal("paid "))
		leg = agent.Resume(leg.ID)
		equal(t, "the payload", s.answer(agent, leg, call), want)
	}
	leg.Suspend(signal("paid"))
	s.idle(time.Now().Add(api.MaxWait))
}

func TestSignalsThatAreRefused(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	turn := agent.Begin(rig.Input("hello"))
	rig.Check(s.signal(agent, turn.ID, "paid", "1", "key"))
	rig.Refused(t, "the key again", s.signal(agent, turn.ID, "paid", "2", "key"), http.StatusUnprocessableEntity)
	rig.Refused(t, "no mission", s.signal(agent, ids.New(ids.Long), "paid", "1", ""), http.StatusNotFound)
	for _, bad := range [][2]string{{" ", "1"}, {"a\nb", "1"}, {strings.Repeat("n", 129), "1"}, {"paid", "{"}, {"paid", "\"\xff\""}} {
		rig.Refused(t, bad[0]+bad[1], s.signal(agent, turn.ID, bad[0], bad[1], ""), http.StatusBadRequest)
	}
	turn.Complete("", rig.Approval("a"))
	rig.Check(s.signal(agent, turn.ID, "paid", "1", ""))
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, turn.ID))
	rig.Refused(t, "after the end", s.signal(agent, turn.ID, "paid", "1", ""), http.StatusConflict)
	rig.Check(s.signal(agent, turn.ID, "paid", "1", "key")) // A retry still hears that it was taken.

	other := agent.Begin(rig.Input("other"))
	rig.Check(s.signal(agent, other.ID, "paid", "2", "key"))
}

func TestAMissionHoldsOnlySoManyUnreadSignals_Long(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	turn := agent.Begin(rig.Input("hello"))
	for range events.MaxSignals {
		rig.Check(s.signal(agent, turn.ID, "paid", "1", ""))
	}
	rig.Refused(t, "one more", s.signal(agent, turn.ID, "paid", "1", ""), http.StatusTooManyRequests)
	turn.Suspend(signal("paid"))
	agent.Resume(turn.ID)
	rig.Check(s.signal(agent, turn.ID, "paid", "1", ""))
}

func TestASignalOutlivesATurnThatWasWokenForItAndNeverRan(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	id := s.suspend(agent, rig.Input("hello"), signal("paid"))
	other := agent.Begin(rig.Input("takes the slot"))
	rig.Check(s.signal(agent, id, "paid", "1", ""))
	s.until(agent, id, func(row index.Mission) bool { return row.Waking() != 0 })
	interrupting := agent.Send(rig.When(api.Interrupt, rig.Message(id, "one more thing")))
	s.until(agent, id, func(row index.Mission) bool { return !row.Suspended() })
	other.Complete("")
	rig.Check(s.signal(agent, id, "paid", "2", ""))
	agent.Claim(interrupting).Suspend(signal("paid"))
	equal(t, "the payload", s.answer(agent, agent.Resume(id), call), "1")
}

func TestASignalIsReadOnlyByALegThatStoresAStep(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgent()
	id := s.suspend(agent, rig.Input("hello"), signal("paid"))
	rig.Check(s.signal(agent, id, "paid", "1", ""))
	rig.Check(s.signal(agent, id, "paid", "2", ""))
	leg := agent.Resume(id)
	waitAgain := func(what, want string) {
		t.Helper()
		agent.Begin(rig.Message(id, "go on")).Suspend(signal("paid"))
		leg = agent.Resume(id)
		equal(t, what, s.answer(agent, leg, call), want)
	}
	failure := events.End{Status: eventsv1.Status_STATUS_FAILED, Error: "no tools"}
	leg.End(failure)
	waitAgain("after a failure", "1")
	rig.Must(s.Missions.Cancel(t.Context(), s.Owner, agent.ID, id))
	waitAgain("after a cancel", "1")
	failure.Error = strings.Repeat("x", 300<<10)
	leg.End(failure)
	waitAgain("after a large ending", "1")
	leg.Spend(1)
	leg.End(failure)
	waitAgain("after a step", "2")
}
