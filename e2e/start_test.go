package e2e

import (
	"net/http"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// basicPrograms are shared by the tests of the spine.
const basicPrograms = `
programs:
  shout: {command: [tr, a-z, A-Z]}
  hang: {command: [sh, -c, "echo $$; exec sleep 600"]}
  flood: {command: [sh, -c, "echo $$; exec yes"]}
  broken: {command: [sh, -c, "echo partial; echo out of cheese >&2; exit 3"]}
`

func missionList(c *harness.Client, agent, query string) api.MissionList {
	c.T.Helper()
	return harness.Decode[api.MissionList](c.Do(http.MethodGet, harness.Missions(agent)+query, ""), http.StatusOK)
}

// simultaneously sends 50 requests at once, spread over gateways.
func simultaneously(gateways []*harness.Server, send func(*harness.Server) harness.Response) []harness.Response {
	responses, begin := make([]harness.Response, 50), make(chan struct{})
	var clients sync.WaitGroup
	for i := range responses {
		clients.Go(func() {
			<-begin
			responses[i] = send(gateways[i%len(gateways)])
		})
	}
	close(begin)
	clients.Wait()
	return responses
}

func TestTwoGatewaysAgree_Long(t *testing.T) {
	t.Parallel()
	for name, nodes := range map[string]int{"one replica": 1, "three replicas": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			deployment := harness.Deploy(t, nodes, basicPrograms)
			deployment.Runner()
			gateways := []*harness.Server{deployment.Gateway(), deployment.Gateway()}
			hang := gateways[0].CreateAgent("hang", "--program", "hang")
			oneStartWins(t, gateways, hang)
			oneKeyGivesOneMission(t, gateways, hang)
			agentIsFreeAtOnce(t, gateways, hang)
		})
	}
}

func oneStartWins(t *testing.T, gateways []*harness.Server, agent string) {
	var accepted []api.Mission
	for _, response := range simultaneously(gateways, func(g *harness.Server) harness.Response {
		return g.Do(http.MethodPost, harness.Missions(agent), `{"input":"race"}`)
	}) {
		if response.Status == http.StatusAccepted {
			accepted = append(accepted, harness.Decode[api.Mission](response, http.StatusAccepted))
		} else if refused := harness.Decode[api.Error](response, http.StatusConflict); refused.Code != "agent_busy" {
			t.Fatalf("got %s", response.Body)
		}
	}
	if listed := missionList(gateways[1].Client, agent, "").Missions; len(accepted) != 1 || len(listed) != 1 {
		t.Fatalf("%d starts were accepted, and %d are listed", len(accepted), len(listed))
	}

	cancels := map[int]int{}
	for _, response := range simultaneously(gateways, func(g *harness.Server) harness.Response {
		return g.Do(http.MethodPost, harness.Path(accepted[0])+"/cancel", "")
	}) {
		cancels[response.Status]++
	}
	if cancels[http.StatusOK] != 1 || cancels[http.StatusConflict] != 49 {
		t.Fatalf("50 cancels gave %v", cancels)
	}
}

func oneKeyGivesOneMission(t *testing.T, gateways []*harness.Server, agent string) {
	start := func(g *harness.Server) harness.Response {
		return g.Do(http.MethodPost, harness.Missions(agent), `{"input":"once"}`, "Idempotency-Key", "the key")
	}
	responses := simultaneously(gateways, start)
	mission := harness.Decode[api.Mission](responses[0], http.StatusAccepted)
	for _, response := range responses {
		if again := harness.Decode[api.Mission](response, http.StatusAccepted); again.ID != mission.ID {
			t.Fatalf("got missions %s and %s", mission.ID, again.ID)
		}
	}
	gateways[0].Cancel(mission)
	if again := harness.Decode[api.Mission](start(gateways[1]), http.StatusAccepted); again.ID != mission.ID || again.Status != api.Canceled {
		t.Fatalf("a later repeat got %+v", again)
	}
	if listed := missionList(gateways[0].Client, agent, "").Missions; len(listed) != 2 {
		t.Fatalf("%d missions are listed", len(listed))
	}
}

// agentIsFreeAtOnce asks one gateway about what the other has only just shown.
func agentIsFreeAtOnce(t *testing.T, gateways []*harness.Server, hang string) {
	echo := gateways[0].Echo()
	for round := range 20 {
		one, other := gateways[round%2], gateways[1-round%2]
		if frames := one.Events(other.Start(echo, "quick"), 0).Rest(); frames[len(frames)-1].Type != api.FrameDone {
			t.Fatalf("the stream closed after %s", harness.JSON(frames))
		}
		if canceled := one.Cancel(other.Start(hang, "stop me")); canceled.Status != api.Canceled {
			t.Fatalf("got %+v", canceled)
		}
		one.Cancel(other.Start(hang, "and again"))
		other.Finish(other.Start(echo, "next"))
	}
}

func TestMissionWaitsForARunner(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, "")
	deployment.Runner().Stop()
	gateway := deployment.Gateway()
	echo := gateway.Echo()
	unwanted := gateway.Cancel(gateway.Start(echo, "never run"))
	mission := gateway.Start(echo, "patience")
	deployment.Runner()
	if ended := gateway.Finish(mission); ended.Result != "patience" {
		t.Errorf("got %+v", ended)
	}
	if frames := gateway.Events(unwanted, 0).Rest(); len(frames) != 2 || frames[1].Mission.Status != api.Canceled {
		t.Errorf("the canceled mission has %s", harness.JSON(frames))
	}
}
