package embedded_test

import (
	"errors"
	"log"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/embedded"
)

const patience = time.Minute

// connect returns a connection, and a signal for each time that it comes back.
func connect(t *testing.T, url string, options ...nats.Option) (*nats.Conn, <-chan struct{}) {
	t.Helper()
	back := make(chan struct{}, 16)
	conn, err := nats.Connect(url, append(options, nats.UserInfo(embedded.User, "right"), nats.MaxReconnects(-1),
		nats.ReconnectWait(10*time.Millisecond), nats.ReconnectHandler(func(*nats.Conn) { back <- struct{}{} }))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn, back
}

func await(t *testing.T, signal <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		t.Fatal("waited in vain until ", what)
	}
}

// requireDoneOnce reads JetStream's count of failed requests, since a second answer would be dropped.
func requireDoneOnce(t *testing.T, js jetstream.JetStream) {
	t.Helper()
	const requests = 100
	for range requests {
		if err := js.DeleteStream(t.Context(), "absent"); !errors.Is(err, jetstream.ErrStreamNotFound) {
			t.Fatal(err)
		}
	}
	account, err := js.AccountInfo(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if account.API.Errors != requests {
		t.Errorf("%d requests were carried out %d times", requests, account.API.Errors)
	}
}

// The end-to-end tests fill a real disk. Here the failed write is only reported, as NATS reports it.
func TestAFailedWriteLeavesAServerAsGoodAsNew(t *testing.T) {
	server, err := embedded.Start(embedded.Options(t.TempDir(), "right"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	service, serviceBack := connect(t, "", nats.InProcessServer(server))
	_, toolBack := connect(t, server.Address())
	js, err := jetstream.New(service)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"}); err != nil {
		t.Fatal(err)
	}
	// Requests that arrive during the restart give the race detector something to see.
	busy, _ := connect(t, "", nats.InProcessServer(server))
	go func() {
		for !busy.IsClosed() {
			_, _ = busy.Request("$JS.API.STREAM.INFO.kept", nil, 10*time.Millisecond)
		}
	}()
	for round := range uint64(3) {
		if ack, err := js.Publish(t.Context(), "kept", nil); err != nil || ack.Sequence != round+1 {
			t.Fatalf("write %d: %+v, %v", round+1, ack, err)
		}
		server.NATS().Errorf("critical write error: %v", syscall.ENOSPC)
		await(t, serviceBack, "the service is back")
		await(t, toolBack, "the tool is back on the same port")
		requireDoneOnce(t, js)
	}
}

// logWatch signals each log line that has its text.
type logWatch struct {
	text string
	seen chan struct{}
}

func (w logWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		select {
		case w.seen <- struct{}{}:
		default:
		}
	}
	return len(line), nil
}

func TestAReplacementWaitsForItsPort(t *testing.T) {
	refusals := logWatch{"reopen the streams: start NATS: Error listening on port", make(chan struct{}, 1)}
	defer log.SetOutput(log.Writer())
	log.SetOutput(refusals)
	server, err := embedded.Start(embedded.Options(t.TempDir(), "right"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	service, back := connect(t, "", nats.InProcessServer(server))

	server.NATS().Shutdown()
	squatter, err := net.Listen("tcp", server.Address())
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	server.NATS().Errorf("critical write error: %v", syscall.ENOSPC)
	await(t, refusals.seen, "the log names the port")
	_ = squatter.Close()
	await(t, back, "the service is back")
	js, err := jetstream.New(service)
	if err != nil {
		t.Fatal(err)
	}
	requireDoneOnce(t, js)
}
