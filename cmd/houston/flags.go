package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/houston/houston/internal/cli/datadir"
)

// The groups of flags that the servers share. Each flag is also a HOUSTON_* variable.

type dataFlag struct {
	Data string `env:"HOUSTON_DATA" default:"${data}" type:"path" placeholder:"DIR" help:"Data folder (default: ${default})."`
}

func (f dataFlag) dir() datadir.Dir { return datadir.Dir(f.Data) }

type configFlag struct {
	Config string `env:"HOUSTON_CONFIG" placeholder:"FILE" help:"Configuration file."`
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
	listener, err := net.Listen("tcp", strings.TrimSpace(f.Listen))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

// localURL is how this machine reaches a listener.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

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

// unlessStopped hides the error of a server that was told to stop while it was still starting.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return nil
	}
	return err
}
