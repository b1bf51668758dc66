package holder_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/holder"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

// watcher is a gateway on the first node.
type watcher struct {
	*testing.T
	cluster *natstest.Cluster
	conn    *nats.Conn
	deaths  chan string
}

func watch(t *testing.T, cluster *natstest.Cluster) watcher {
	cluster.Log() // The nodes have found one another.
	w := watcher{T: t, cluster: cluster, deaths: make(chan string, 10)}
	w.conn = w.connect(0)
	w.ok(errors.Join(holder.WatchRunners(t.Context(), w.conn, func(runner string) { w.deaths <- runner }), w.conn.Flush()))
	return w
}

func (w watcher) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// connect knows only one node.
func (w watcher) connect(node int) *nats.Conn {
	conn, err := stream.Connect(w.cluster.URL(node), w.Name(), nats.IgnoreDiscoveredServers())
	w.ok(err)
	w.Cleanup(conn.Close)
	return conn
}

// runner returns once the watcher has heard of it. It is on the last node.
func (w watcher) runner(id string) (conn *nats.Conn, stop func()) {
	conn = w.connect(len(w.cluster.Servers) - 1)
	stop = holder.Pulse(conn, id)
	w.Cleanup(stop)
	w.awaitPulse(id)
	return conn, stop
}

func (w watcher) awaitPulse(id string) {
	w.Helper()
	pulses, err := w.conn.SubscribeSync("houston.pulse." + id)
	w.ok(err)
	_, err = pulses.NextMsg(time.Minute)
	w.ok(errors.Join(err, pulses.Unsubscribe()))
}

// onlyTheDeadDie kills two runners in turn, which takes twice as long as any earlier one needs to be judged.
func (w watcher) onlyTheDeadDie() {
	w.Helper()
	for _, id := range []string{"first", "second"} {
		conn := w.connect(0)
		defer holder.Pulse(conn, id)()
		w.awaitPulse(id)
		if holder.Dead(w.Context(), w.conn, id) {
			w.Errorf("%s is dead before its death", id)
		}
		conn.Close()
		w.awaitDeath(id)
	}
}

func (w watcher) awaitDeath(id string) {
	w.Helper()
	select {
	case dead := <-w.deaths:
		if dead != id || !holder.Dead(w.Context(), w.conn, id) {
			w.Fatalf("after the death of %s, %s was reported", id, dead)
		}
	case <-time.After(time.Minute):
		w.Fatal("no death was noticed")
	}
}

func TestOnlyAConnectionThatStaysClosedIsADeath(t *testing.T) {
	natstest.OneAndThree(t, func(t *testing.T, cluster *natstest.Cluster) {
		w := watch(t, cluster)
		leaving, stop := w.runner("leaves")
		stop()
		leaving.Close()

		paused := w.connect(len(cluster.Servers) - 1)
		_, err := paused.SubscribeSync("houston.runner.paused")
		pulse, _ := json.Marshal(stream.ServerOf(paused))
		w.ok(errors.Join(err, paused.Publish("houston.pulse.paused", pulse)))

		dropped, _ := w.runner("reconnects")
		client, err := dropped.GetClientID()
		w.ok(errors.Join(err, cluster.Servers[len(cluster.Servers)-1].NATS().DisconnectClientByID(client)))
		w.onlyTheDeadDie()

		killed, _ := w.runner("killed")
		killed.Close()
		w.awaitDeath("killed")
	})
}

func TestARunnerDoesNotDieWithItsNode(t *testing.T) {
	t.Parallel()
	w := watch(t, natstest.Start(t, 3))
	w.runner("stranded")
	w.cluster.Stop(2)
	w.onlyTheDeadDie()

	// The new server has nobody listening either, and is no witness.
	w.cluster.Restart(2)
	w.awaitPulse("stranded")
	earlier := stream.ServerOf(w.connect(2))
	w.cluster.Restart(2)
	if conn := w.connect(2); earlier.Answers(t.Context(), conn) || !stream.ServerOf(conn).Answers(t.Context(), conn) {
		t.Error("a restarted server is not told from its earlier run")
	}
}

func TestARunnerThatIsSlowToReconnectSendsNoPulse(t *testing.T) {
	w := watch(t, natstest.Start(t, 1))
	quick := []nats.Option{nats.ReconnectWait(50 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond)}
	for _, options := range [][]nats.Option{nil, quick} {
		conn, err := nats.Connect(w.cluster.URL(0), options...)
		w.ok(err)
		holder.Pulse(conn, "r")()
		if sent := conn.Stats().OutMsgs; (sent > 0) != (options != nil) {
			t.Errorf("with a wait of %v, it sent %d pulses", conn.Opts.ReconnectWait, sent)
		}
		conn.Close()
	}
}
