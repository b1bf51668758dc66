// Bench measures houston beside Restate and DBOS, and as its store grows.
// Run it with `make bench` and `make bench-scale`; docs/internals/performance.md has the method.
package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// The hidden commands are the servers, each of which the benchmark runs as a process of its own.
var commands struct {
	Compare compareCommand `cmd:"" help:"Run two workloads on houston, its peers and bare JetStream."`
	Scale   scaleCommand   `cmd:"" help:"Measure streaming, memory, queues, waits, and a store of a million missions."`
	Syncs   syncsCommand   `cmd:"" help:"Trace how many syncs a mission of houston, and of each peer, waits for."`
	Steps   stepsCommand   `cmd:"" help:"Time each step of a Python worker's long run."`

	Houston        houstonServer  `cmd:"" hidden:""`
	NATS           natsServer     `cmd:"" hidden:"" name:"nats"`
	RestateService restateService `cmd:"" hidden:""`
	DBOSApp        dbosApp        `cmd:"" hidden:"" name:"dbos-app"`
}

func main() {
	command := kong.Parse(&commands)
	if !command.Selected().Hidden {
		// Its own connections to NATS come and go with the servers that it stops.
		slog.SetLogLoggerLevel(slog.LevelError)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run()
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
