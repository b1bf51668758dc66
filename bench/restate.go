package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"

	restate "github.com/restatedev/sdk-go"
	"github.com/restatedev/sdk-go/server"
)

// restateService is the workload as a virtual object per agent, which like an agent does one
// thing at a time. Run returns once Restate has stored its result.
type restateService struct{ Listen string }

func (r *restateService) Run(ctx context.Context) error {
	run := restate.NewObjectHandler(func(ctx restate.ObjectContext, _ string) (string, error) {
		for range steps {
			if _, err := restate.Run(ctx, func(restate.RunContext) (string, error) { return stepOutput, nil }); err != nil {
				return "", err
			}
		}
		return result, nil
	})
	// A conversation is an object, whose state is what was said.
	turn := restate.NewObjectHandler(func(ctx restate.ObjectContext, message string) (string, error) {
		heard, err := restate.Get[[]string](ctx, "heard")
		if err != nil {
			return "", err
		}
		said, failure := chatInSteps(append(heard, message), func(step func() string) (string, error) {
			return restate.Run(ctx, func(restate.RunContext) (string, error) { return step(), nil })
		})
		if failure != nil {
			return "", failure
		}
		restate.Set(ctx, "heard", said)
		return said[len(said)-1], nil
	})
	quiet := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	return server.NewRestate().WithLogger(quiet, true).Bind(restate.NewObject("Agent").Handler("run", run)).
		Bind(restate.NewObject("Chat").Handler("turn", turn)).Start(ctx, r.Listen)
}

// startRestate leaves Restate's durability at its default, which syncs its log.
func startRestate(ctx context.Context, l *lab, name string, py python, binary string, partitions int) (contender, error) {
	service, admin, ingress := freeAddress(), freeAddress(), freeAddress()
	app := self("restate-service", "--listen", service)
	if name == onGranian {
		app = py.granian("on_restate", service)
	} else if py.Python != "" {
		host, port, _ := net.SplitHostPort(service)
		app = py.command(nil, "-m", "restate", "serve", "--host", host, "--port", port, "on_restate:app")
	}
	if _, err := l.start(name+"-service", app); err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, "--base-dir", l.path(name), "--no-logo", "--log-filter", "warn", "--listen-mode", "tcp",
		"--bind-ip", "127.0.0.1", "--advertised-host", "127.0.0.1", "--bind-address", freeAddress(), "--default-num-partitions", strconv.Itoa(partitions))
	cmd.Env = []string{"RESTATE_DISABLE_TELEMETRY=true", "DO_NOT_TRACK=1", "RESTATE_ADMIN__BIND_ADDRESS=" + admin, "RESTATE_INGRESS__BIND_ADDRESS=" + ingress}
	p, err := l.start(name, cmd)
	if err != nil {
		return nil, err
	}
	invoke := func(ctx context.Context, handler, message, want string) error {
		reply, err := fetch(ctx, http.MethodPost, "http://"+ingress+handler+"/send", "", `"`+message+`"`, "")
		var sent struct{ InvocationID string }
		if err == nil {
			err = json.Unmarshal(reply, &sent)
		}
		if err == nil {
			_, err = fetch(ctx, http.MethodGet, "http://"+ingress+"/restate/invocation/"+sent.InvocationID+"/attach", "", "", want)
		}
		return err
	}
	run := func(ctx context.Context, client int) error {
		return invoke(ctx, fmt.Sprintf("/Agent/%d/run", client), input, result)
	}
	chat := func(ctx context.Context, _ int) error {
		handler := "/Chat/" + rand.Text() + "/turn"
		return errors.Join(invoke(ctx, handler, input, firstAnswer), invoke(ctx, handler, followUp, secondAnswer))
	}
	return contender{fiveStepsLoad: run, chatLoad: chat}, p.await(ctx, func() error {
		if _, err := fetch(ctx, http.MethodPost, "http://"+admin+"/deployments", "", `{"uri":"http://`+service+`"}`, "Agent"); err != nil {
			return err
		}
		return run(ctx, 0)
	})
}
