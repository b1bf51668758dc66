package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// dormitory is one agent whose model sleeps until the time that its input gives.
type dormitory struct {
	*separate
	caller *client.Client
	asleep int
	// late gets, for each turn that wakes, how long after its time the model heard of it.
	late chan time.Duration
}

func newDormitory() *dormitory { return &dormitory{late: make(chan time.Duration, 1<<16)} }

func (d *dormitory) model(r *mockmodel.Request, a *mockmodel.Answer) {
	until := r.Messages[0].Text
	if r.Steps() == 0 {
		a.ToolCall("call", "sleep", `{"until":"`+until+`"}`)
		return
	}
	at, _ := time.Parse(time.RFC3339Nano, until)
	d.late <- time.Since(at)
	a.Text(result)
}

// putToSleep returns once so many more missions are suspended, each until its time.
func (d *dormitory) putToSleep(ctx context.Context, missions int, until func(i int) time.Time) error {
	clients, starting := errgroup.WithContext(ctx)
	clients.SetLimit(64)
	for i := range missions {
		clients.Go(func() error {
			_, err := d.caller.Start(starting, d.agents[0].ID, api.StartRequest{Input: until(i).Format(time.RFC3339Nano)}, "")
			return err
		})
	}
	if err := clients.Wait(); err != nil {
		return err
	}
	d.asleep += missions
	_, err := (&queued{d.separate}).drainTo(ctx, 0)
	if err == nil {
		_, err = fetch(ctx, http.MethodGet, d.missionsURL(0)+"?status=failed", d.credentials.APIKey, "", `"missions":[]`)
	}
	return err
}

// rest is what a process holds and does while nothing is asked of it.
type rest struct {
	// own is the part of resident that is heap and stacks, and not pages of files.
	resident, own int
	// load is its share of one processor, in percent.
	load float64
}

func (d *dormitory) atRest(processes ...*process) (rests []rest, err error) {
	// What the starts left behind goes in that time: idle connections, and caches that NATS keeps for two minutes.
	time.Sleep(3 * time.Minute / time.Duration(d.scale.Shrink*d.scale.Shrink))
	window, before := 30*time.Second/time.Duration(d.scale.Shrink), make([]time.Duration, len(processes))
	for i, p := range processes {
		var failure error
		before[i], failure = p.processorTime()
		err = errors.Join(err, failure)
	}
	time.Sleep(window)
	for i, p := range processes {
		after, timeErr := p.processorTime()
		resident, memoryErr := p.memory("VmRSS")
		own, ownErr := p.memory("RssAnon")
		rests, err = append(rests, rest{resident, own, 100 * (after - before[i]).Seconds() / window.Seconds()}), errors.Join(err, timeErr, memoryErr, ownErr)
	}
	return rests, err
}

func (c *scaleCommand) sleepers(ctx context.Context, l *lab) (err error) {
	d := newDormitory()
	if d.separate, err = c.onModel(ctx, l, 0, d.model); err != nil {
		return err
	}
	webhooker, err := l.start("webhooker", c.houston("webhooker", "--nats", d.natsURL))
	if err != nil {
		return err
	}
	return d.measure(ctx, []string{"gateway", "runner", "webhooker", "NATS"}, d.gateway, d.runner, webhooker, l.processes[0])
}

func (c *scaleCommand) serveSleepers(ctx context.Context, l *lab) (err error) {
	d := newDormitory()
	if d.separate, err = c.serve(ctx, l, mockProvider(ctx, d.model)); err != nil {
		return err
	}
	return d.measure(ctx, []string{"serve"}, d.gateway)
}

