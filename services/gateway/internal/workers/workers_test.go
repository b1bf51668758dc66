package workers

import (
	"errors"
	"net"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

// cable is a connection that loses what is written to it once it is cut, and reports nothing.
type cable struct {
	net.Conn
	cut atomic.Bool
}

func (c *cable) Dial(network, address string) (_ net.Conn, err error) {
	c.Conn, err = net.Dial(network, address)
	return c, err
}

func (c *cable) Write(data []byte) (int, error) {
	if c.cut.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func TestAGatewayThatIsCutOffRefusesHeartbeats(t *testing.T) {
	t.Parallel()
	toNATS := &cable{}
	conn := natstest.Start(t, 1).Connect(nats.SetCustomDialer(toNATS))
	caller := Caller{Pool: pools.Pool{Org: ids.New(ids.Short), Name: "pool"}}
	lease := pools.Lease{AgentID: ids.New(ids.Short), MissionID: ids.New(ids.Long), Start: 1, Session: ids.New(ids.Short)}
	if _, err := conn.SubscribeSync(caller.Holder(lease.Start)); err != nil {
		t.Fatal(err)
	}
	beat := func() error {
		_, err := New(t.Context(), conn, nil, nil).Heartbeat(t.Context(), caller, &workerv1.HeartbeatRequest{Pool: "pool", WorkerId: "w", Leases: []string{lease.String()}})
		return err
	}

	if err := beat(); err != nil {
		t.Errorf("a runner's silence, which no other gateway would mend, gave %v", err)
	}
	toNATS.cut.Store(true)
	if err := beat(); !errors.Is(err, stream.ErrUnavailable) {
		t.Errorf("a heartbeat that reached no one gave %v", err)
	}
}
