//go:build chaos

package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

const clientsPerScribe, steadyClients = 6, 2

// addPool gives each organization a scribe and an aide, and starts the workers that serve them all.
func (r *run) addPool() {
	var tokens []string
	for partition := range r.cluster.partitions {
		operator := r.operatorOf(partition)
		add := func(kind agentKind, concurrency int, flags ...string) string {
			flags = append(flags, "--worker", poolName, "--concurrency", strconv.Itoa(concurrency))
			a := &agentHistory{id: operator.CreateAgent(string(kind), flags...), org: operator.Org, kind: kind, partition: partition, concurrency: concurrency}
			r.history.pooled = append(r.history.pooled, a)
			return a.id
		}
		add(scribeAgent, clientsPerScribe+steadyClients, "--delegate", add(aideAgent, 2))
		tokens = append(tokens, workerToken(operator))
	}
	gateways := r.roles["gateway"]
	for i := range gateways {
		// Each begins at a gateway of its own.
		r.roles["worker"] = append(r.roles["worker"], r.cluster.addWorker(strconv.Itoa(i), slices.Concat(gateways[i:], gateways[:i]), r.world.desk.url, tokens...))
	}
}

func workerToken(operator *harness.Client) string {
	return harness.Command[struct{ Token string }](operator, "worker", "token", "--pool", poolName).Token
}

// addWorker starts a worker. Its valve cuts it off from the gateways.
func (c *cluster) addWorker(name string, gateways []*member, desk string, tokens ...string) *member {
	program, err := os.Executable()
	if err != nil {
		c.t.Fatal(err)
	}
	m := &member{t: c.t, name: "worker-" + name, program: program, logs: c.logs, ready: "is ready"}
	var urls []string
	for _, gateway := range gateways {
		urls = append(urls, "http://"+proxy(c.t, func() string { return gateway.address(forClients) }, &m.valve))
	}
	m.env = []string{"HOUSTON_URL=" + strings.Join(urls, ","), tokensVariable + "=" + strings.Join(tokens, " "), nameVariable + "=" + m.name, deskVariable + "=" + desk}
	m.start()
	return m
}

// A steer is sent only to a plan that asks a person nothing, or it could be taken for the answer.
var scribeStories = []story{
	{plan: "think,save,sleep,load,fan,pay"},
	{plan: "fan,signal,pay,signal,think", meanwhile: (*client).signalEarly},
	{plan: "fan,approve,pay,think", meanwhile: (*client).answerPending},
	{plan: "pay,stall", meanwhile: onceStalled("")},
	{plan: "think,doze,listen,fan,pay", meanwhile: onceWaiting(api.Steer)},
	{plan: "save,child,fan,load,pay"},
	{plan: "think,ask,fan,pay", meanwhile: (*client).answerPending},
	{plan: "fan,listen,fan,listen,think", meanwhile: (*client).steerSoon},
	{plan: "glance,fan,signal,think", meanwhile: (*client).signalLate},
	{plan: "fan,dozer", meanwhile: (*client).cancelParent},
	{plan: "fan,stall", meanwhile: onceStalled(api.Interrupt)},
	{plan: "pay,fan,doze", meanwhile: (*client).cancelSoon},
}

// steadyWork never waits, so that each fault finds sessions at work.
var steadyWork = []story{{plan: "fan,fan,fan,fan"}}

// onceStalled ends a turn that a worker is running, with a message or else with a cancel.
func onceStalled(whenBusy api.WhenBusy) func(*client, context.Context, string) {
	return func(c *client, ctx context.Context, mission string) {
		c.awaitFrame(ctx, mission, func(f frame) bool { return strings.Contains(string(f.Data), "stalling") })
		if whenBusy == "" {
			c.insistOnCancel(ctx, mission)
		} else {
			c.message(ctx, mission, whenBusy)
		}
	}
}

func (c *client) awaitStep(ctx context.Context, mission string) {
	c.awaitFrame(ctx, mission, func(f frame) bool { return f.Type == api.FrameToolStart })
	c.idle(ctx, concurrentStepLasts)
}

func (c *client) steerSoon(ctx context.Context, mission string) {
	c.awaitStep(ctx, mission)
	c.message(ctx, mission, api.Steer)
}

func (c *client) cancelSoon(ctx context.Context, mission string) {
	c.awaitStep(ctx, mission)
	c.insistOnCancel(ctx, mission)
}

func (c *client) answerPending(ctx context.Context, mission string) {
	asking := c.awaitFrame(ctx, mission, func(frame) bool { return false }).Mission
	if asking == nil || asking.PendingInteraction == nil {
		return
	}
	r, body := request{verb: startTurn, mission: mission, input: fmt.Sprint("answer-", c.inputs.Add(1)), keyed: true}, api.MessageRequest{WhenBusy: api.Queue}
	if asked := asking.PendingInteraction.Steps[0]; asked.Kind == api.InteractionApproval {
		r.verb, r.input, body.Approvals = approve, asked.ID, []api.Approval{{ID: asked.ID, Approved: true}}
	} else {
		body.Input = r.input
	}
	c.insist(ctx, r, "/"+mission+"/messages", harness.JSON(body))
}
