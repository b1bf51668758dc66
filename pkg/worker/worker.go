// Package worker runs a durable agent in a process of your own. See docs/guides/workers.md.
//
// An agent is a function. It does its effects in calls of [Step], whose outcomes are stored. After a crash or a
// wait it is called again from its beginning, on any worker, and its stored steps return without running.
//
// Once the turn has been suspended, canceled or taken over, the function's context ends and every call returns
// [ErrStopped]. The function should return then, and what it returns is ignored.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/houston/houston/pkg/api"
)

const maxCapacity = 1000

// Worker serves one pool. [New] gives its fields their defaults, which may be changed before it runs.
type Worker struct {
	// URL is a gateway's, or several with commas. It is HOUSTON_URL, or else http://127.0.0.1:8080.
	URL string
	// Token opens the pool. It is HOUSTON_WORKER_TOKEN.
	Token string
	// Name is what people see in the list of workers. It is the host's name.
	Name string
	// Capacity is how many turns run at once: 64, and at most 1,000.
	Capacity int
	// DrainTimeout is how long running steps get to end when the worker stops: 30 s.
	DrainTimeout time.Duration
	// HTTP honours HTTP_PROXY, HTTPS_PROXY and NO_PROXY. A Timeout on it would cut polls short.
	HTTP *http.Client
	// Logger is [slog.Default].
	Logger *slog.Logger

	pool  string
	agent func(context.Context, *Turn) (string, error)
}

// New makes a worker that runs a pool's turns with agent. A string that agent returns is the mission's result,
// nil is the empty result, and anything else is given as JSON. An error or a panic fails the mission.
func New[R any](pool string, agent func(context.Context, *Turn) (R, error)) *Worker {
	host, _ := os.Hostname() // A worker needs no name.
	// Over HTTP/2, heartbeats would share one connection with large writes, and stay on it if it went dead.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: maxCapacity, IdleConnTimeout: time.Minute, Protocols: &http.Protocols{}}
	transport.Protocols.SetHTTP1(true)
	return &Worker{
		URL: cmp.Or(os.Getenv("HOUSTON_URL"), api.DefaultURL), Token: os.Getenv("HOUSTON_WORKER_TOKEN"),
		Name: host, Capacity: 64, DrainTimeout: 30 * time.Second, Logger: slog.Default(),
		HTTP: &http.Client{Transport: transport},
		pool: strings.ToLower(strings.TrimSpace(pool)),
		agent: func(ctx context.Context, turn *Turn) (string, error) {
			result, err := agent(ctx, turn)
			if err != nil {
				return "", err
			}
			return resultText(result)
		},
	}
}

func resultText[R any](result R) (string, error) {
	value := reflect.ValueOf(result)
	if value.Kind() == reflect.String {
		return value.String(), nil
	} else if !value.IsValid() || (value.Kind() == reflect.Pointer && value.IsNil()) {
		return "", nil
	}
	encoded, err := encode(result)
	if err != nil {
		return "", fmt.Errorf("the agent's result is not JSON: %w", err)
	}
	return encoded, nil
}

// Run is [Worker.Serve] until SIGTERM or SIGINT. A second signal ends the process at once.
func (w *Worker) Run() error {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(ctx, restore)
	return w.Serve(ctx)
}

// Serve runs turns until ctx ends. Then it drains: running steps end, and their turns go to other workers.
// Turns get the values of ctx. It outlasts any outage, and fails only if its settings or its token are refused.
func (w *Worker) Serve(ctx context.Context) error {
	switch {
	case w.Capacity < 1 || w.Capacity > maxCapacity:
		return fmt.Errorf("a worker's Capacity is from 1 to %d, not %d", maxCapacity, w.Capacity)
	case w.pool == "":
		return errors.New("a worker needs the name of its pool")
	case strings.TrimSpace(w.Token) == "":
		return fmt.Errorf("the worker has no token: set HOUSTON_WORKER_TOKEN to one from `houston worker token --pool %s`", w.pool)
	}
	alive, halt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer halt(nil)
	gateways, err := newGateways(w, halt)
	if err != nil {
		return err
	}
	(&shift{Worker: w, gateways: gateways, runs: map[string]*run{}}).work(alive, ctx, halt)
	if refused, ok := errors.AsType[*refusal](context.Cause(alive)); ok {
		return fmt.Errorf("%w; check HOUSTON_URL, and set HOUSTON_WORKER_TOKEN to a token from `houston worker token --pool %s`", refused, w.pool)
	}
	return nil
}
