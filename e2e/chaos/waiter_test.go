//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

const (
	approvalTimeout = 2 * time.Second
	clientsPerLead  = 4
)

// addWaiters gives each organization a lead and a clerk.
func (r *run) addWaiters() {
	for partition := range r.cluster.partitions {
		operator := r.operatorOf(partition)
		add := func(kind agentKind, concurrency int, flags ...string) string {
			flags = append(flags, "--model", "mock/"+planningModel, "--mcp", "bank", "--tools", "time", "--concurrency", fmt.Sprint(concurrency))
			a := &agentHistory{id: operator.CreateAgent(string(kind), flags...), org: operator.Org, kind: kind, partition: partition, concurrency: concurrency}
			r.history.waiters = append(r.history.waiters, a)
			return a.id
		}
		clerk := add(clerkAgent, 1, "--approvals", payTool, "--approval-timeout", approvalTimeout.String())
		lead := add(leadAgent, 2)
		harness.Command[struct{}](operator, "agent", "change", "--agent", lead, "--delegate", lead, "--delegate", clerk, "--delegate", "remote")
	}
}

// story is a plan for the model, and what its client does meanwhile.
type story struct {
	plan      string
	delay     time.Duration
	meanwhile func(c *client, ctx context.Context, mission string)
}

// Clients take the stories in turn, each from a place of its own, so that even a slow run meets its floors.
var stories = []story{
	{plan: "sleep,pay,signal,signal", meanwhile: (*client).signalEarly},
	{plan: "clerk+sleeper+remote+lost"},
	{plan: "stuck+held", meanwhile: (*client).cancelParent},
	{plan: "doze", meanwhile: onceWaiting(api.Steer)},
	{plan: "glance,pay,signal", meanwhile: (*client).signalLate},
	{plan: "doze", meanwhile: onceWaiting(api.Interrupt)},
	{plan: "self+payer,pay,sleep"},
	{plan: "doze", meanwhile: (*client).cancelWaiting},
	{plan: "dozer+held", meanwhile: onceWaiting(api.Interrupt)},
	{plan: "glance,sleep,pay,glance", meanwhile: (*client).raceTimers},
	{plan: "sleeper+remote,sleep", meanwhile: (*client).raceTimers},
	{plan: "held+dozer", meanwhile: (*client).cancelLaunch},
}

// later has clients of its own, since a fault can hold up any one start until its time has passed.
var later = []story{{plan: "sleep", delay: 5 * time.Second}}

func leadHabits(partition int) []habit {
	var habits []habit
	if schedules := []api.ScheduleRequest{everyTick, defaultTicks}; partition < len(schedules) {
		habits = append(habits, keepSchedule(schedules[partition]))
	}
	return slices.Concat(habits, storytellers(stories, partition, clientsPerLead), storytellers(later, partition, 1))
}

func storytellers(stories []story, partition, clients int) (habits []habit) {
	for i := range clients {
		habits = append(habits, func(c *client, ctx, starting context.Context) {
			for next := partition*clients + i; c.idle(starting, time.Second); next++ {
				c.tell(ctx, stories[next%len(stories)])
			}
		})
	}
	return habits
}

func (c *client) tell(ctx context.Context, s story) {
	mission := c.begin(ctx, s)
	if mission == "" {
		return
	}
	if s.meanwhile != nil {
		s.meanwhile(c, ctx, mission)
	}
	c.watch(ctx, turnID{mission, lastTurn}, 0)
}

func (c *client) job(plan string) string { return fmt.Sprintf("job-%d:%s", c.inputs.Add(1), plan) }

func (c *client) begin(ctx context.Context, s story) (mission string) {
	r := request{verb: startTurn, input: c.job(s.plan), keyed: true, webhook: true}
	body := api.StartRequest{Input: r.input, WhenBusy: api.Queue, Webhook: &api.Webhook{URL: c.world.receiver}}
	if s.delay > 0 {
		body.StartAt.Time = time.Now().Add(s.delay).Truncate(time.Millisecond)
		r.startAt = body.StartAt.Sub(c.began)
	}
	return c.insist(ctx, r, "", harness.JSON(body)).ID
}

// insist repeats a request until it has an answer that no fault explains. A stale read may not find the mission.
func (c *client) insist(ctx context.Context, r request, path, body string) api.Mission {
	for {
		answer, status := c.ask(ctx, r, http.MethodPost, path, body)
		if (status != 0 && status < 500 && status != http.StatusNotFound) || !pace.Pause(ctx, retryWait) {
			return answer
		}
	}
}

