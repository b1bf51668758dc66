package missions_test

import (
	"errors"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestATimerThatWasDueBeforeTheClockWasSetBackDoesNotFire(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent := r.NewAgent()
	turn := agent.Begin(rig.Input("sleep"))
	turn.Suspend(&eventsv1.Wait{Kind: api.WaitSleep, CallId: "call", Until: timestamppb.New(time.Now().Add(time.Hour))})
	agent.Until(turn.ID, func(row index.Mission) bool { return row.Chore().Kind == index.Wake })
	row := rig.Must(r.Reader().Row(agent.Agent, turn.ID))
	if err := r.Missions.DoChore(t.Context(), agent.Agent, row); !errors.Is(err, inbox.ErrChanged) {
		t.Errorf("got %v", err)
	}
}
