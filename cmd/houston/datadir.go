package main

import (
	"errors"
	"io/fs"
	"net/url"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/eventlog"
	"github.com/houston/houston/internal/store/embedded"
)

// ownNATS is a NATS server that runs in this process.
type ownNATS struct {
	url    string
	server nats.InProcessConnProvider
	stop   func()
}

// connect needs no socket, which takes an eighth off a mission's latency.
func (n ownNATS) connect(service string) (*nats.Conn, error) {
	return eventlog.Connect(n.url, "houston "+service, nats.InProcessServer(n.server))
}

// startNATS locks a data folder and runs the NATS server whose streams are in it.
func startNATS(dir datadir.Dir) (ownNATS, error) {
	unlock, err := dir.Lock()
	if err != nil {
		return ownNATS{}, err
	}
	password := ids.New(ids.Secret)
	server, err := embedded.Start(embedded.Options(dir.Path("nats"), password))
	if err != nil {
		unlock()
		return ownNATS{}, err
	}
	address := url.URL{Scheme: "nats", User: url.UserPassword(embedded.User, password), Host: server.Address()}
	return ownNATS{url: address.String(), server: server, stop: func() { server.Stop(); unlock() }}, nil
}

// runNATS runs the NATS of a data folder that no `serve` uses.
func runNATS(dir datadir.Dir) (natsURL string, stop func(), err error) {
	own, err := startNATS(dir)
	return own.url, own.stop, err
}

func requireServed(dir datadir.Dir) error {
	if _, err := os.Stat(dir.Path("nats")); errors.Is(err, fs.ErrNotExist) {
		return errors.New("`houston serve` has never run on " + string(dir) + ": name its folder with --data, or a cluster with --nats")
	}
	return nil
}

// reachNATS finds the NATS of the `serve` that uses a data folder, or runs it if none does.
func reachNATS(dir datadir.Dir) (natsURL string, stop func(), err error) {
	if err := requireServed(dir); err != nil {
		return "", nil, err
	}
	if natsURL, stop, err = runNATS(dir); !errors.Is(err, datadir.ErrInUse) {
		return natsURL, stop, err
	}
	serving, err := datadir.Read[datadir.Serving](dir, datadir.Addresses)
	return serving.NATSURL, func() {}, err
}
