package embedded_test

import (
	"errors"
	"net"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/store/embedded"
)

func TestServerSyncsAndAdmitsOnlyThisMachineWithThePassword(t *testing.T) {
	started, err := embedded.Start(embedded.Options(t.TempDir(), "right"))
	if err != nil {
		t.Fatal(err)
	}
	defer started.Stop()
	server := started.NATS()
	if !server.JetStreamConfig().SyncAlways || !server.Addr().(*net.TCPAddr).IP.IsLoopback() {
		t.Errorf("listens on %v with %+v", server.Addr(), server.JetStreamConfig())
	}
	if _, err := nats.Connect(server.ClientURL(), nats.UserInfo(embedded.User, "wrong")); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("with a wrong password: %v", err)
	}
}
