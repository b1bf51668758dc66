package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

// queued is one agent of the echo program, with services that are processes of their own.
type queued struct {
	*separate
}

func (c *scaleCommand) queued(ctx context.Context, l *lab, concurrency int) (*queued, error) {
	url, err := startNATS(ctx, l, "nats", 1)
	if err != nil {
		return nil, err
	}
	q := &queued{}
	if q.separate, err = c.separate(ctx, l, url, ""); err != nil {
		return nil, err
	}
	if err := q.createAgents(ctx, q.runner, 1, &eventsv1.Settings{Program: "echo", Concurrency: uint32(concurrency), WhenBusy: "queue"}); err != nil {
		return nil, err
	}
	_, err = q.startGateway(ctx, "gateway")
	return q, err
}

// manage calls a procedure of the management API about the agent, and returns how its work then stands.
func (q *queued) manage(ctx context.Context, procedure string) (unfinished int, err error) {
	reply, err := fetch(ctx, http.MethodPost, q.url+"/houston.manage.v1.AgentService/"+procedure, q.credentials.AccountToken, `{"id":"`+q.agents[0].ID+`"}`, "")
	var answer struct {
		Agent struct {
			Queue struct{ Running, Waiting int }
		}
	}
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	return answer.Agent.Queue.Running + answer.Agent.Queue.Waiting, err
}

// fill pauses the agent, and queues missions from many clients.
func (q *queued) fill(ctx context.Context, missions int) (perSecond float64, err error) {
	if _, err := q.manage(ctx, "PauseAgent"); err != nil {
		return 0, err
	}
	began := time.Now()
	clients, ctx := errgroup.WithContext(ctx)
	clients.SetLimit(maxClients)
	for range missions {
		clients.Go(func() error {
			_, err := q.start(ctx, 0)
			return err
		})
	}
	err = clients.Wait()
	return float64(missions) / time.Since(began).Seconds(), err
}

// drainTo returns once no more than so many missions are unfinished.
func (q *queued) drainTo(ctx context.Context, left int) (unfinished int, err error) {
	for {
		if unfinished, err = q.manage(ctx, "GetAgent"); err != nil || unfinished <= left {
			return unfinished, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// drain gives the rate and the memory for each tenth of a full queue.
func (c *scaleCommand) drain(ctx context.Context, l *lab) error {
	const concurrency, parts = 64, 10
	q, err := c.queued(ctx, l, concurrency)
	if err != nil {
		return err
	}
	missions := c.scaled(events.MaxWaiting)
	accepted, err := q.fill(ctx, missions)
	if err != nil {
		return err
	}
	if _, err := q.start(ctx, 0); missions == events.MaxWaiting && (err == nil || !strings.Contains(err.Error(), api.CodeQueueFull)) {
		return fmt.Errorf("one more than a full queue got: %w", err)
	}
	before, err := q.manage(ctx, "ResumeAgent")
	var rates, gateway, runner []int
	for part := parts - 1; part >= 0 && err == nil; part-- {
		began, left := time.Now(), 0
		left, err = q.drainTo(ctx, missions*part/parts)
		rates, before = append(rates, int(float64(before-left)/time.Since(began).Seconds())), left
		inGateway, gatewayErr := q.gateway.memory("RssAnon")
		inRunner, runnerErr := q.runner.memory("RssAnon")
		gateway, runner, err = append(gateway, inGateway>>20), append(runner, inRunner>>20), errors.Join(err, gatewayErr, runnerErr)
	}
	if err == nil {
		_, err = fetch(ctx, http.MethodGet, q.missionsURL(0)+"?status=failed", q.credentials.APIKey, "", `"missions":[]`)
	}
	fmt.Printf("%d queued on one agent, %.0f a second; each tenth drains at %v a second, with %v MB in the gateway and %v MB in the runner\n",
		missions, accepted, rates, gateway, runner)
	return err
}

// handoff reads from the log how long an agent's only lane is idle between the turns of a queue: from
// when one runner decides to end a turn until the next turn's claim is on disk and its first text is written.
func (c *scaleCommand) handoff(ctx context.Context, l *lab) error {
	q, err := c.queued(ctx, l, 1)
	if err == nil {
		_, err = q.fill(ctx, c.scaled(1000))
	}
	if err == nil {
		_, err = q.manage(ctx, "ResumeAgent")
	}
	if err == nil {
		_, err = q.drainTo(ctx, 0)
	}
	if err != nil {
		return err
	}
	lane := q.log.Agent(q.agents[0]).In(1)
	head, err := lane.Head(ctx)
	if err != nil {
		return err
	}
	var gaps []time.Duration
	var freed time.Time
	for record, err := range lane.Read(ctx, 0, head.Position) {
		if err != nil {
			return err
		}
		for _, event := range events.Parts(record.Event) {
			if at := event.GetTime().AsTime(); event.GetEnded() != nil {
				freed = at
			} else if event.GetClaimed() == nil && !freed.IsZero() {
				gaps, freed = append(gaps, at.Sub(freed)), time.Time{}
			}
		}
	}
	fmt.Printf("from one turn's ending to the next one's first text, over %d turns: %.1f ms at p50, %.1f ms at p99\n", len(gaps), percentile(gaps, 50), percentile(gaps, 99))
	return nil
}

// lanes runs the five-step workload from 256 clients: on an agent each, and on one agent with room for them all.
func (c *scaleCommand) lanes(ctx context.Context, l *lab) error {
	d, err := startHouston(ctx, l, "houston", 1, c.Pprof, inGo)
	if err != nil {
		return err
	}
	if err := d.createAgents(ctx, l.processes[0], 1, &eventsv1.Settings{Program: "steps", Concurrency: maxClients}); err != nil {
		return err
	}
	runs := []mission{d.mission, func(ctx context.Context, _ int) error { return d.mission(ctx, maxClients) }}
	var samples [2][]sample
	for i := range 2 * (1 + c.scaled(7)) {
		measured, err := round(ctx, runs[i%2], maxClients, 3*time.Second/time.Duration(c.Shrink))
		if err != nil {
			return err
		} else if i >= 2 { // The first of each warms up.
			samples[i%2] = append(samples[i%2], measured)
		}
	}
	many, one := median(samples[0]).PerSecond, median(samples[1]).PerSecond
	fmt.Printf("%d clients: %.0f missions a second on as many agents, and %.0f on one agent, which is %.2f of that\n", maxClients, many, one, one/many)
	return nil
}
