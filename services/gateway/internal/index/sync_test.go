package index

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// The test plays the follower, which passes a delete only after retention has freed its event.
func TestASyncWaitsForTheFloorThatMayHaveFreedAnErasure(t *testing.T) {
	t.Parallel()
	cluster := natstest.Start(t, 1)
	log, spy, replies := cluster.Log(), cluster.Connect(), make(chan *nats.Msg, 1000)
	x, err := Open(filepath.Join(t.TempDir(), "index.db"), log)
	must(t, err)
	defer func() { must(t, x.Close()) }()
	inbox := logtest.InboxOf(t, log, someAgent)
	deleted := inbox.Erase(&eventsv1.Erased{MissionId: someMission}).Position
	_, err = spy.ChanSubscribe(nats.InboxPrefix+">", replies)
	must(t, err)
	must(t, spy.Flush())

	synced := make(chan error, 1)
	go func() { synced <- x.SyncInbox(t.Context(), someAgent) }()
	awaitQuestion := func() {
		t.Helper()
		for {
			select {
			case err := <-synced:
				t.Fatalf("it returned early, with %v", err)
			case reply := <-replies:
				if bytes.Contains(reply.Data, []byte(someAgent.Subject(events.ClassErased))) {
					return
				}
			}
		}
	}
	awaitQuestion()
	floor := inbox.Erase(&eventsv1.Erased{Floor: deleted + 1}).Position
	// That write asked for the head too.
	must(t, spy.Flush())
	for len(replies) > 0 {
		<-replies
	}
	x.update(0, func(p *progress) { p.position, p.verified = deleted, true })
	awaitQuestion()
	x.update(0, func(p *progress) { p.position, p.drained = floor, floor })
	must(t, <-synced)
}
