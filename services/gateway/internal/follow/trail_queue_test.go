package follow_test

import (
	"slices"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestATrailShowsTheEntriesThatNeverRan(t *testing.T) {
	t.Parallel()
	r, ctx := rig.New(t), t.Context()
	agent := r.NewAgentWith(&eventsv1.Settings{WhenBusy: string(api.Queue)})
	ahead, first := agent.Begin(rig.Input("ahead")), agent.Send(rig.Input("first"))
	id := first.Mission.ID
	agent.Send(rig.Message(id, "second"))
	trail := rig.Must(r.Streams.Trail(ctx, r.Owner, agent.ID, id))
	defer trail.Close()
	var seen []string
	waiting := func() (inputs []string) {
		row := rig.Must(trail.Read(ctx, func(event *eventsv1.Event) error {
			switch body := event.GetBody().(type) {
			case *eventsv1.Event_Started:
				seen = append(seen, "started "+body.Started.GetInput())
			case *eventsv1.Event_Queued:
				seen = append(seen, "withdrawn "+body.Queued.GetInput())
			case *eventsv1.Event_Ended:
				seen = append(seen, "ended")
			}
			return nil
		}))
		for _, position := range trail.Waiting(row) {
			inputs = append(inputs, rig.Must(trail.Entry(ctx, position)).GetQueued().GetInput())
		}
		return inputs
	}
	if got := waiting(); !slices.Equal(got, []string{"first", "second"}) || seen != nil {
		t.Errorf("while queued, %q wait after %q", got, seen)
	}
	ahead.Complete("done")
	agent.Claim(first)
	rig.Must(r.Missions.Cancel(ctx, r.Owner, agent.ID, id))
	rig.Must(r.Missions.Get(ctx, r.Owner, agent.ID, id))
	if got := waiting(); got != nil || !slices.Equal(seen, []string{"started first", "withdrawn second", "ended"}) {
		t.Errorf("once canceled, %q wait after %q", got, seen)
	}
}
