package room_test

import (
	"errors"
	"testing"

	"github.com/houston/houston/internal/store/blob"
	"github.com/houston/houston/internal/store/room"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestTheReserveGoesToRunningTurnsAndItsLastPartToErasures(t *testing.T) {
	t.Parallel()
	const limit, reserve = 40 << 20, 10 << 20
	log := natstest.Start(t, 1).Log()
	refuses := func(command events.Command) bool {
		_, err := log.Agent(logtest.NewAgent()).From(events.State{Turn: events.Turn{Start: 1, MissionID: "m"}}).Try(t.Context(), command)
		if err != nil && !errors.Is(err, room.ErrFull) {
			t.Fatal(err)
		}
		return err != nil
	}
	ending := func(status eventsv1.Status) events.End {
		return events.End{Lease: events.Lease{Start: 1}, Status: status}
	}
	for _, c := range []struct {
		free                 int64
		newWork, runningWork bool
	}{{2 * reserve, false, false}, {reserve, true, false}, {reserve / 4, true, true}} {
		log.Room.Set(limit, limit-c.free)
		_, err := log.Blobs.Put(t.Context(), events.Agent{Org: "o", ID: "a"}, blob.WorkspaceOwner, make([]byte, 300<<10))
		if (log.Admit(1) != nil) != c.newWork || refuses(ending(eventsv1.Status_STATUS_COMPLETED)) != c.runningWork || (err != nil) != c.runningWork {
			t.Errorf("with %d bytes free, want new work refused %t and running work %t", c.free, c.newWork, c.runningWork)
		}
		if refuses(ending(eventsv1.Status_STATUS_CANCELED)) || refuses(events.Erase{Erased: &eventsv1.Erased{}}) {
			t.Errorf("with %d bytes free, a cancel or an erasure is refused", c.free)
		}
	}
}
