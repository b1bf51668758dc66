package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/cli/datadir"
	"github.com/houston/houston/internal/cli/endpoint"
	"github.com/houston/houston/internal/cli/natsconn"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/services/gateway"
)

type gatewayCommand struct {
	natsconn.Flags
	datadir.Flag
	configFlag
	listenFlags
	opsFlags
}

func (c *gatewayCommand) Run(ctx context.Context) error {
	return c.runAlone(ctx, ops.Gateway, c.Flags, func(conn *nats.Conn) error {
		unlock, err := c.Dir().Lock()
		if err != nil {
			return err
		}
		defer unlock()
		listener, err := c.listen()
		if err != nil {
			return err
		}
		return gateway.Run(ctx, gateway.Options{
			NATS: conn, Listener: listener, DataDir: c.Data, SecretKey: os.Getenv("HOUSTON_SECRET_KEY"),
			ConfigFile: c.Config, PublicURL: c.PublicURL,
			Ready: func() { slog.Info("the gateway is ready", "url", endpoint.LocalURL(listener)) },
		})
	})
}

type listenFlags struct {
	Listen    string `env:"HOUSTON_LISTEN" default:"127.0.0.1:8080" placeholder:"ADDR" help:"Address of the APIs (default: ${default})."`
	PublicURL string `env:"HOUSTON_PUBLIC_URL" placeholder:"URL" help:"Where clients reach the APIs, if through a proxy."`
}

// listen also checks and tidies the public URL.
func (f *listenFlags) listen() (net.Listener, error) {
	if f.PublicURL = strings.TrimRight(strings.TrimSpace(f.PublicURL), "/"); f.PublicURL != "" {
		if parsed, err := url.Parse(f.PublicURL); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			return nil, fmt.Errorf("--public-url %q is not a URL such as https://agents.example.com", f.PublicURL)
		}
	}
	return endpoint.Listen("--listen", f.Listen)
}
