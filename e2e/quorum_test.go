package e2e

import (
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// refusalLimit tells a refusal from a hang. The log gives up after 5 to 7 s.
const refusalLimit = 20 * time.Second

// requireRefusal sends a start that cannot be stored.
func requireRefusal(c *harness.Client, agent, input string, headers ...string) harness.Response {
	c.T.Helper()
	began := time.Now()
	response := c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(api.StartRequest{Input: input}), headers...)
	took := time.Since(began)
	if (response.Status != http.StatusServiceUnavailable && response.Status != http.StatusBadGateway) || took > refusalLimit {
		c.T.Fatalf("after %s: %d %.300s", took, response.Status, response.Body)
	}
	c.T.Logf("refused with %d after %s", response.Status, took)
	return response
}

// requireHealed waits until a mission runs again, and checks that earlier ones are as they were.
func requireHealed(c *harness.Client, echo string, earlier []api.Mission, headers ...string) api.Mission {
	c.T.Helper()
	if headers == nil {
		headers = []string{"Idempotency-Key", time.Now().String()}
	}
	began := time.Now()
	var response harness.Response
	harness.Eventually(c.T, "a start is accepted", func() bool {
		response = c.Do(http.MethodPost, harness.Missions(echo), `{"input":"healed"}`, headers...)
		return response.Status == http.StatusAccepted
	})
	healed := awaitEnd(c, harness.Decode[api.Mission](response, http.StatusAccepted))
	if healed.Result != "healed" {
		c.T.Fatalf("got %+v", healed)
	}
	c.T.Logf("a mission completed after %s", time.Since(began))
	for _, mission := range earlier {
		if got := awaitEnd(c, mission); !reflect.DeepEqual(got, mission) {
			c.T.Errorf("was %.300s\nis  %.300s", harness.JSON(mission), harness.JSON(got))
		}
	}
	return healed
}

// awaitEnd is Finish for a deployment that may still refuse some requests.
func awaitEnd(c *harness.Client, mission api.Mission) api.Mission {
	c.T.Helper()
	harness.Eventually(c.T, "mission "+mission.ID+" has ended", func() bool {
		response := c.Do(http.MethodGet, harness.Path(mission), "")
		if response.Status == http.StatusServiceUnavailable {
			return false
		}
		mission = harness.Decode[api.Mission](response, http.StatusOK)
		return slices.Contains([]api.Status{api.Completed, api.Failed, api.Canceled}, mission.Status)
	})
	return mission
}

func TestLostQuorumRefusesAndHeals_Long(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 3, "")
	runner, gateway := deployment.Runner(), deployment.Gateway()
	echo, other := gateway.Echo(), gateway.CreateAgent("other", "--program", "echo")
	ended := gateway.Finish(gateway.Start(echo, "before"))
	runner.Stop()
	waiting := gateway.Start(other, "acknowledged")

	// The leader is left, which for a while takes writes that it cannot commit.
	leader := -1
	harness.Eventually(t, "the log has a leader", func() bool {
		leader = deployment.NATS.Leader("HOUSTON_LOG_0")
		return leader >= 0
	})
	deployment.NATS.Stop((leader + 1) % 3)
	deployment.NATS.Stop((leader + 2) % 3)
	key := []string{"Idempotency-Key", "in doubt"}
	requireRefusal(gateway.Client, echo, "healed", key...)
	late := harness.Start(t, deployment.Env, "runner", "--data", t.TempDir())

	deployment.NATS.Restart((leader + 1) % 3)
	late.Await("is ready")
	requireHealed(gateway.Client, echo, []api.Mission{ended}, key...)
	if got := awaitEnd(gateway.Client, waiting); got.Result != "acknowledged" {
		t.Errorf("got %+v", got)
	}
	if listed := missionList(gateway.Client, echo, "").Missions; len(listed) != 2 {
		t.Errorf("a refused start and its repeat left %s", harness.JSON(listed))
	}
}
