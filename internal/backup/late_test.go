package backup

import (
	"bytes"
	"net"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// preempted is a connection that lets a test act before each question about a stream's state.
type preempted struct {
	net.Conn
	act func()
}

func (p preempted) Dial(network, address string) (_ net.Conn, err error) {
	p.Conn, err = net.Dial(network, address)
	return &p, err
}

func (p preempted) Write(data []byte) (int, error) {
	if bytes.Contains(data, []byte("STREAM.INFO.")) {
		p.act()
	}
	return p.Conn.Write(data)
}

func TestABackupHasTheDeliveriesOfExactlyItsEndings(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), natstest.Start(t, 1)
	source := deploy(t, cluster)
	endAndOpen := func() {
		check(deliveries.Append(ctx, source.Log, 0, &webhooksv1.Record{
			Ending:   source.publish("houston.count.0.ending", 0),
			Body:     &eventsv1.Blob{Chunks: []*eventsv1.Chunk{{Position: source.publish("houston.blob.body", 1)}}},
			Delivery: &webhooksv1.Delivery{OrgId: "org", AgentId: "agent", MissionId: ids.New(ids.Long), Turn: 1, PushConfig: 1},
		}))
	}
	busy := source
	busy.Log = must(store.Open(ctx, cluster.Connect(nats.SetCustomDialer(preempted{act: endAndOpen}))))

	restored := restore(t, busy.save(), natstest.Start(t, 1))
	var endings, opened []uint64
	for _, message := range restored.dump("HOUSTON_LOG_0") {
		endings = append(endings, message.Sequence)
	}
	for _, message := range restored.dump(attempts) {
		if message != nil {
			opened = append(opened, deliveries.Decode(stream.Message{Subject: message.Subject, Data: message.Data}).GetEnding())
		}
	}
	if len(endings) == 0 || !slices.Equal(opened, endings) {
		t.Errorf("it has the endings %v, and deliveries for %v", endings, opened)
	}
}
