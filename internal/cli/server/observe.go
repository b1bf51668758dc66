package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/ops/heap"
	"github.com/houston/houston/internal/ops/tracing"
	"github.com/houston/houston/internal/text/jsonline"
)

type opsFlags struct {
	OpsListen string `env:"HOUSTON_OPS_LISTEN" placeholder:"ADDR" help:"Address of /healthz, /readyz, /metrics and pprof, which need no key (default: none)."`
	LogFormat string `env:"HOUSTON_LOG_FORMAT" placeholder:"FORMAT" help:"text or json (default: text)."`
	LogLevel  string `env:"HOUSTON_LOG_LEVEL" placeholder:"LEVEL" help:"debug, info, warn or error (default: info)."`
}

// observe surrounds run with all that shows an operator the named services, so that a probe is
// answered from before they start until after they have drained.
func (f opsFlags) observe(ctx context.Context, services []string, run func() error) error {
	if err := f.setUpLog(); err != nil {
		return err
	}
	heap.Own(ctx)
	probes := &http.Server{ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer probes.Close()
	name := "houston"
	if len(services) == 1 {
		name += "-" + services[0]
	}
	stopTracing, err := tracing.Start(ctx, name, ops.Version())
	if err != nil {
		return err
	}
	defer stopTracing()
	if strings.TrimSpace(f.OpsListen) != "" {
		listener, err := endpoint.Listen("--ops-listen", f.OpsListen)
		if err != nil {
			return err
		}
		probes.Handler = ops.Handler(services...)
		go func() { _ = probes.Serve(listener) }() // If it fails, so do the probes.
		slog.Info("serving probes and metrics", "url", endpoint.LocalURL(listener))
	}
	return UnlessStopped(ctx, run())
}

func (f opsFlags) setUpLog() error {
	var level slog.Level
	if name := strings.TrimSpace(f.LogLevel); name != "" && level.UnmarshalText([]byte(name)) != nil {
		return fmt.Errorf("--log-level %q is not debug, info, warn or error", f.LogLevel)
	}
	switch strings.ToLower(strings.TrimSpace(f.LogFormat)) {
	case "", "text":
		slog.SetLogLoggerLevel(level)
	case "json":
		slog.SetDefault(slog.New(slog.NewJSONHandler(jsonline.Writer{To: os.Stderr}, &slog.HandlerOptions{Level: level})))
	default:
		return fmt.Errorf("--log-format %q is not text or json", f.LogFormat)
	}
	return nil
}
