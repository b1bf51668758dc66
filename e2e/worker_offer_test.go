package e2e

import (
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/gen/workerv1"
)

func TestAStalledGatewayHandsOnNoOfferThatWasRenewed(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, "")
	server, stalled := d.Gateway(), d.Gateway()
	d.Runner()
	w := newBareWorker(t, server.Client).beat()
	polling := w.through(stalled.URL)
	conn, pool := openStorage(t, d.NATS.URLs()).js.Conn(), pools.Pool{Org: server.PersonalOrg, Name: w.pool}
	heard := make(chan *nats.Msg, 16)
	listen := func(subject string) *nats.Subscription {
		subscription, err := conn.ChanSubscribe(subject, heard)
		if err != nil || conn.Flush() != nil {
			t.Fatal("cannot listen: ", err)
		}
		return subscription
	}

	polls, taken := listen(pool.Polls()), make(chan *bareTurn, 1)
	go func() { taken <- polling.take() }()
	harness.Receive(t, heard)
	_ = polls.Unsubscribe()
	stalled.Signal(syscall.SIGSTOP)
	offers := listen(pool.Offers())
	server.Start(w.agent, "go")
	harness.Receive(t, heard)
	harness.Receive(t, heard)
	_ = offers.Unsubscribe()
	stalled.Signal(syscall.SIGCONT)
	if status := harness.Receive(t, taken).send(&workerv1.Write{Entries: []*workerv1.Entry{stepStart(1)}}).GetStatus(); status != workerv1.Status_STATUS_OK {
		t.Errorf("the first write of the lease got %v", status)
	}
}
