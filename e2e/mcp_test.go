package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

const mcpPrograms = "programs: {hang: {command: [sleep, '600'], orgs: all}}\n"

// mcpClient is the Go SDK's client, as one user.
type mcpClient struct {
	t *testing.T
	*mcp.ClientSession
}

type keyedTransport struct{ *harness.Client }

func (c keyedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+c.Key)
	r.Header.Set("X-Houston-Org", c.Org)
	return http.DefaultTransport.RoundTrip(r)
}

func mcpConnect(t *testing.T, c *harness.Client, revision string) mcpClient {
	t.Helper()
	return mcpConnectTo(t, c, "/mcp", revision)
}

func mcpConnectTo(t *testing.T, c *harness.Client, path, revision string) mcpClient {
	t.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: c.URL + path, HTTPClient: &http.Client{Transport: keyedTransport{c}, Timeout: harness.Patience}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision || session.ID() != "" {
		t.Fatalf("got revision %s and session %q", got, session.ID())
	}
	return mcpClient{t, session}
}

// call returns a result's one text, which must repeat the structured content of a success.
func (c mcpClient) call(name, args string) (text string, isError bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	if err != nil || len(result.Content) != 1 {
		c.t.Fatalf("%s gave %+v, %v", name, result, err)
	}
	text = result.Content[0].(*mcp.TextContent).Text
	var repeated any
	if err := json.Unmarshal([]byte(text), &repeated); !result.IsError && (err != nil || !reflect.DeepEqual(repeated, result.StructuredContent)) {
		c.t.Errorf("the text is %s, and the structured content %v", text, result.StructuredContent)
	}
	return text, result.IsError
}

func (c mcpClient) mission(name, args string) (mission api.Mission) {
	c.t.Helper()
	if text, isError := c.call(name, args); isError || json.Unmarshal([]byte(text), &mission) != nil {
		c.t.Fatalf("%s gave %s", name, text)
	}
	return mission
}

func (c mcpClient) refuses(name, args, want string) {
	c.t.Helper()
	if text, isError := c.call(name, args); !isError || !strings.Contains(text, want) {
		c.t.Errorf("%s %s gave %s, want an error with %q", name, args, text, want)
	}
}

func mcpStart(agent string) string     { return `{"agent":"` + agent + `","input":"hello"}` }
func mcpID(mission api.Mission) string { return `{"missionId":"` + mission.ID + `"}` }

