package pools

import (
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/gen/workerv1"
)

// Door takes a write or a heartbeat from a gateway in its runner's process, which spares four passes
// through NATS. It must not block. It calls reply once at most, and as with NATS perhaps never.
type Door func(_ *workerv1.Relayed, reply func(*workerv1.Receipt))

// doorway has the server, since one process may hold several deployments.
type doorway struct {
	server  nats.InProcessConnProvider
	subject string
}

var doors sync.Map // doorway → *Door

// OpenDoor lets [NearDoor] find a [Pool.Holder], if its NATS is in this process. It must subscribe too.
func OpenDoor(conn *nats.Conn, subject string, door Door) (shut func()) {
	at := doorway{conn.Opts.InProcessServer, subject}
	if at.server != nil {
		doors.Store(at, &door)
	}
	return func() { doors.CompareAndDelete(at, &door) }
}

// NearDoor is nil unless the holder is in this process.
func NearDoor(conn *nats.Conn, subject string) Door {
	if door, found := doors.Load(doorway{conn.Opts.InProcessServer, subject}); found {
		return *door.(*Door)
	}
	return nil
}
