// Package server has the commands that run houston's services, together or apart.
package server

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/cli/natsconn"
)

// Commands are the servers. Each of their flags is also a HOUSTON_* variable.
type Commands struct {
	Serve     serveCommand     `cmd:"" help:"Run everything, on embedded NATS."`
	Init      initCommand      `cmd:"" help:"Prepare or upgrade an outside NATS. Safe to repeat."`
	Gateway   gatewayCommand   `cmd:"" help:"Serve the APIs, on an outside NATS."`
	Runner    runnerCommand    `cmd:"" help:"Run agents' turns, on an outside NATS."`
	Webhooker webhookerCommand `cmd:"" help:"Deliver webhooks, on an outside NATS."`
	Health    healthCommand    `cmd:"" help:"Exit with 0 if a URL answers 200: a probe for containers."`
}

type configFlag struct {
	Config string `env:"HOUSTON_CONFIG" placeholder:"FILE" help:"Configuration file."`
}

// runAlone runs one service of a cluster as the whole of this process.
func (f opsFlags) runAlone(ctx context.Context, service string, outside natsconn.Flags, run func(*nats.Conn) error) error {
	return f.observe(ctx, []string{service}, func() error { return connected(outside.Connect, service, run) })
}

// connected gives run a connection of its own, which NATS lists by name.
func connected(connect func(name string) (*nats.Conn, error), name string, run func(*nats.Conn) error) error {
	conn, err := connect(name)
	if err != nil {
		return err
	}
	defer conn.Close()
	return run(conn)
}

// UnlessStopped hides the error of a server that was told to stop while it was still starting.
func UnlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}

type healthCommand struct {
	URL string `arg:"" help:"Such as http://127.0.0.1:8080/readyz."`
}

func (c *healthCommand) Run(ctx context.Context) error {
	_, err := endpoint.Probe(ctx, c.URL)
	return err
}