// measure gives what missions cost the processes while they sleep, and how late timers fire beside them.
func (d *dormitory) measure(ctx context.Context, names []string, processes ...*process) error {
	d.caller = &client.Client{URL: d.url, Token: d.credentials.APIKey, HTTP: web}
	err := d.createAgents(ctx, d.runner, 1, &eventsv1.Settings{Provider: "mock", Model: "any", Tools: []string{"time"}, Concurrency: 64, WhenBusy: "queue"})
	if err != nil {
		return err
	}
	nextMonth := func(int) time.Time { return time.Now().AddDate(0, 1, 0) }
	var rests [2][]rest
	for i, missions := range []int{d.scale.scaled(100), d.scale.scaled(100_000)} { // The first few bring each process's code into memory.
		if err = d.putToSleep(ctx, missions, nextMonth); err == nil {
			rests[i], err = d.atRest(processes...)
		}
		if err != nil {
			return err
		}
	}
	for i, name := range names {
		few, many := rests[0][i], rests[1][i]
		fmt.Printf("%s, with %d and %d missions asleep: %d and %d MB resident, of which %d and %d are heap and stacks, %.2f%% and %.2f%% of a processor\n",
			name, d.scale.scaled(100), d.asleep, few.resident>>20, many.resident>>20, few.own>>20, many.own>>20, few.load, many.load)
	}
	return d.timers(ctx)
}

// timers has 100 sleeps end each second. Each is late by all that lies between its time and the model's next request.
func (d *dormitory) timers(ctx context.Context) error {
	const apart = 10 * time.Millisecond
	missions, others := d.scale.scaled(3000), d.asleep
	first := time.Now().Add(3*time.Second + time.Duration(missions)*apart)
	if err := d.putToSleep(ctx, missions, func(i int) time.Time { return first.Add(time.Duration(i) * apart) }); err != nil {
		return err
	} else if d.scale.Shrink == 1 && time.Now().After(first) {
		return errors.New("the first timer was due before the last was set")
	}
	late := make([]time.Duration, missions)
	for i := range late {
		select {
		case late[i] = <-d.late:
		case <-time.After(time.Until(first) + time.Duration(missions)*apart + time.Minute):
			return fmt.Errorf("%d of %d timers fired", i, missions)
		}
	}
	fmt.Printf("%d timers at 100 a second, beside %d sleepers: from the time to the model's next request %.1f ms at least, %.1f at p50, %.1f at p99\n",
		missions, others, percentile(late, 0), percentile(late, 50), percentile(late, 99))
	return nil
}

// children times, at the model, the way from the answer of the last of three children to the parent's next request.
func (c *scaleCommand) children(ctx context.Context, l *lab) error {
	const children, part = 3, "a part"
	var answered atomic.Pointer[time.Time]
	gaps := make(chan time.Duration, 1)
	s, err := c.onModel(ctx, l, children, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch task := r.Messages[0].Text; {
		case task == part:
			time.Sleep(20 * time.Millisecond) // By then all three are started.
			a.Text(result)
			answered.Store(new(time.Now()))
		case r.Steps() == 0:
			for agent := range strings.FieldsSeq(task) {
				a.ToolCall(agent, "delegate", `{"agent":"`+agent+`","input":"`+part+`"}`)
			}
		default:
			gaps <- time.Since(*answered.Load())
			a.Text(strings.Join(r.Results(), " "))
		}
	})
	if err != nil {
		return err
	}
	var specialists []string
	for _, agent := range s.agents {
		specialists = append(specialists, agent.ID)
	}
	if err := s.createAgents(ctx, s.runner, 1, &eventsv1.Settings{Provider: "mock", Model: "any", Delegates: specialists}); err != nil {
		return err
	}
	caller, measured := &client.Client{URL: s.url, Token: s.credentials.APIKey, HTTP: web}, make([]time.Duration, c.scaled(300))
	for i := range measured {
		parent, err := caller.Start(ctx, s.agents[children].ID, api.StartRequest{Input: strings.Join(specialists, " ")}, "")
		if err == nil {
			_, err = fetch(ctx, http.MethodGet, s.missionsURL(children)+"/"+parent.ID+"?wait=50", s.credentials.APIKey, "", strings.Repeat(result+" ", children-1)+result)
		}
		if err != nil {
			return err
		}
		measured[i] = <-gaps
	}
	fmt.Printf("%d parents of %d children: from the last child's answer to the parent's next request %.1f ms at p50, %.1f at p99\n",
		len(measured), children, percentile(measured, 50), percentile(measured, 99))
	return nil
}
