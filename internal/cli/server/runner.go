package server

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/services/runner"
)

type runnerCommand struct {
	natsconn.Flags
	datadir.Flag `set:"use=Folder for noting what NATS acknowledged, to notice a loss after a restart"`
	configFlag
	runnerFlags
	opsFlags
}

func (c *runnerCommand) Run(ctx context.Context, secretFiles SecretFiles) error {
	return c.runAlone(ctx, ops.Runner, c.Flags, func(conn *nats.Conn) error {
		return runner.Run(ctx, runner.Options{
			NATS: conn, DataDir: c.Data, ConfigFile: c.Config, MaxTurns: c.MaxTurns, DrainTimeout: c.DrainTimeout,
			Hidden: slices.Concat(secretFiles, c.Hide, []string{c.Data, c.NATSCreds, c.NATSNKey, c.NATSKey}),
			Ready:  func() { slog.Info("the runner is ready") },
		})
	})
}

// SecretFiles are the files that NAME_FILE variables named, which a runner hides from programs.
type SecretFiles []string

type runnerFlags struct {
	MaxTurns     int           `env:"HOUSTON_MAX_TURNS" default:"1024" placeholder:"N" help:"Turns to run at once (default: ${default})."`
	DrainTimeout time.Duration `env:"HOUSTON_DRAIN_TIMEOUT" default:"30s" placeholder:"TIME" help:"How long a shutdown waits for running turns (default: ${default})."`
	Hide         []string      `env:"HOUSTON_HIDE" placeholder:"PATH" help:"More files or folders to keep from programs and MCP servers."`
}

// Validate is called by kong.
func (f runnerFlags) Validate() error {
	if f.MaxTurns < 1 || f.DrainTimeout <= 0 {
		return errors.New("--max-turns and --drain-timeout must be above 0")
	}
	return nil
}
