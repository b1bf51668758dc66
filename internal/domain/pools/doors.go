package pools

import (
	"sync"

	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/gen/workerv1"
)

// Door takes a write or a heartbeat from a gateway in its runner's process, which spares four passes
// through NATS. It must not block. If it takes one, it calls reply once at most, and as with NATS perhaps never.
type Door func(_ *workerv1.Relayed, reply func(*workerv1.Receipt)) (taken bool)

// doorway has the server, since one process may hold several deployments.
type doorway struct {
	server  nats.InProcessConnProvider
	subject string
}

var doors sync.Map // doorway → *Door

// OpenDoor lets [Knock] find a [Pool.Holder], if its NATS is in this process. It must subscribe too.
func OpenDoor(conn *nats.Conn, subject string, door Door) (shut func()) {
	at := doorway{conn.Opts.InProcessServer, subject}
	if at.server != nil {
		doors.Store(at, &door)
	}
	return func() { doors.CompareAndDelete(at, &door) }
}

// Knock hands a question to a holder in this process. One that is not taken is for [Ask], as is a large
// one, which needs its longer wait.
func Knock(conn *nats.Conn, subject string, question *workerv1.Relayed, reply func(*workerv1.Receipt)) (taken bool) {
	door, found := doors.Load(doorway{conn.Opts.InProcessServer, subject})
	return found && proto.Size(question) <= piece && (*door.(*Door))(question, reply)
}
