package webhooker

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/houston/houston/internal/domain/deliveries"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/webhooksv1"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/keyring"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/logtest"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// patience bounds a wait for something that must happen, on a loaded machine.
const patience = time.Minute

// rig is real JetStream, in which a test ends turns as a runner would.
type rig struct {
	t       testing.TB
	cluster *natstest.Cluster
	log     *store.Log
	keys    *keyring.Keys
	config  string
	org     string
}

// newRig takes webhooks.retrySchedule as YAML, or nothing for the default.
func newRig(t testing.TB, cluster *natstest.Cluster, schedule string) *rig {
	t.Helper()
	text := "webhooks:\n  allow: [127.0.0.0/8]\n"
	if schedule != "" {
		text += "  retrySchedule: " + schedule + "\n"
	}
	config := filepath.Join(t.TempDir(), "houston.yaml")
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	log := cluster.Log()
	keys, err := log.Keys(t.Context(), natstest.Key(t))
	if err != nil {
		t.Fatal(err)
	}
	return &rig{t: t, cluster: cluster, log: log, keys: keys, config: config, org: ids.New(ids.Short)}
}

func (r *rig) options() Options {
	return Options{NATS: r.cluster.Connect(), SecretKey: natstest.SecretKey, ConfigFile: r.config}
}

// start runs a webhooker until stop is called or the test ends.
func (r *rig) start() (stop func()) {
	r.t.Helper()
	ctx, cancel := context.WithCancel(r.t.Context())
	options, ready, stopped := r.options(), make(chan struct{}), make(chan error, 1)
	options.Ready = func() { close(ready) }
	go func() { stopped <- Run(ctx, options) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := receive(r.t, stopped); err != nil {
			r.t.Error(err)
		}
	})
	r.t.Cleanup(stop)
	receive(r.t, ready)
	return stop
}

// mission is one mission of an agent of its own.
type mission struct {
	*rig
	id      string
	agent   events.Agent
	inbox   *logtest.Inbox
	carried *eventsv1.Mission
	turn    uint32
}

func (r *rig) mission(url, secret string) *mission {
	m := &mission{rig: r, id: ids.New(ids.Long), agent: events.Agent{Org: r.org, ID: ids.New(ids.Short)}}
	m.inbox = logtest.InboxOf(r.t, r.log, m.agent)
	m.carried = &eventsv1.Mission{ConversationId: ids.New(ids.Long), CreatedAt: timestamppb.Now()}
	if url != "" {
		m.carried.Webhook = r.keys.Ring().Webhook(url, secret, m.id)
	}
	return m
}

// end runs the mission's next turn.
func (m *mission) end(end events.End) events.Record {
	m.t.Helper()
	m.turn++
	turn := m.inbox.Begin(events.Start{MissionID: m.id, Turn: m.turn, Started: &eventsv1.Started{Mission: m.carried}})
	end.Lease = turn.Lease
	return turn.Must(end)
}

func (m *mission) complete(result string) events.Record {
	m.t.Helper()
	return m.end(events.End{Status: eventsv1.Status_STATUS_COMPLETED, Result: result})
}

func (m *mission) key(turn uint32) deliveries.Key {
	return deliveries.Key{Org: m.org, Agent: m.agent.ID, Mission: m.id, Turn: turn}
}

// await returns the first record of a turn's delivery that is wanted, once it is stored.
func (m *mission) await(turn uint32, wanted func(*webhooksv1.Delivery) bool) (found deliveries.Entry) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	for ctx.Err() == nil {
		_ = m.log.Deliveries.Follow(ctx, stream.Stamp{}, []string{m.key(turn).Subject()}, nil, func(batch []stream.Message, _ uint64) error {
			for _, message := range batch {
				if entry := deliveries.Decode(message); wanted(entry.GetDelivery()) {
					found = entry
					cancel()
					return io.EOF
				}
			}
			return nil
		})
	}
	if found.Record == nil {
		m.t.Fatalf("the delivery of turn %d never got that far", turn)
	}
	return found
}

func settled(delivery *webhooksv1.Delivery) bool { return delivery.GetDueAt() == nil }

func attempted(delivery *webhooksv1.Delivery) bool { return delivery.GetAttempts() > 0 }

// request is a delivery as it arrived. It hangs until the test sends a status.
type request struct {
	header http.Header
	body   []byte
	answer chan<- int
}

// receiver listens on loopback.
func receiver(t testing.TB) (url string, requests <-chan request) {
	arrived := make(chan request, 1024)
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		answer := make(chan int, 1)
		arrived <- request{header: r.Header, body: body, answer: answer}
		select {
		case status := <-answer:
			w.WriteHeader(status)
		case <-r.Context().Done():
		}
	}), arrived
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	return serveAt(t, "127.0.0.1:0", handler)
}

func serveAt(t testing.TB, address string, handler http.HandlerFunc) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ReadHeaderTimeout: patience}}
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func receive[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

// answer takes the next request and gives it a status.
func answer(t testing.TB, requests <-chan request, status int) request {
	t.Helper()
	next := receive(t, requests)
	next.answer <- status
	return next
}
