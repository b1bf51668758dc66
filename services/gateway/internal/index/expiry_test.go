package index

import (
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestADeletedChildsKeyIsKeptUntilItsParentHasStartedAllChildren(t *testing.T) {
	c, child, db := &talk{t: t}, ids.New(ids.Long), openScratch(t)
	wait := &eventsv1.Wait{Children: []*eventsv1.Child{{CallId: "a", Agent: someAgent.ID, Id: child}}}
	ended := &eventsv1.Ended{Mission: talked, Status: eventsv1.Status_STATUS_SUSPENDED, Start: c.begin(someMission, 0), Wait: wait}
	suspension := c.add(1, &eventsv1.Event{MissionId: someMission, Turn: 1, Body: &eventsv1.Event_Ended{Ended: ended}})
	// The child's own events were freed.
	deleted := c.add(0, &eventsv1.Event{Body: &eventsv1.Event_Erased{Erased: &eventsv1.Erased{MissionId: child, KeyHashes: [][]byte{{1}}}}})
	c.add(0, &eventsv1.Event{MissionId: someMission, Body: &eventsv1.Event_Handled{Handled: &eventsv1.Handled{Position: suspension}}})

	must(t, db.Update(func(tx *bbolt.Tx) error { _, err := createTables(tx, 0); return err }))
	x := &Index{alarmed: make(chan struct{})}
	x.file.Store(newFile(db))
	expiryAfter := func(from, to uint64) (e Expiry) {
		must(t, x.apply(0, c.log[from:to], skim))
		must(t, x.View(someAgent, func(s Snapshot) { e = s.Expiry(time.Now().Add(time.Hour), nil) }))
		return e
	}
	if before, after := expiryAfter(0, deleted), expiryAfter(deleted, deleted+1); before.Floor > deleted || !before.Stuck || after.Floor <= deleted || after.Stuck {
		t.Errorf("the expiry is %+v and then %+v, and the delete is at %d", before, after, deleted)
	}
}
