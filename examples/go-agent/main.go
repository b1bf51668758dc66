// Go-agent is a runner that offers one agent written in Go. See docs/guides/go-runtimes.md.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// Reconnect for ever and at once, and buffer no write meanwhile: the runner repeats its own.
	conn, err := nats.Connect(os.Getenv("HOUSTON_NATS"), nats.MaxReconnects(-1), nats.ReconnectBufSize(-1),
		nats.ReconnectWait(50*time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 50*time.Millisecond))
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	send := func(_ context.Context, notice string) error { return log.Output(1, "notice: "+strconv.Quote(notice)) }
	return runner.Run(ctx, runner.Options{
		NATS:     conn,
		Runtimes: map[string]runtimes.Runtime{"notify": notifier{send}},
		Ready:    func() { log.Print("offering notify") },
	})
}
