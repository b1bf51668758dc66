package follow_test

import (
	"context"
	"net/http"
	"slices"
	"testing"
	"time"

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
