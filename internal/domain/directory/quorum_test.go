package directory_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/testkit/natstest"
)

func TestALeaderWithNoQuorumIsNotBelieved(t *testing.T) {
	t.Parallel()
	w := on(t, natstest.Start(t, 3))
	leader := w.cluster.Leader(layout.ControlStream)
	conn := must(nats.Connect(w.cluster.URL(leader)))
	defer conn.Close()
	log := must(store.Open(w.ctx, conn))
	dir := must(directory.Open(w.ctx, log))
	watch, stop := dir.Watch(w.ctx, w.operator.Caller, "*")
	defer stop()

	w.cluster.Stop((leader + 1) % 3)
	w.ok(dir.Confirm(w.ctx))
	w.cluster.Stop((leader + 2) % 3)
	w.ends(watch, stream.ErrUnavailable)
	if !log.Control.CutOff() {
		t.Error("trust ran out before the lack of a quorum was found")
	}
	w.refused(dir.Ready(), "503")
	w.refused(errOf(dir.Authenticate(w.ctx, w.credentials.APIKey, "")), "503")

	w.cluster.Restart((leader + 1) % 3)
	w.eventually("trust returns", func() bool { return errOf(dir.Authenticate(w.ctx, w.credentials.APIKey, "")) == nil })
}

func TestAUserWhoMayNotCallTheRollIsStillServed(t *testing.T) {
	t.Parallel()
	w := on(t, natstest.Start(t, 3, "$SYS.>"))
	w.ok(errOf(w.b.Authenticate(w.ctx, w.user().token, "")))
}

// stalled is a connection whose reads are held back while it is locked.
type stalled struct {
	net.Conn
	sync.Mutex
}

func (s *stalled) Dial(network, address string) (_ net.Conn, err error) {
	s.Conn, err = net.Dial(network, address)
	return s, err
}

func (s *stalled) Read(buffer []byte) (int, error) {
	n, err := s.Conn.Read(buffer)
	s.Lock()
	defer s.Unlock()
	return n, err
}

func TestASlowNATSMakesRequestsWaitAndHonoursNoRevokedKey(t *testing.T) {
	w, link := single(t), &stalled{}
	revoked, secret := w.key(w.operator)
	dir := must(directory.Open(w.ctx, must(store.Open(w.ctx, w.cluster.Connect(nats.SetCustomDialer(link), nats.PingInterval(time.Hour))))))
	w.ok(dir.Confirm(w.ctx))

	link.Lock()
	bound := time.After(2 * time.Second)
	revoking := make(chan error, 1)
	go func() { revoking <- w.a.RevokeCredential(w.ctx, w.operator.Caller, directory.Keyring{}, revoked.ID) }()
	<-bound
	briefly, cancel := context.WithTimeout(w.ctx, 10*time.Millisecond)
	defer cancel()
	_, err := dir.Authenticate(briefly, secret, "")
	ready := dir.Ready()
	link.Unlock()

	if w.ok(<-revoking); err == nil || briefly.Err() == nil || ready != nil {
		t.Errorf("the request did not wait: %v; ready: %v", err, ready)
	}
	w.refused(errOf(dir.Authenticate(w.ctx, secret, "")), "401")
	w.ok(errOf(dir.Authenticate(w.ctx, w.credentials.APIKey, "")))
}
