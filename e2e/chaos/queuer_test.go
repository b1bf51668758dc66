//go:build chaos

package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/houston/houston/internal/ops/pace"
	"github.com/houston/houston/pkg/api"
)

const (
	mostConcurrency = 4
	// Clients move on to other names of scopes this often, so that new ones keep beginning under faults.
	scopesLast = 40 * time.Second
)

func pick[T any](c *client, choices ...T) T { return choices[c.random.IntN(len(choices))] }

func (c *client) idle(ctx context.Context, most time.Duration) bool {
	return pace.Pause(ctx, time.Duration(c.random.Int64N(int64(most))))
}

// queue is the work of a client that does not wait for room. It sends a few starts, messages and
// cancels in a row, and only then follows their missions to the end.
func (c *client) queue(ctx, starting context.Context) {
	var missions []string
	for c.idle(starting, 200*time.Millisecond) {
		// Now and then one that has ended is taken up again.
		if missions = missions[max(len(missions)-1, 0):]; len(missions) > 0 && c.oneIn(4) {
			c.meddle(ctx, starting, missions[0])
		} else {
			missions = nil
		}
		for range 1 + c.random.IntN(3) {
			r := request{scope: c.someScope(), whenBusy: pick(c, api.Queue, api.Queue, api.Queue, api.Queue, api.Interrupt, api.Reject)}
			mission, _, ok := c.start(ctx, starting, r)
			if !ok {
				continue
			}
			if missions = append(missions, mission.ID); !c.oneIn(3) {
				if !c.oneIn(4) {
					c.awaitTurn(ctx, mission.ID)
				}
				c.meddle(ctx, starting, mission.ID)
			}
			c.sometimesGet(ctx, mission.ID)
		}
		for _, mission := range missions {
			c.watch(ctx, turnID{mission, lastTurn}, 0)
			c.sometimesGet(ctx, mission)
		}
	}
}

// meddle sends a mission a message or two, and may then cancel it.
func (c *client) meddle(ctx, starting context.Context, mission string) {
	for range 1 + c.random.IntN(2) {
		c.start(ctx, starting, request{mission: mission, whenBusy: pick(c, api.Queue, api.Queue, api.Steer, api.Steer, api.Steer, api.Interrupt)})
	}
	if c.oneIn(2) {
		c.cancel(ctx, mission)
	}
}

// someScope names a scope that other clients use too, on this agent and on others, or none.
func (c *client) someScope() string {
	if c.oneIn(3) {
		return ""
	}
	return fmt.Sprintf("user %d.%d", c.now()/scopesLast, c.random.IntN(2))
}

// awaitTurn waits for a mission's first frame, so that what is sent next is likely to meet its turn.
func (c *client) awaitTurn(ctx context.Context, mission string) {
	c.stream(ctx, mission, 0, func(frame) bool { return false })
}

// operate changes the agent's concurrency, and pauses and resumes it, while its clients work.
func (c *client) operate(ctx, starting context.Context) {
	for change := 0; pace.Pause(starting, 2*time.Second) && c.idle(starting, 5*time.Second); change++ {
		if !c.agent.shared && !c.oneIn(3) {
			// The description makes it a write, after which no earlier one that is in doubt can be stored.
			r := request{verb: setConcurrency, concurrency: 1 + c.random.IntN(mostConcurrency)}
			c.manage(ctx, r, "UpdateAgent", fmt.Sprintf(`{"agent":{"id":%q,"description":"%d","settings":{"concurrency":%d}},"updateMask":"description,settings.concurrency"}`,
				c.agent.id, change, r.concurrency))
			continue
		}
		agent := fmt.Sprintf(`{"id":%q}`, c.agent.id)
		c.manage(ctx, request{verb: pauseAgent}, "PauseAgent", agent)
		// However fast the queue moves at other times, this one is canceled while it waits.
		if mission, _, ok := c.start(ctx, starting, request{whenBusy: api.Queue, webhook: true}); ok {
			c.ask(ctx, request{verb: readMission, mission: mission.ID}, http.MethodGet, "/"+mission.ID, "")
			c.cancel(ctx, mission.ID)
		}
		c.idle(starting, time.Second/2)
		for c.manage(ctx, request{verb: resumeAgent}, "ResumeAgent", agent) != http.StatusOK && ctx.Err() == nil {
			pace.Pause(ctx, retryWait)
		}
	}
}

// manage waits for its answer however long a fault lasts, so that an agent's changes come one at a time.
func (c *client) manage(ctx context.Context, r request, method, body string) (status int) {
	r.call = c.now()
	header := http.Header{"Authorization": {"Bearer " + c.cluster.operator.AccountToken}, "Content-Type": {"application/json"}}
	if response, err := c.sendTo(ctx, http.MethodPost, "/houston.manage.v1.AgentService/"+method, body, header); err == nil {
		defer response.Body.Close()
		var answer struct{ Code string }
		if json.NewDecoder(response.Body).Decode(&answer) == nil {
			r.status, r.code = response.StatusCode, answer.Code
		}
	}
	r.ret = c.now()
	c.note(func(*history) { c.agent.requests = append(c.agent.requests, r) })
	return r.status
}
