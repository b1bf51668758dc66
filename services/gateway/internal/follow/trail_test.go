package follow_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events/eventsv1"
	rig "github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

func TestATrailShowsEachOfItsMissionsEventsOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	agent, member := r.Team()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	id := agent.Run("go")
	trail := rig.Must(r.Streams.Trail(ctx, member, agent.ID, id))
	defer trail.Close()
	var seqs []uint32
	note := func(event *eventsv1.Event) error {
		seqs = append(seqs, event.GetSeq())
		return nil
	}
	readUpTo := func(count int) {
		for rig.Must(trail.Read(ctx, note)); len(seqs) < count && ctx.Err() == nil; rig.Must(trail.Read(ctx, note)) {
			trail.Wait(ctx, time.Second)
		}
	}
	readUpTo(3)
	agent.Run("another mission")
	agent.Begin(rig.Message(id, "after its end")).Say("still running")
	if readUpTo(6); !slices.Equal(seqs, []uint32{1, 2, 3, 4, 5, 6}) {
		t.Errorf("got %v", seqs)
	}

	rig.Must(r.Directory.Unassign(ctx, r.Owner, agent.ID, member.UserID))
	_, err := trail.Read(ctx, note)
	rig.Refused(t, "reading without access", err, http.StatusNotFound)
}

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
