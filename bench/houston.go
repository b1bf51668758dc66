package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"os"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/ops/heap"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/gateway"
	"github.com/houston/houston/services/runner"
	"github.com/houston/houston/services/webhooker"
)

const secretKey = "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff" // It seals nothing.

// unthrottled lifts the limits per user, since here one user is all the load.
const unthrottled = "limits: {requestsPerSecond: 1000000, openStreams: 100000}\n"

// These are the settings of an agent that runs fiveSteps, and of one that runs chatting.
var inGo, inChat = &eventsv1.Settings{Program: "steps"}, &eventsv1.Settings{Program: "chat"}

// fiveSteps is the workload as a runtime. Record returns once its step is on disk.
type fiveSteps struct{}

func (fiveSteps) RecordsIntentFirst() bool { return true }

func (fiveSteps) Run(_ context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	for step := len(turn.Recorded()); step < steps; step++ {
		if err := turn.Record(stepEvent(step)); err != nil {
			return runtimes.Outcome{}, err
		}
	}
	return runtimes.Outcome{Result: result}, nil
}

// houstonServer is `houston serve` with the workload registered: the three services in one
// process, with NATS too if it has a store.
type houstonServer struct {
	natsServer
	NATS                        string `name:"nats"`
	Data, Listen, Config, Pprof string
}

func (h *houstonServer) Run(ctx context.Context) error {
	heap.Own(ctx)
	var dial []nats.Option
	if h.Store != "" {
		server, err := h.start()
		if err != nil {
			return err
		}
		defer server.Stop()
		dial = append(dial, nats.InProcessServer(server))
	}
	listener, err := net.Listen("tcp", h.Listen)
	if err != nil {
		return err
	}
	services, ctx := errgroup.WithContext(ctx)
	if h.Pprof != "" {
		profiles := http.NewServeMux()
		profiles.HandleFunc("/debug/pprof/", pprof.Index)
		profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
		profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)
		services.Go(func() error { return serveHTTP(ctx, h.Pprof, profiles) })
	}
	for _, run := range []func(*nats.Conn) error{
		func(conn *nats.Conn) error {
			return gateway.Run(ctx, gateway.Options{NATS: conn, Listener: listener, DataDir: h.Data, SecretKey: secretKey, ConfigFile: h.Config})
		},
		func(conn *nats.Conn) error {
			return runner.Run(ctx, runner.Options{NATS: conn, DataDir: h.Data, Sole: true, Runtimes: map[string]runtimes.Runtime{"steps": fiveSteps{}, "chat": chatting{}}})
		},
		func(conn *nats.Conn) error {
			return webhooker.Run(ctx, webhooker.Options{NATS: conn, SecretKey: secretKey})
		},
	} {
		services.Go(func() error {
			conn, err := stream.Connect(h.NATS, "bench", dial...)
			if err != nil {
				return err
			}
			defer conn.Close()
			return run(conn)
		})
	}
	return services.Wait()
}

// deployment is a prepared houston, and its operator.
type deployment struct {
	natsURL, url string
	log          *store.Log
	credentials  directory.Credentials
	agents       []events.Agent
}

// prepare does what `houston init` does.
func prepare(ctx context.Context, natsURL string) (*deployment, error) {
	d := &deployment{natsURL: natsURL, credentials: directory.NewCredentials()}
	conn, err := stream.Connect(natsURL, "bench")
	if err != nil {
		return nil, err
	}
	key, _ := seal.ParseKey(secretKey)
	if _, err := upgrade.Init(ctx, conn, layout.Layout{}, key); err != nil {
		return nil, err
	}
	if d.log, err = store.Open(ctx, conn); err != nil {
		return nil, err
	}
	_, err = directory.Bootstrap(ctx, d.log, d.credentials)
	return d, err
}

// asOperator opens the directory until ctx ends.
func (d *deployment) asOperator(ctx context.Context) (dir *directory.Directory, operator directory.Caller, err error) {
	if dir, err = directory.Open(ctx, d.log); err == nil {
		operator, err = dir.Authenticate(ctx, d.credentials.AccountToken, "")
	}
	return dir, operator, err
}

// createAgents waits, with the first, for a runner to offer what they need.
func (d *deployment) createAgents(ctx context.Context, runner *process, count int, settings *eventsv1.Settings) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	dir, operator, err := d.asOperator(ctx)
	for i := 0; i < count && err == nil; i++ {
		err = runner.await(ctx, func() error {
			agent, err := dir.CreateAgent(ctx, operator, "", directory.Definition{Name: fmt.Sprint("agent ", len(d.agents)), Settings: settings}, false)
			if err == nil {
				d.agents = append(d.agents, agent.Log)
			}
			return err
		})
	}
	return err
}

func (d *deployment) missionsURL(agent int) string {
	return d.url + "/v1/agents/" + d.agents[agent].ID + "/missions"
}

// start begins a mission, and returns its URL.
func (d *deployment) start(ctx context.Context, agent int) (string, error) {
	reply, err := fetch(ctx, http.MethodPost, d.missionsURL(agent), d.credentials.APIKey, `{"input":"`+input+`"}`, "")
	var started struct{ ID string }
	if err == nil {
		err = json.Unmarshal(reply, &started)
	}
	return d.missionsURL(agent) + "/" + started.ID, err
}

func (d *deployment) mission(ctx context.Context, agent int) error {
	url, err := d.start(ctx, agent)
	if err == nil {
		_, err = fetch(ctx, http.MethodGet, url+"?wait=50", d.credentials.APIKey, "", `"result":"`+result+`"`)
	}
	return err
}

func (d *deployment) contender() contender {
	return contender{fiveStepsLoad: d.mission, chatLoad: d.chat}
}

// startHouston runs houston on embedded NATS, or on a cluster of three. Each client gets an agent of each kind.
func startHouston(ctx context.Context, l *lab, name string, replicas int, pprofAddress string, kinds ...*eventsv1.Settings) (*deployment, error) {
	listen, natsAddress, config := freeAddress(), freeAddress(), l.path(name+".yaml")
	if err := os.WriteFile(config, []byte(unthrottled), 0o600); err != nil {
		return nil, err
	}
	data, err := os.MkdirTemp(l.dir, name)
	if err != nil {
		return nil, err
	}
	cmd, url := self("houston", "--data", data, "--listen", listen, "--config", config, "--pprof", pprofAddress), natsURL(natsAddress)
	if replicas == 1 {
		cmd.Args = append(cmd.Args, "--store", l.path(name+"-nats"), "--nats-listen", natsAddress)
	} else if url, err = startNATS(ctx, l, name, replicas); err != nil {
		return nil, err
	}
	cmd.Args = append(cmd.Args, "--nats", url)
	p, err := l.start(name, cmd)
	if err != nil {
		return nil, err
	}
	d, err := prepare(ctx, url)
	if err != nil {
		return nil, err
	}
	d.url = "http://" + listen
	for _, settings := range kinds {
		if err := d.createAgents(ctx, p, maxClients, settings); err != nil {
			return nil, err
		}
	}
	return d, p.await(ctx, probe(ctx, d.url+"/readyz"))
}
