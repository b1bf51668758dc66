// Houston puts AI agents behind an API. This one binary is every server, and their client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/pkg/api"
)

type commands struct {
	Serve     serveCommand     `cmd:"" group:"Servers" help:"Run everything, on embedded NATS."`
	Init      initCommand      `cmd:"" group:"Servers" help:"Prepare or upgrade an outside NATS. Safe to repeat."`
	Gateway   gatewayCommand   `cmd:"" group:"Servers" help:"Serve the APIs, on an outside NATS."`
	Runner    runnerCommand    `cmd:"" group:"Servers" help:"Run agents' turns, on an outside NATS."`
	Webhooker webhookerCommand `cmd:"" group:"Servers" help:"Deliver webhooks, on an outside NATS."`
	Health    healthCommand    `cmd:"" group:"Servers" help:"Exit with 0 if a URL answers 200: a probe for containers."`

	Mission  missionCommands `cmd:"" group:"Missions" help:"Start, read, follow and cancel missions."`
	Files    fileCommands    `embed:"" group:"Missions"`
	Manage   manageCommands  `embed:"" group:"Management"`
	Webhooks webhookCommands `embed:"" group:"Webhooks"`

	Operations operationsCommands `embed:"" group:"Operations"`

	Version kong.VersionFlag `help:"Print the version."`
}

func main() {
	maskCommandLine()
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	if err := readSecretFiles(); err != nil {
		fmt.Fprintln(os.Stderr, "houston:", err)
		os.Exit(1)
	}
	build, _ := debug.ReadBuildInfo()
	command := kong.Parse(&commands{},
		kong.Name("houston"),
		kong.Description("AI agents behind an API."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": build.Main.Version, "data": string(datadir.Default())})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal drains, and a second one kills.
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))
	if err := command.Run(); err != nil {
		if unlessStopped(ctx, err) == nil {
			os.Exit(130)
		}
		fmt.Fprintln(os.Stderr, "houston:", inert(describeFailure(err)))
		os.Exit(1)
	}
}

// describeFailure adds what the message limit's fixed words leave out.
func describeFailure(err error) string {
	if refused, ok := errors.AsType[*api.Error](err); ok && refused.Limit != nil {
		return fmt.Sprintf("%v: the limit is %d, and the count resets at %s", err, *refused.Limit, refused.ResetsAt.UTC().Format(time.RFC3339))
	}
	return err.Error()
}
