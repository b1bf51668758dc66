// Package ops is how an operator sees into a process: health, readiness, metrics and profiles
// over HTTP, and the list of its services over NATS.
package ops

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/micro"

	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/stream"
)

// The names of the services. NATS knows each as "houston-" and its name.
const (
	Gateway   = "gateway"
	Runner    = "runner"
	Webhooker = "webhooker"
)

// Service is one running instance of a service.
type Service struct {
	Name string
	Log  *store.Log
	// Metadata is shown by NATS tools, beside the host's name.
	Metadata map[string]string
	// Check, if set, says what keeps the service from its work, apart from NATS.
	Check func() error
	// Measure, if set, updates the gauges that are worth reading only for a scrape.
	Measure func(context.Context)

	stopping <-chan struct{}
}

// running has this process's announced services, by name.
var running sync.Map

func find(name string) *Service {
	found, _ := running.Load(name)
	service, _ := found.(*Service)
	return service
}

// Announce registers a service that has started, as a NATS micro service and with the process's
// probes. It is no longer ready once ctx ends, but stays listed while it drains, until leave.
func Announce(ctx context.Context, service Service) (leave func(), err error) {
	host, _ := os.Hostname() // It only helps a person to find the process.
	metadata := map[string]string{"host": host}
	maps.Copy(metadata, service.Metadata)
	listed, err := micro.AddService(service.Log.Conn, micro.Config{Name: "houston-" + service.Name, Version: Version(), Metadata: metadata})
	if err != nil {
		return nil, fmt.Errorf("register the %s with NATS: %w", service.Name, err)
	}
	service.stopping = ctx.Done()
	running.Store(service.Name, &service)
	return func() {
		running.CompareAndDelete(service.Name, &service)
		_ = listed.Stop() // Its subscriptions end with the connection anyway.
	}, nil
}

// Version is the binary's, in the form that NATS requires: SemVer with no "v".
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		if version, tagged := strings.CutPrefix(build.Main.Version, "v"); tagged {
			return version
		}
	}
	return "0.0.0-devel"
}

// leaderTimeout keeps a probe's answer within the few seconds that probers wait.
const leaderTimeout = 2 * time.Second

// readiness says why the named service cannot work at this moment, if it cannot.
func readiness(ctx context.Context, name string) error {
	service := find(name)
	if service == nil {
		return errors.New("not running")
	}
	select {
	case <-service.stopping:
		return errors.New("draining")
	default:
	}
	if !service.Log.Conn.IsConnected() {
		return errors.New("not connected to NATS")
	}
	// A server that has lost its quorum keeps its connections.
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	if _, err := stream.UnlessNotFound(service.Log.Control.Last(ctx, ">")); err != nil {
		return errors.New("JetStream does not answer")
	}
	if service.Check != nil {
		return service.Check()
	}
	return nil
}
