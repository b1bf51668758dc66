package natsconn

import (
	"net/url"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/stream"
)

// Embedded is a NATS server that runs in this process.
type Embedded struct {
	// URL includes the password.
	URL string
	// Stop also unlocks the folder.
	Stop   func()
	server nats.InProcessConnProvider
}

// Connect needs no socket, which takes an eighth off a mission's latency.
func (n Embedded) Connect(service string) (*nats.Conn, error) {
	return stream.Connect(n.URL, "houston "+service, nats.InProcessServer(n.server))
}

// StartEmbedded locks a data folder and runs the NATS server whose streams are in it.
func StartEmbedded(dir datadir.Dir) (Embedded, error) {
	unlock, err := dir.Lock()
	if err != nil {
		return Embedded{}, err
	}
	password := ids.New(ids.Secret)
	server, err := embedded.Start(embedded.Options(dir.Path("nats"), password))
	if err != nil {
		unlock()
		return Embedded{}, err
	}
	address := url.URL{Scheme: "nats", User: url.UserPassword(embedded.User, password), Host: server.Address()}
	return Embedded{URL: address.String(), server: server, Stop: func() { server.Stop(); unlock() }}, nil
}

// WriteContext writes what `nats --context FILE` reads, since the port and password are new at each start.
func (n Embedded) WriteContext(dir datadir.Dir) error {
	server, user, err := splitCredentials(n.URL)
	if err != nil {
		return err
	}
	password, _ := user.Password()
	return datadir.Write(dir, "nats-context.json", struct {
		Description string `json:"description"`
		URL         string `json:"url"`
		User        string `json:"user"`
		Password    string `json:"password"`
	}{"houston serve", server, user.Username(), password})
}
