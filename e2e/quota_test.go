package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// quotaSet limits the operator's organization. A month makes it unlikely that a window ends in a test.
func quotaSet(c *harness.Client, messages int) {
	c.T.Helper()
	prints(c, "a month", "org", "set-limit", "--org", c.PersonalOrg, "--messages", strconv.Itoa(messages), "--per", "month")
}

func quotaAgent(c *harness.Client) string {
	c.T.Helper()
	created := withToken(c, c.AccountToken).Do(http.MethodPost, "/houston.manage.v1.AgentService/CreateAgent", `{"agent": {"name": "A", "settings": {"program": "echo"}}}`)
	return harness.Decode[struct{ Agent printed }](created, http.StatusOK).Agent.ID
}

func TestMessageLimitHoldsAcrossGateways_Long(t *testing.T) {
	t.Parallel()
	for _, replicas := range []int{1, 3} {
		t.Run(fmt.Sprintf("replicas=%d", replicas), func(t *testing.T) {
			t.Parallel()
			const limit, agentCount = 23, 32
			deployment := harness.Deploy(t, replicas, "")
			gateways := []*harness.Server{deployment.Gateway(), deployment.Gateway()}
			quotaSet(gateways[0].Client, limit)
			var agents []string
			for range agentCount {
				agents = append(agents, quotaAgent(gateways[0].Client))
			}

			// With no runner an agent stays busy, so of its two starts one at most is taken.
			var accepted atomic.Int32
			var racing sync.WaitGroup
			for _, agent := range agents {
				for i, gateway := range gateways {
					racing.Go(func() {
						for range 20 {
							switch response := gateway.Do(http.MethodPost, harness.Missions(agent), `{"input": "go"}`, "Idempotency-Key", strconv.Itoa(i)); response.Status {
							case http.StatusAccepted:
								accepted.Add(1)
							case http.StatusConflict, http.StatusTooManyRequests:
							case http.StatusBadGateway, http.StatusServiceUnavailable:
								continue // As a client is told to, when an election gets in the way.
							default:
								t.Errorf("got %d %s", response.Status, response.Body)
							}
							return
						}
					})
				}
			}
			racing.Wait()
			stored := 0
			for _, agent := range agents {
				stored += len(missionList(gateways[1].Client, agent, "").Missions)
			}
			if accepted.Load() != limit || stored != limit {
				t.Errorf("%d starts were accepted and %d stored, want %d", accepted.Load(), stored, limit)
			}
		})
	}
}

func TestMessageLimitCountsOnlyTurnsThatStart(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, gateWaiter).Client
	waiter, echo, unconnected := c.CreateAgent("Waiter", "--program", "wait"), c.Echo(), c.CreateAgent("Model", "--model", "default")
	quotaSet(c, 3)
	start := func(agent, body, once string) harness.Response {
		return c.Do(http.MethodPost, harness.Missions(agent), body, "Idempotency-Key", once)
	}
	const body = `{"input": "go"}`
	first := harness.Decode[api.Mission](start(waiter, body, "first"), http.StatusAccepted)
	replies(t, start(waiter, body, "first"), http.StatusAccepted, first.ID)
	replies(t, start(waiter, `{"input": "other"}`, "first"), http.StatusUnprocessableEntity, api.CodeIdempotencyConflict)
	replies(t, start(waiter, body, ""), http.StatusConflict, api.CodeAgentBusy)
	replies(t, start(echo, `{"input": " "}`, ""), http.StatusBadRequest, "missing 'input'")
	replies(t, start(unconnected, body, ""), http.StatusConflict, api.CodeNoProvider)
	second := c.Finish(c.Start(echo, "go"))
	c.Finish(c.Reply(second, "again"))

	before := time.Now().UTC()
	resets := time.Date(before.Year(), before.Month()+1, 1, 0, 0, 0, 0, time.UTC)
	want := `{"error":"message limit reached","code":"message_limit","limit":3,"resetsAt":"` + resets.Format(time.DateOnly) + `T00:00:00.000Z"}` + "\n"
	for _, refused := range []harness.Response{start(echo, body, ""), c.Do(http.MethodPost, harness.Path(second)+"/messages", body)} {
		seconds, _ := strconv.Atoi(refused.Header.Get("Retry-After"))
		wait := time.Duration(seconds) * time.Second
		if refused.Status != http.StatusTooManyRequests || refused.Body != want || wait < time.Until(resets) || wait > resets.Sub(before)+time.Second {
			t.Errorf("got %d %s with Retry-After %d, want %s", refused.Status, refused.Body, seconds, want)
		}
	}
	if got := c.CLI("mission", "start", "--agent", echo, "go"); !strings.Contains(got.Stderr, "the limit is 3, and the count resets at "+resets.Format(time.RFC3339)) {
		t.Errorf("the command line said %+v", got)
	}
	replies(t, start(waiter, body, "first"), http.StatusAccepted, first.ID)
	other := onboard(c, "user@example.com")
	other.Start(quotaAgent(other.Client), "another organization has its own count")

	quotaSet(c, 4)
	c.Finish(c.Start(echo, "the refusals used nothing"))
	replies(t, start(echo, body, ""), http.StatusTooManyRequests, `"limit":4`)
}
