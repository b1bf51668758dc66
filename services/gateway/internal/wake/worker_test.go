package wake_test

import (
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestASteerLeavesAWaitThatIgnoresItAndBecomesTheNextTurn(t *testing.T) {
	s := newScene(t)
	agent := s.NewAgentWith(&eventsv1.Settings{Worker: "refunds"})
	wait := sleep(time.Hour)
	wait.Kind, wait.Signal, wait.IgnoresSteers = api.WaitSignal, "go", true
	id := s.suspend(agent, rig.Input("hello"), wait)
	steer := agent.Send(rig.When(api.Steer, rig.Message(id, "steer")))
	row := agent.Until(id, func(row index.Mission) bool { return len(row.Steers()) > 0 })
	equal(t, "what would wake it", row.Chore().Cause, events.WokenByTime)

	rig.Check(s.signal(agent, id, "go", "", ""))
	leg := agent.Resume(id)
	equal(t, "the cause", leg.Command.GetWoken().GetCause(), events.WokenBySignal)
	leg.Complete("")
	equal(t, "the next turn", agent.Claim(steer).Command.GetInput(), "steer")
}

func TestASuspendedTurnGoesOnInAnotherPoolButOnNothingElse(t *testing.T) {
	s := newScene(t)
	wakeOn := func(from *eventsv1.Settings, program, pool string) (rig.Agent, string) {
		agent := s.NewAgentWith(from)
		id := s.suspend(agent, rig.Input("hello"), signal("go"))
		agent.Change(func(settings *eventsv1.Settings) { settings.Program, settings.Worker = program, pool })
		rig.Check(s.signal(agent, id, "go", "", ""))
		return agent, id
	}
	fails := func(agent rig.Agent, id string) {
		t.Helper()
		agent.Until(id, func(row index.Mission) bool { return !row.Status.Active() })
		if got := agent.Get(id).Error; !strings.Contains(got, "moved to or from workers") {
			t.Errorf("it ended with %q", got)
		}
	}
	agent, id := wakeOn(&eventsv1.Settings{Worker: "old"}, "", "new")
	equal(t, "the pool", agent.Resume(id).Command.GetSettings().GetWorker(), "new")
	fails(wakeOn(&eventsv1.Settings{Worker: "old"}, "", ""))
	fails(wakeOn(&eventsv1.Settings{Worker: "old"}, "echo", ""))
	fails(wakeOn(&eventsv1.Settings{}, "", "new"))
}
