package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/services/gateway"
)

type gatewayCommand struct {
	natsFlags
	dataFlag
	configFlag
	listenFlags
	opsFlags
}

func (c *gatewayCommand) Run(ctx context.Context) error {
	stopObserving, err := c.observe(ctx, ops.Gateway)
	if err != nil {
		return err
	}
	defer stopObserving()
	unlock, err := c.dir().Lock()
	if err != nil {
		return err
	}
	defer unlock()
	listener, err := c.listen()
	if err != nil {
		return err
	}
	conn, err := c.connect("gateway")
	if err != nil {
		return err
	}
	defer conn.Close()
	return unlessStopped(ctx, gateway.Run(ctx, gateway.Options{
		NATS: conn, Listener: listener, DataDir: c.Data, SecretKey: os.Getenv("HOUSTON_SECRET_KEY"),
		ConfigFile: c.Config, PublicURL: c.PublicURL,
		Ready: func() { slog.Info("the gateway is ready", "url", localURL(listener)) },
	}))
}
