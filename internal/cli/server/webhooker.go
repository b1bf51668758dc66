package server

import (
	"context"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"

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
	return c.runAlone(ctx, ops.Webhooker, c.Flags, func(conn *nats.Conn) error {
		return webhooker.Run(ctx, webhooker.Options{
			NATS: conn, SecretKey: os.Getenv("HOUSTON_SECRET_KEY"), ConfigFile: c.Config,
			Ready: func() { slog.Info("the webhooker is ready") },
		})
	})
}
