package workers

import (
	"context"
	"errors"
	"net"
	"slices"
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

func TestATurnThatIsTakenAsItsWorkerHangsUpIsReleased(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t, 1).Connect()
	caller := Caller{Pool: pools.Pool{Org: ids.New(ids.Short), Name: "pool"}}
	lease := pools.Lease{AgentID: ids.New(ids.Short), MissionID: ids.New(ids.Long), Start: 1, Session: ids.New(ids.Short)}
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	var released atomic.Bool
	if _, err := conn.Subscribe(caller.Holder(lease.Start), func(msg *nats.Msg) {
		hangUp()
		asked := &workerv1.Relayed{}
		released.Store(pools.Open(t.Context(), conn, msg, asked) == nil && asked.GetWrite().GetRelease() != nil)
		pools.Answer(conn, msg, &workerv1.Receipt{Status: workerv1.Status_STATUS_OK})
	}); err != nil {
		t.Fatal(err)
	}

	given := New(t.Context(), conn, nil, nil).confirmed(ctx, caller, "w", []*workerv1.Assignment{{Lease: lease.String()}})
	if len(given) > 0 || !released.Load() {
		t.Errorf("the poll gave %v, and released: %t", given, released.Load())
	}
}

func TestEachWriteOfARequestFindsItsHolderNearOrFar(t *testing.T) {
	t.Parallel()
	cluster, other := natstest.Start(t, 1), natstest.Start(t, 1)
	near, far := cluster.Connect(nats.InProcessServer(cluster.Servers[0])), cluster.Connect()
	caller := Caller{Pool: pools.Pool{Org: ids.New(ids.Short), Name: "pool"}}
	saying := func(status workerv1.Status) pools.Door {
		return func(_ *workerv1.Relayed, reply func(*workerv1.Receipt)) bool {
			reply(&workerv1.Receipt{Status: status})
			return true
		}
	}
	const ok, gone, retry = workerv1.Status_STATUS_OK, workerv1.Status_STATUS_GONE, workerv1.Status_STATUS_RETRY
	const silent, succeeded, shut, elsewhere, deposed, large = 1, 2, 3, 4, 5, 6
	defer pools.OpenDoor(near, caller.Holder(silent), func(*workerv1.Relayed, func(*workerv1.Receipt)) bool { return true })()
	defer pools.OpenDoor(near, caller.Holder(deposed), func(*workerv1.Relayed, func(*workerv1.Receipt)) bool { return false })()
	defer pools.OpenDoor(near, caller.Holder(large), saying(gone))()
	shutEarlier := pools.OpenDoor(near, caller.Holder(succeeded), saying(gone))
	defer pools.OpenDoor(near, caller.Holder(succeeded), saying(ok))()
	shutEarlier()
	pools.OpenDoor(near, caller.Holder(shut), saying(gone))()
	defer pools.OpenDoor(other.Connect(nats.InProcessServer(other.Servers[0])), caller.Holder(elsewhere), saying(gone))()
	for _, start := range []uint64{shut, elsewhere, deposed, large} {
		if _, err := far.Subscribe(caller.Holder(start), func(msg *nats.Msg) { pools.Answer(far, msg, &workerv1.Receipt{Status: ok}) }); err != nil || far.Flush() != nil {
			t.Fatal(err)
		}
	}

	request := &workerv1.WriteRequest{}
	for _, start := range []uint64{silent, succeeded, shut, elsewhere, deposed, large} {
		lease := pools.Lease{AgentID: ids.New(ids.Short), MissionID: ids.New(ids.Long), Start: start, Session: ids.New(ids.Short)}
		request.Writes = append(request.Writes, &workerv1.Write{Lease: lease.String()})
	}
	request.Writes[large-1].Then = &workerv1.Write_Result{Result: string(make([]byte, 1<<20))}
	request.Writes = append(request.Writes, &workerv1.Write{Lease: "not.a.2.lease"})
	response, err := New(t.Context(), near, nil, nil).Write(t.Context(), caller, request)
	var got []workerv1.Status
	for _, receipt := range response.GetReceipts() {
		got = append(got, receipt.GetStatus())
	}
	if want := []workerv1.Status{retry, ok, ok, ok, ok, ok, gone}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}
