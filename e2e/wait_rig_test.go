package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// orders are an input that obedientModel follows: the calls of each of its replies.
func orders(replies ...[]mockmodel.ToolCall) string { return harness.JSON(replies) }

func calling(tool, args string, values ...any) []mockmodel.ToolCall {
	return []mockmodel.ToolCall{{Name: tool, Args: fmt.Sprintf(args, values...)}}
}

func sleeping(seconds float64) []mockmodel.ToolCall {
	return calling("sleep", `{"seconds":%v}`, seconds)
}

func awaiting(signal string) []mockmodel.ToolCall {
	return calling("wait_for_signal", `{"name":%q}`, signal)
}

func delegating(agent, input string) []mockmodel.ToolCall {
	return calling("delegate", `{"agent":%q,"input":%s}`, agent, harness.JSON(input))
}

// passItOn is an input that obedientModel delegates, as it is, to the agent named Self.
const passItOn = "Pass it on."

// obedientModel follows a conversation's first input if that is [orders], and then answers with a line
// for each result, and one for any later message. To any other input it says that it did it.
func obedientModel(r *mockmodel.Request, a *mockmodel.Answer) {
	var replies [][]mockmodel.ToolCall
	first := r.Messages[0].Text
	switch {
	case first == passItOn:
		mockmodel.Script(delegating("Self", passItOn))(r, a)
	case json.Unmarshal([]byte(first), &replies) != nil:
		a.Text("did " + first)
	case r.Input() != first:
		a.Text(strings.Join(append(r.Results(), r.Input()), "\n"))
	default:
		mockmodel.Script(replies...)(r, a)
	}
}

func serveObedient(t *testing.T) *harness.Server {
	url := mockmodel.Start(t, obedientModel).BaseURL(mockmodel.Anthropic)
	return harness.Serve(t, webhookAllow+fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\n", url))
}

// eachOn runs subtests at once on one server, each with a client of its own. With t.Parallel, the
// server would idle until all other tests had begun.
func eachOn(t *testing.T, server *harness.Server, tests map[string]func(t *testing.T, c *harness.Client)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				c := *server.Client
				c.T = t
				test(t, &c)
			})
		})
	}
	running.Wait()
}

func waiter(c *harness.Client, name string, flags ...string) string {
	c.T.Helper()
	return c.CreateAgent(name, append([]string{"--model", "mock/m", "--tools", "time", "--tools", "files"}, flags...)...)
}

// suspended waits until a mission's turn has begun a wait, which must be of a kind, and reads the mission.
func suspended(c *harness.Client, mission api.Mission, kind string) api.Mission {
	c.T.Helper()
	c.Events(mission, 0).Until(api.FrameWaiting)
	if kind == api.WaitChildren { // That wait shows only once a gateway has started them.
		harness.Eventually(c.T, "the children have started", func() bool { return len(c.Get(mission).Children) > 0 && c.Get(mission).Waiting != nil })
	}
	if mission = c.Get(mission); mission.Status != api.Running || mission.Waiting == nil || mission.Waiting.Kind != kind {
		c.T.Fatalf("got %s, want a wait for %s", harness.JSON(mission), kind)
	}
	return mission
}

func sendSignal(c *harness.Client, mission api.Mission, name, payload string, headers ...string) {
	c.T.Helper()
	harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Path(mission)+"/signals/"+name, payload, headers...), http.StatusAccepted)
}

// awaitTurn waits until a turn of a mission has ended.
func awaitTurn(c *harness.Client, mission api.Mission, turn int) api.Mission {
	c.T.Helper()
	harness.Eventually(c.T, fmt.Sprint("turn ", turn, " has ended"), func() bool {
		mission = c.Get(mission)
		return mission.Turn == turn && !mission.CompletedAt.IsZero()
	})
	return mission
}

// childOf waits for the one mission that an agent has, which a parent must have started.
func childOf(c *harness.Client, parent api.Mission, agent string) api.Mission {
	c.T.Helper()
	var missions []api.Mission
	harness.Eventually(c.T, "the child has started", func() bool {
		missions = harness.Decode[api.MissionList](c.Do(http.MethodGet, harness.Missions(agent), ""), http.StatusOK).Missions
		return len(missions) > 0
	})
	if got := missions[0].Parent; len(missions) != 1 || got == nil || *got != (api.Relative{AgentSlug: parent.AgentSlug, ID: parent.ID}) {
		c.T.Fatalf("got %s", harness.JSON(missions))
	}
	return missions[0]
}
