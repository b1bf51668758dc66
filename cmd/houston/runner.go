package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/services/runner"
)

type runnerCommand struct {
	natsFlags
	dataFlag
	configFlag
	runnerFlags
	opsFlags
}

func (c *runnerCommand) Run(ctx context.Context) error {
	stopObserving, err := c.observe(ctx, ops.Runner)
	if err != nil {
		return err
	}
	defer stopObserving()
	conn, err := c.connect("runner")
	if err != nil {
		return err
	}
	defer conn.Close()
	return unlessStopped(ctx, runner.Run(ctx, runner.Options{
		NATS: conn, DataDir: c.Data, ConfigFile: c.Config, MaxTurns: c.MaxTurns, DrainTimeout: c.DrainTimeout,
		Hidden: slices.Concat(secretFiles, c.Hide, []string{c.Data, c.NATSCreds, c.NATSNKey, c.NATSKey}),
		Ready:  func() { slog.Info("the runner is ready") },
	}))
}
