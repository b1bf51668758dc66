package server

import (
	"context"
	"log/slog"
	"os"

	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/services/webhooker"
)

type webhookerCommand struct {
	natsconn.Flags
	configFlag
	opsFlags
}

func (c *webhookerCommand) Run(ctx context.Context) error {
	stopObserving, err := c.observe(ctx, ops.Webhooker)
	if err != nil {
		return err
	}
	defer stopObserving()
	conn, err := c.Connect("webhooker")
	if err != nil {
		return err
	}
	defer conn.Close()
	return UnlessStopped(ctx, webhooker.Run(ctx, webhooker.Options{
		NATS: conn, SecretKey: os.Getenv("HOUSTON_SECRET_KEY"), ConfigFile: c.Config,
		Ready: func() { slog.Info("the webhooker is ready") },
	}))
}