func TestMCPGoClient(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, mcpPrograms)
	as := func(t *testing.T) *harness.Client {
		c := *server.Client
		c.T = t
		return &c
	}
	echo, hang := server.Echo(), server.CreateAgent("Hang", "--program", "hang")

	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			rest, c := as(t), mcpConnect(t, server.Client, revision)
			mcpToolsAreDescribed(c)
			if text, _ := c.call("list_agents", "{}"); !strings.Contains(text, `{"agentSlug":"`+hang+`","name":"Hang"}`) {
				t.Errorf("the agents are %s", text)
			}
			started := c.mission("start_mission", mcpStart(" "+strings.ToUpper(echo)))
			if done := rest.Finish(started); started.Status != api.Running || !strings.Contains(done.Result, "hello") || !reflect.DeepEqual(c.mission("get_mission", mcpID(started)), done) {
				t.Errorf("started %+v, and REST has %+v", started, done)
			}

			viaMCP := c.mission("start_mission", mcpStart(hang))
			c.refuses("start_mission", mcpStart(hang), "the agent is busy with another turn. Wait")
			if canceled := rest.Cancel(rest.Get(viaMCP)); !reflect.DeepEqual(c.mission("get_mission", mcpID(viaMCP)), canceled) {
				t.Errorf("MCP does not show %+v", canceled)
			}
			viaREST := rest.Start(hang, "hello")
			if read := c.mission("get_mission", mcpID(viaREST)); !reflect.DeepEqual(read, viaREST) {
				t.Errorf("MCP has %+v, and REST %+v", read, viaREST)
			}
			if canceled := c.mission("cancel_mission", mcpID(viaREST)); canceled.Status != api.Canceled || !reflect.DeepEqual(rest.Get(viaREST), canceled) {
				t.Errorf("canceled %+v", canceled)
			}
			c.refuses("cancel_mission", mcpID(viaREST), "mission already finished. There is")
		})
	}

	t.Run("arguments", func(t *testing.T) {
		c := mcpConnect(t, server.Client, "2025-11-25")
		c.refuses("start_mission", mcpStart("Hang"), "agent not found. Call list_agents")
		c.refuses("start_mission", `{"agent":"`+echo+`","input":" "}`, "missing 'input'")
		c.refuses("start_mission", `{"agent":"`+echo+`"}`, `missing properties: ["input"]`)
		c.refuses("start_mission", `{"agent":"`+echo+`","input":7}`, "/properties/input")
		c.refuses("start_mission", `{"agent":"`+echo+`","input":"x","mode":"fast"}`, "execute plan auto")
		c.refuses("start_mission", `{"agent":"`+echo+`","input":"x","title":"y"}`, `additional properties ["title"]`)
		c.refuses("list_agents", `{"all":true}`, "input schema of list_agents")
		c.refuses("get_mission", "null", "missionId")
		c.refuses("get_mission", `{"missionId":"*"}`, "mission not found. Pass")
	})

	t.Run("another user", func(t *testing.T) {
		operator := as(t)
		mission, c := operator.Start(hang, "hello"), mcpConnect(t, onboard(operator, "stranger@example.com").Client, "2025-11-25")
		c.refuses("start_mission", mcpStart(echo), "agent not found")
		c.refuses("get_mission", mcpID(mission), "mission not found")
		c.refuses("cancel_mission", mcpID(mission), "mission not found")
		if text, _ := c.call("list_agents", "{}"); text != `{"agents":[]}` {
			t.Errorf("the agents are %s", text)
		}
		operator.Cancel(mission)
	})

	t.Run("a team at its message limit", func(t *testing.T) {
		team := as(t)
		team.Org = harness.Command[printed](team, "org", "create", "--name", "Team").ID
		agent := team.CreateAgent("Echo", "--program", "echo")
		harness.Command[printed](team, "org", "set-limit", "--messages", "1", "--per", "month")
		c := mcpConnect(t, team, "2025-11-25")
		team.Finish(c.mission("start_mission", mcpStart(agent)))
		resetsAt := harness.JSON(harness.Decode[api.Error](team.Do(http.MethodPost, harness.Missions(agent), `{"input":"x"}`), http.StatusTooManyRequests).ResetsAt)

		_, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "start_mission", Arguments: json.RawMessage(mcpStart(agent))})
		if refused, ok := errors.AsType[*jsonrpc.Error](err); !ok || refused.Code != -32029 || refused.Message != "message limit reached" ||
			string(refused.Data) != `{"code":"message_limit","limit":1,"resetsAt":`+resetsAt+`}` {
			t.Errorf("got %+v", refused)
		}
		mcpConnect(t, team, "2026-07-28").refuses("start_mission", mcpStart(agent), resetsAt)
	})
}

func mcpToolsAreDescribed(c mcpClient) {
	listed, err := c.ListTools(c.t.Context(), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	var got []string
	for _, tool := range listed.Tools {
		var schema struct {
			Type                 string
			Required             []string
			AdditionalProperties *bool
			Properties           map[string]struct{ Type, Description string }
		}
		err := json.Unmarshal([]byte(harness.JSON(tool.InputSchema)), &schema)
		if err != nil || tool.Description == "" || schema.Type != "object" || schema.AdditionalProperties == nil || *schema.AdditionalProperties {
			c.t.Errorf("got %+v", tool)
		}
		for name, property := range schema.Properties {
			if want := cmp.Or(map[string]string{"metadata": "object", "outputSchema": "object", "attachments": "array"}[name], "string"); property.Type != want || property.Description == "" {
				c.t.Errorf("%s has %s: %+v", tool.Name, name, property)
			}
		}
		got = append(got, fmt.Sprint(tool.Name, schema.Required))
	}
	if strings.Join(got, " ") != "cancel_mission[missionId] get_mission[missionId] list_agents[] start_mission[agent input]" {
		c.t.Errorf("the tools are %v", got)
	}
}

func TestMCPResultSaysWhereToAnswer(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) { a.Text("Asked: ", r.Input()) })
	server := harness.Serve(t, "providers: {mock: {kind: openai-chat, baseUrl: '"+model.BaseURL(mockmodel.Chat)+"'}}")
	c := mcpConnect(t, server.Client, "2025-11-25")
	mission := c.mission("start_mission", `{"agent":"`+server.CreateAgent("Planner", "--model", "mock/m")+`","input":"hello","mode":"plan"}`)
	server.Finish(mission)
	if text, _ := c.call("get_mission", mcpID(mission)); !strings.Contains(text, `"kind":"plan_ready"`) || !strings.Contains(text, "POST "+server.URL+harness.Path(mission)+"/messages") {
		t.Errorf("while it waits, got %s", text)
	}
	server.Finish(server.Reply(mission, "go on"))
	if text, _ := c.call("get_mission", mcpID(mission)); strings.Contains(text, "howToAnswer") || !strings.Contains(text, `"turn":2`) {
		t.Errorf("once answered, got %s", text)
	}
}