// awaitWaits follows a mission until its turn has begun so many waits, or has ended. It gives the last frame.
func (c *client) awaitWaits(ctx context.Context, mission string, waits int) frame {
	return c.awaitFrame(ctx, mission, func(f frame) bool {
		if f.suspends() {
			waits--
		}
		return waits == 0
	})
}

// awaitFrame follows a mission until a frame is the wanted one, or ends the turn.
func (c *client) awaitFrame(ctx context.Context, mission string, wanted func(frame) bool) (last frame) {
	for reached := false; !reached && pace.Pause(ctx, retryWait); {
		c.stream(ctx, mission, last.Seq, func(f frame) bool {
			last, reached = f, wanted(f) || f.Mission != nil
			return !reached
		})
	}
	return last
}

// signal sends one payload, and repeats it under its key even when it was acknowledged.
func (c *client) signal(ctx context.Context, mission string) {
	r := request{verb: sendSignal, mission: mission, input: fmt.Sprint(c.inputs.Add(1)), keyed: true}
	for range 2 {
		c.insist(ctx, r, "/"+mission+"/signals/"+signalName, r.input)
	}
}

// signalEarly sends one more than the plan reads.
func (c *client) signalEarly(ctx context.Context, mission string) {
	for range 3 {
		c.signal(ctx, mission)
	}
}

func (c *client) signalLate(ctx context.Context, mission string) {
	c.awaitWaits(ctx, mission, 2)
	c.signal(ctx, mission)
}

func (c *client) message(ctx context.Context, mission string, whenBusy api.WhenBusy) {
	r := request{verb: startTurn, mission: mission, input: c.job("pay"), keyed: true, whenBusy: whenBusy}
	c.insist(ctx, r, "/"+mission+"/messages", harness.JSON(api.MessageRequest{Input: r.input, WhenBusy: whenBusy}))
}

func onceWaiting(whenBusy api.WhenBusy) func(*client, context.Context, string) {
	return func(c *client, ctx context.Context, mission string) {
		c.awaitWaits(ctx, mission, 1)
		c.idle(ctx, time.Second)
		c.message(ctx, mission, whenBusy)
	}
}

func (c *client) cancelWaiting(ctx context.Context, mission string) {
	c.awaitWaits(ctx, mission, 1)
	c.insistOnCancel(ctx, mission)
}

func (c *client) insistOnCancel(ctx context.Context, mission string) {
	c.insist(ctx, request{verb: cancelTurn, mission: mission}, "/"+mission+"/cancel", "")
}

// cancelParent mostly leaves the time for a grandchild to begin.
func (c *client) cancelParent(ctx context.Context, mission string) {
	c.awaitWaits(ctx, mission, 1)
	c.idle(ctx, 4*time.Second)
	c.insistOnCancel(ctx, mission)
}

// cancelLaunch aims at the moment when a task is sent and a child is started.
func (c *client) cancelLaunch(ctx context.Context, mission string) {
	c.awaitTurn(ctx, mission)
	c.idle(ctx, time.Second/4)
	c.insistOnCancel(ctx, mission)
}

// raceTimers acts at about the time when a wait ends by itself.
func (c *client) raceTimers(ctx context.Context, mission string) {
	c.awaitWaits(ctx, mission, 1)
	c.idle(ctx, time.Second)
	c.signal(ctx, mission)
	c.idle(ctx, time.Second)
	if whenBusy := pick(c, api.Steer, api.Interrupt, ""); whenBusy != "" {
		c.message(ctx, mission, whenBusy)
	} else {
		c.insistOnCancel(ctx, mission)
	}
}

// raceDeadlines is a person who approves at once, at the deadline, or too late, in turn.
func (c *client) raceDeadlines(ctx, starting context.Context) {
	leads := []time.Duration{approvalTimeout, 20 * time.Millisecond, -approvalTimeout / 2}
	for round := c.agent.partition; c.idle(starting, 2*time.Second); round++ {
		mission := c.begin(ctx, story{plan: "pay"})
		asking := c.awaitWaits(ctx, mission, 1).Mission
		if asking == nil || asking.PendingInteraction == nil {
			continue
		}
		pending := asking.PendingInteraction
		pace.Pause(ctx, time.Until(pending.ExpiresAt.Time)-leads[round%len(leads)])
		r := request{verb: approve, mission: mission, input: pending.Steps[0].ID, keyed: true}
		c.insist(ctx, r, "/"+mission+"/messages", harness.JSON(api.MessageRequest{Approvals: []api.Approval{{ID: r.input, Approved: true}}, WhenBusy: api.Queue}))
		c.watch(ctx, turnID{mission, 2}, 0)
	}
}
