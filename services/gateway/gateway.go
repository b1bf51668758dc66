// Package gateway serves houston's APIs. It keeps no state but a cache, so any number may run
// behind one address, and any request may go to any of them.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/approvals"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/internal/domain/refusal"
	"github.com/houston/houston/internal/ops"
	"github.com/houston/houston/internal/security/egress"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/services/gateway/internal/api/a2a"
	"github.com/houston/houston/services/gateway/internal/api/web"
	"github.com/houston/houston/services/gateway/internal/erase"
	"github.com/houston/houston/services/gateway/internal/follow"
	"github.com/houston/houston/services/gateway/internal/inbox"
	"github.com/houston/houston/services/gateway/internal/index"
	"github.com/houston/houston/services/gateway/internal/lookup"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/remote"
	"github.com/houston/houston/services/gateway/internal/rescue"
	"github.com/houston/houston/services/gateway/internal/schedules"
	"github.com/houston/houston/services/gateway/internal/spending"
	"github.com/houston/houston/services/gateway/internal/wake"
	"github.com/houston/houston/services/gateway/internal/workers"
)

// Options configure a gateway. The first four are required.
type Options struct {
	NATS *nats.Conn
	// Listener is closed when Run returns.
	Listener net.Listener
	// DataDir is an existing folder, this gateway's alone, for its index.
	DataDir string
	// SecretKey is the deployment's HOUSTON_SECRET_KEY.
	SecretKey  string
	ConfigFile string
	// PublicURL is where clients reach the gateway, if that is through a proxy.
	PublicURL string
	// Sole says that all the runners started with this gateway, so that those of earlier turns are dead.
	Sole bool
	// Ready is called once requests will succeed.
	Ready func()
}

// shutdownTimeout lets a write that is under way reach its answer.
const shutdownTimeout = 12 * time.Second

// Run serves until ctx ends. It then closes its streams, so that their clients resume on another
// gateway, and finishes its other requests.
func Run(ctx context.Context, options Options) (err error) {
	defer options.Listener.Close()
	file, err := config.Load(options.ConfigFile)
	if err != nil {
		return err
	}
	key, err := seal.ParseKey(options.SecretKey)
	if err != nil {
		return err
	}
	webhooks, err := egress.New(file.Webhooks.Allow)
	if err != nil {
		return err
	}

	// Listen at once, so that a probe hears "not yet" while NATS is awaited and the index built.
	front := &frontDoor{opened: make(chan struct{})}
	server := newServer(allowOrigins(file.CORS.Origins, front))
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(options.Listener) }()

	log, err := store.Open(ctx, options.NATS)
	if err != nil {
		return err
	}
	keys, err := log.Keys(ctx, key)
	if err != nil {
		return err
	}
	ctx, finish, err := log.Attend(ctx, ops.Gateway, options.DataDir)
	defer finish(&err)
	if err != nil {
		return err
	}
	x, err := index.Open(filepath.Join(options.DataDir, "index.db"), log)
	if err != nil {
		return err
	}
	// What requests depend on must outlive ctx, until they are done.
	life, die := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer func() {
		die()
		background.Wait()
		if err := x.Close(); err != nil {
			slog.Warn("cannot close the index; it may be rebuilt", "error", err)
		}
	}()
	stopOpening := context.AfterFunc(ctx, die)
	dir, err := directory.Open(life, log)
	if stopOpening(); err != nil {
		return err
	}
	dir.SignWith(keys.Ring())
	roster, err := pools.Watch(life, log.Conn, nil)
	if err != nil {
		return err
	}
	streams := follow.New(log, x, dir)
	desk := inbox.New(life, log, x, dir)
	service := missions.New(log, x, dir, streams, desk, keys, webhooks)
	service.NotifyWith(a2a.Notification)
	service.ShowWorkers(roster)
	timed := schedules.New(log, dir, desk, service, keys)
	money := spending.New(log, x, dir)
	background.Go(desk.Wait)
	background.Go(func() { x.Run(life, desk.Indexed, streams.Indexed, timed.Indexed, money.Indexed) })
	background.Go(func() { service.Reap(life) })
	if x.Loaded(ctx) != nil {
		return ctx.Err()
	}
	if err := errors.Join(money.Answer(life), approvals.Latest.Serve(life, log.Conn, dir.Rules)); err != nil {
		return err
	}
	erasing, stopErasing := context.WithCancel(ctx)
	defer stopErasing()
	background.Go(func() { service.Dispatch(erasing) })
	background.Go(func() { erase.New(log, x, desk).Run(erasing, dir, file.Retention) })
	background.Go(func() { wake.Run(erasing, x, service) })
	background.Go(func() { money.Run(erasing) })
	background.Go(func() { timed.Run(erasing) })
	background.Go(func() { remote.New(log.Conn, x, dir, service).Run(erasing) })
	background.Go(func() { rescue.Run(erasing, log, x) })
	if err := rescue.WatchRunners(erasing, log, x); err != nil {
		return err
	} else if options.Sole {
		background.Go(func() { rescue.Orphans(erasing, log, x) })
	}
	background.Go(func() { log.Damage.Audit(erasing) })
	p := parts{log: log, index: x, directory: dir, missions: service, schedules: timed, streams: streams, desk: desk, roster: roster, config: file, publicURL: options.PublicURL, dataDir: options.DataDir}
	p.workers, p.spending = workers.New(ctx, log.Conn, dir, lookup.New(log, x, dir)), money
	front.open(routes(p))
	leave, err := ops.Announce(ctx, ops.Service{Name: ops.Gateway, Log: log, Check: p.check, Measure: p.measure})
	if err != nil {
		return err
	}
	defer leave()
	if options.Ready != nil {
		options.Ready()
	}

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	streams.Close()
	grace, cancel := context.WithTimeout(life, shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		// This ends with the request's body, so it does not cut a stream short.
		ReadTimeout:    30 * time.Second,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ErrorLog:       slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
}

// frontDoor refuses every request until it is opened.
type frontDoor struct {
	opened  chan struct{}
	handler http.Handler
}

// doorstepWait covers most starts, so that a client which is early is not sent away for a second.
const doorstepWait = time.Second

func (f *frontDoor) open(handler http.Handler) {
	f.handler = handler
	close(f.opened)
}

func (f *frontDoor) opensFor(r *http.Request) bool {
	select {
	case <-f.opened:
		return true
	default:
	}
	if r.URL.Path == "/readyz" {
		return false
	}
	select {
	case <-f.opened:
		return true
	case <-time.After(doorstepWait):
		return false
	}
}

func (f *frontDoor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f.opensFor(r) {
		f.handler.ServeHTTP(w, r)
		return
	}
	w.Header().Set("Retry-After", "1")
	_ = web.WriteJSON(w, http.StatusServiceUnavailable, refusal.New(http.StatusServiceUnavailable, api.CodePoolUnavailable, "the gateway is starting"))
}
