package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// mockProvider runs a model until ctx ends, and returns the config that names it.
func mockProvider(ctx context.Context, handler mockmodel.Handler) string {
	model := mockmodel.New(handler)
	context.AfterFunc(ctx, model.Close)
	return fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\n", model.BaseURL(mockmodel.Anthropic))
}

// onModel starts NATS, a runner, a gateway, and agents on a mock provider.
func (c *scaleCommand) onModel(ctx context.Context, l *lab, agents int, handler mockmodel.Handler) (*separate, error) {
	url, err := startNATS(ctx, l, "scale", 1)
	if err != nil {
		return nil, err
	}
	s, err := c.separate(ctx, l, url, mockProvider(ctx, handler))
	if err != nil {
		return nil, err
	}
	if err := s.createAgents(ctx, s.runner, agents, &eventsv1.Settings{Provider: "mock", Model: "any"}); err != nil {
		return nil, err
	}
	if _, err = s.startGateway(ctx, "gateway"); err != nil {
		return nil, err
	}
	return s, s.runner.await(ctx, s.runner.logged("is ready"))
}

// tokens has the provider write the time into each token, and the client subtract it.
func (c *scaleCommand) tokens(ctx context.Context, l *lab) error {
	missions, tokens := c.scaled(200), c.scaled(500)
	subscribed := make(chan struct{})
	s, err := c.onModel(ctx, l, missions, func(_ *mockmodel.Request, a *mockmodel.Answer) {
		a.Wait(subscribed)
		// A ticker would drop what a starved provider is late for, and so lighten the load.
		began := time.Now()
		for token := range tokens {
			time.Sleep(time.Until(began.Add(time.Duration(token+1) * time.Second / 50)))
			a.Text(strconv.FormatInt(time.Now().UnixNano(), 10) + " ")
		}
	})
	if err != nil {
		return err
	}
	caller := &client.Client{URL: s.url, Token: s.credentials.APIKey, HTTP: web}
	delays := make([][]time.Duration, missions)
	var subscribing sync.WaitGroup
	subscribing.Add(missions)
	go func() { subscribing.Wait(); close(subscribed) }()
	var readers errgroup.Group
	for i, agent := range s.agents {
		readers.Go(func() error {
			arrive := sync.OnceFunc(subscribing.Done)
			defer arrive()
			mission, err := caller.Start(ctx, agent.ID, api.StartRequest{Input: input}, "")
			if err != nil {
				return err
			}
			for frame, err := range caller.Events(ctx, agent.ID, mission.ID, 0) {
				var text string
				if arrive(); err == nil && frame.Type == api.FrameText {
					err = json.Unmarshal(frame.Data, &text)
				}
				if err != nil {
					return err
				}
				for token := range strings.FieldsSeq(text) {
					sent, _ := strconv.ParseInt(token, 10, 64)
					delays[i] = append(delays[i], time.Since(time.Unix(0, sent)))
				}
			}
			return nil
		})
	}
	if err := readers.Wait(); err != nil {
		return err
	}
	all := slices.Concat(delays...)
	if len(all) != missions*tokens {
		return fmt.Errorf("%d of %d tokens arrived", len(all), missions*tokens)
	}
	fmt.Printf("%d missions at 50 tokens/s: provider to client p50 %.0f ms, p99 %.0f ms\n", missions, percentile(all, 50), percentile(all, 99))
	return nil
}

// hang starts a mission on each of some agents, and returns once the model has them all.
func (c *scaleCommand) hang(ctx context.Context, l *lab, agents int) (s *separate, missions []string, err error) {
	asked := make(chan struct{}, agents)
	s, err = c.onModel(ctx, l, agents, func(_ *mockmodel.Request, a *mockmodel.Answer) {
		a.Text("Let me think.")
		asked <- struct{}{}
		a.Wait(nil)
	})
	for agent := 0; agent < agents && err == nil; agent++ {
		var url string
		url, err = s.start(ctx, agent)
		missions = append(missions, url)
	}
	if err != nil {
		return nil, nil, err
	}
	return s, missions, s.runner.await(ctx, func() error {
		if len(asked) < agents {
			return fmt.Errorf("the model has %d requests", len(asked))
		}
		return nil
	})
}

// settle lets timers and the garbage collector do what they will in a steady state.
func (c *scaleCommand) settle() { time.Sleep(15 * time.Second / time.Duration(c.Shrink)) }

func (c *scaleCommand) waiting(ctx context.Context, l *lab) error {
	s, missions, err := c.hang(ctx, l, c.scaled(1000))
	if err != nil {
		return err
	}
	c.settle()
	peak, err := s.runner.memory("VmHWM")
	fmt.Printf("%d turns waiting on a model: the runner peaked at %d MB resident\n", len(missions), peak>>20)
	return err
}

// streams opens ten streams on each of many running missions.
func (c *scaleCommand) streams(ctx context.Context, l *lab) error {
	s, missions, err := c.hang(ctx, l, c.scaled(1000))
	if err != nil {
		return err
	}
	js, _ := jetstream.New(s.log.Conn)
	measure := func() (memory, consumers int, err error) {
		c.settle()
		account, err := js.AccountInfo(ctx)
		if err != nil {
			return 0, 0, err
		}
		memory, err = s.gateway.memory("VmRSS")
		return memory, account.Consumers, err
	}
	memoryBefore, consumersBefore, err := measure()
	if err != nil {
		return err
	}
	streams := 10 * len(missions)
	for i := range streams {
		response, err := open(ctx, http.MethodGet, missions[i%len(missions)]+"/events", s.credentials.APIKey, "")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "id: 1\n" {
			return fmt.Errorf("stream %d began with %q: %w", i, line, err)
		}
	}
	memory, consumers, err := measure()
	fmt.Printf("%d open streams on %d missions: %.1f KB of gateway memory each; %d consumers before, %d after\n",
		streams, len(missions), float64(memory-memoryBefore)/1000/float64(streams), consumersBefore, consumers)
	return err
}
