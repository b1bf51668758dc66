package main

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/internal/store/embedded"
)

const natsPassword = "bench"

// natsServer is a NATS server with the settings of `houston serve`, and so an fsync on every write.
type natsServer struct {
	Store, NATSListen string
	// Routes has every node's cluster address, this node's first.
	Routes []string
	// NoSync is only for filling a store, which is not measured.
	NoSync bool
}

func (n natsServer) start() (*embedded.Server, error) {
	port := func(address string) int {
		_, text, _ := net.SplitHostPort(address)
		number, _ := strconv.Atoi(text)
		return number
	}
	options := embedded.Options(n.Store, natsPassword)
	options.ServerName, options.Port = "node-"+strconv.Itoa(port(n.NATSListen)), port(n.NATSListen)
	options.SyncAlways = !n.NoSync
	if len(n.Routes) > 0 {
		options.Cluster = server.ClusterOpts{Name: "bench", Host: options.Host, Port: port(n.Routes[0])}
		options.Routes = server.RoutesFromStr("nats://" + strings.Join(n.Routes, ",nats://"))
	}
	return embedded.Start(options)
}

func (n *natsServer) Run(ctx context.Context) error {
	running, err := n.start()
	if err == nil {
		<-ctx.Done()
		running.Stop()
	}
	return err
}

func natsURL(address string) string {
	return "nats://" + embedded.User + ":" + natsPassword + "@" + address
}

// startNATS runs one server or a cluster, and returns their URLs.
func startNATS(ctx context.Context, l *lab, name string, nodes int) (string, error) {
	var urls, routes []string
	for range nodes {
		routes = append(routes, freeAddress())
	}
	for node := range nodes {
		name, address := fmt.Sprintf("%s-nats-%d", name, node), freeAddress()
		cmd := self("nats", "--store", l.path(name), "--nats-listen", address)
		if nodes > 1 {
			cmd.Args = append(cmd.Args, "--routes", strings.Join(append(routes[node:nodes:nodes], routes[:node]...), ","))
		}
		p, err := l.start(name, cmd)
		if err != nil {
			return "", err
		}
		if err := p.await(ctx, func() error {
			conn, err := nats.Connect(natsURL(address))
			conn.Close()
			return err
		}); err != nil {
			return "", err
		}
		urls = append(urls, natsURL(address))
	}
	return strings.Join(urls, ","), nil
}

// startFloor gives what JetStream alone costs: a mission's seven guarded appends, one at a time,
// with no HTTP, authentication, encoding, queue or index, and no group commit.
func startFloor(ctx context.Context, l *lab) (mission, error) {
	url, err := startNATS(ctx, l, "floor", 1)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(url)
	if err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err == nil {
		_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "FLOOR", Subjects: []string{"floor.>"}})
	}
	heads, payload := make([]uint64, maxClients), []byte(stepOutput+stepOutput)
	return func(ctx context.Context, client int) error {
		agent := "floor." + strconv.Itoa(client)
		for range steps + 2 {
			ack, err := js.Publish(ctx, agent+".event", payload, jetstream.WithExpectLastSequenceForSubject(heads[client], agent+".*"))
			if err != nil {
				return err
			}
			heads[client] = ack.Sequence
		}
		return nil
	}, err
}
