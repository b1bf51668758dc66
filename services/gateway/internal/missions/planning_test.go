package missions_test

import (
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestAMessageKeepsPlanningOnlyWhileAPlanMayCome(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	question, plan := &eventsv1.Interaction{Kind: api.InteractionQuestion, Id: "q"}, &eventsv1.Interaction{Kind: api.InteractionPlan, Id: "p"}
	// Each mission has a first turn that ends on something, and a second that runs while the message is sent.
	for _, test := range []struct {
		first        string
		endsOn       *eventsv1.Interaction
		second, want string
	}{
		{"plan", question, "auto", "plan"},
		{"plan", question, "execute", "auto"},
		{"plan", plan, "auto", "auto"},
		{"auto", question, "auto", "auto"},
		{"auto", question, "plan", "plan"},
	} {
		in := func(mode string, request missions.Request) missions.Request {
			request.Mode, request.KeepsPlanning, request.WhenBusy = mode, mode == "", api.Queue
			return request
		}
		agent := r.NewAgent()
		first := agent.Begin(in(test.first, rig.Input("one")))
		first.Complete("", test.endsOn)
		second := agent.Begin(in(test.second, rig.Message(first.ID, "two")))
		agent.Send(in("", rig.Message(first.ID, "three")))
		second.Complete("")
		if got := agent.Resume(first.ID).Command.GetMode(); got != test.want {
			t.Errorf("after %+v the mode is %s", test, got)
		}
	}
}
