package server

import (
	"cmp"
	"context"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/services/gateway"
	"github.com/houston/houston/services/runner"
	"github.com/houston/houston/services/webhooker"
)

type serveCommand struct {
	datadir.Flag
	configFlag
	listenFlags
	runnerFlags
	opsFlags
}

func (c *serveCommand) Run(ctx context.Context, secretFiles SecretFiles) error {
	return c.observe(ctx, []string{ops.Runner, ops.Gateway, ops.Webhooker}, func() error { return c.serve(ctx, secretFiles) })
}

// serve starts the same three services as a cluster does, each on a connection of its own.
func (c *serveCommand) serve(ctx context.Context, secretFiles SecretFiles) error {
	if _, err := config.Load(c.Config); err != nil {
		return err
	}
	own, err := natsconn.StartEmbedded(c.Dir())
	if err != nil {
		return err
	}
	defer own.Stop()
	listener, err := c.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	secretKey, err := c.prepare(ctx, own)
	if err != nil {
		return err
	}
	url := endpoint.LocalURL(listener)
	if err := datadir.Write(c.Dir(), datadir.Addresses, datadir.Serving{URL: url, NATSURL: own.URL}); err != nil {
		return err
	}
	if err := own.WriteContext(c.Dir()); err != nil {
		return err
	}

	services, running := errgroup.WithContext(ctx)
	start := func(name string, run func(conn *nats.Conn) error) {
		services.Go(func() error { return connected(own.Connect, name, run) })
	}
	start(ops.Webhooker, func(conn *nats.Conn) error {
		return webhooker.Run(running, webhooker.Options{NATS: conn, SecretKey: secretKey, ConfigFile: c.Config})
	})
	startGateway := func(conn *nats.Conn) error {
		return gateway.Run(running, gateway.Options{
			NATS: conn, Listener: listener, DataDir: c.Data, SecretKey: secretKey, ConfigFile: c.Config, PublicURL: c.PublicURL, Sole: true,
			Ready: func() { welcome(running, c.Dir(), url, cmp.Or(c.PublicURL, url)) },
		})
	}
	start(ops.Runner, func(conn *nats.Conn) error {
		return runner.Run(running, runner.Options{
			NATS: conn, DataDir: c.Data, ConfigFile: c.Config, Sole: true, MaxTurns: c.MaxTurns, DrainTimeout: c.DrainTimeout,
			Hidden: append(append(c.Hide, secretFiles...), c.Data),
			// The gateway comes second, so that its first answer knows this start's providers.
			Ready: func() { start(ops.Gateway, startGateway) },
		})
	})
	return services.Wait()
}

func (c *serveCommand) prepare(ctx context.Context, own natsconn.Embedded) (secretKey string, err error) {
	if secretKey, err = c.Dir().SecretKeys(); err != nil {
		return "", err
	}
	key, err := seal.ParseKey(secretKey)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return secretKey, connected(own.Connect, "init", func(conn *nats.Conn) error {
		_, _, err := prepare(ctx, conn, c.Dir(), layout.Layout{}, key)
		return err
	})
}
