package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

// countSchema has a number that a float cannot hold, and a character that Go's encoder escapes.
const countSchema = `{"title":"a<b","type":"object","required":["count"],"properties":{"count":{"type":"integer","maximum":9007199254740993}}}`

func finishTyped(c *harness.Client, agent string, request api.StartRequest) api.Mission {
	c.T.Helper()
	return c.Finish(harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(request)), http.StatusAccepted))
}

func wantOutput(t *testing.T, mission api.Mission, want string) {
	t.Helper()
	if mission.Status != api.Completed || string(mission.Output) != want {
		t.Errorf("got %s with the output %.200s and the error %q, want %.200s", mission.Status, mission.Output, mission.Error, want)
	}
}

func wantMisfit(t *testing.T, mission api.Mission, why string) {
	t.Helper()
	if mission.Status != api.Failed || mission.Output != nil || !strings.Contains(mission.Error, "does not fit the output schema: "+why) {
		t.Errorf("got %s with the output %s and the error %q, want %q", mission.Status, mission.Output, mission.Error, why)
	}
}

func TestAMissionsSchemaHoldsForAllItsTurns(t *testing.T) {
	t.Parallel()
	c, receiver := harness.Serve(t, webhookAllow).Client, newWebhookReceiver(t)
	const answer, output = "Here:\n```json\n{\"count\": 9007199254740993}\n```", `{"count":9007199254740993}`
	mission := finishTyped(c, c.Echo(), api.StartRequest{
		Input: answer, OutputSchema: json.RawMessage(countSchema), Metadata: api.Metadata{"ticket": "4711"}, Webhook: &api.Webhook{URL: receiver.url, Secret: webhookSecret},
	})
	if wantOutput(t, mission, output); mission.Result != answer {
		t.Errorf("the result is %q", mission.Result)
	}
	if sent := receiver.answer(http.StatusOK).Mission; string(sent.Output) != output || sent.Metadata["ticket"] != "4711" {
		t.Errorf("the webhook has %+v", sent)
	}
	frames := c.Events(mission, 0).Rest()
	wantOutput(t, *frames[len(frames)-1].Mission, output)

	again := c.Reply(mission, `{"count": 9007199254740994}`)
	if again.Output != nil {
		t.Errorf("a running mission has the output %s", again.Output)
	}
	wantMisfit(t, c.Finish(again), `at "/count": maximum`)
	if sent := receiver.answer(http.StatusOK).Mission; sent.Output != nil || sent.Metadata["ticket"] != "4711" {
		t.Errorf("the webhook has %+v", sent)
	}

	// This ending is too large for the log.
	large := `{"count":1,"note":"` + strings.Repeat("x", 400<<10) + `"}`
	wantOutput(t, c.Finish(c.Reply(mission, large)), large)
	if sent := receiver.answer(http.StatusOK).Mission; string(sent.Output) != large {
		t.Errorf("the webhook has an output of %d bytes", len(sent.Output))
	}

	wantOutput(t, finishTyped(c, c.Echo(), api.StartRequest{Input: "null", OutputSchema: json.RawMessage(`{}`)}), "null")
	wantOutput(t, finishTyped(c, c.Echo(), api.StartRequest{Input: "{}", OutputSchema: json.RawMessage(`null`)}), "")
	for schema, want := range map[string]string{`{"type":"text"}`: `at \"/type\"`, `"{}"`: "JSON object", `{"$ref":"other.json"}`: "own parts", `false`: "JSON object"} {
		replies(t, c.Do(http.MethodPost, harness.Missions(c.Echo()), `{"input":"x","outputSchema":`+schema+`}`), http.StatusBadRequest, want)
	}
}

func TestAMissionsSchemaOutlastsAWaitAKillAndAQuestion(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch {
		case r.Steps() == 0:
			a.ToolCall("wait", "wait_for_signal", `{"name": "go"}`)
		case r.Steps() == 1:
			a.ToolCall("ask", "ask_user", `{"question": "How many?"}`)
		case strings.Contains(r.Input(), "was not accepted"):
			a.Text(`{"count": 2}`)
		default:
			a.Text("Two.")
		}
	})
	server := harness.Serve(t, "providers: {mock: {kind: openai-chat, baseUrl: '"+model.BaseURL(mockmodel.Chat)+"', contextWindow: 1000000}}")
	c := server.Client
	// The log keeps only an outline of so large a command, which has no schema.
	start := api.StartRequest{Input: strings.Repeat("x ", 200<<10), OutputSchema: json.RawMessage(countSchema)}
	agent := c.CreateAgent("Counter", "--model", "mock/m", "--tools", "time")
	mission := harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(start)), http.StatusAccepted)
	c.Events(mission, 0).Until(api.FrameWaiting)
	server.Restart()
	harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Path(mission)+"/signals/go", ""), http.StatusAccepted)
	if mission = c.Finish(mission); mission.PendingInteraction == nil || mission.Output != nil {
		t.Fatalf("got %s with the output %s and the error %q, want a question", mission.Status, mission.Output, mission.Error)
	}
	wantOutput(t, c.Finish(c.Reply(mission, "Two.")), `{"count":2}`)
}

func TestAnAgentsSchemaIsTheDefault(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "delegate", Args: `{"agent": "Counter", "input": "So:\n` + "```" + `\n{ \"count\": 7 }\n` + "```" + `"}`}}))
	c := harness.Serve(t, "providers: {mock: {kind: openai-chat, baseUrl: '"+model.BaseURL(mockmodel.Chat)+"'}}").Client
	agent := c.CreateAgent("Counter", "--program", "echo", "--output-schema", harness.WriteConfig(t, "\uFEFF"+strings.ReplaceAll(countSchema, ",", ",\r\n ")))
	prints(c, "outputSchema "+countSchema, "agent", "show", "--agent", agent)
	wantOutput(t, c.Finish(c.Start(agent, `{"count": 1}`)), `{"count":1}`)
	wantMisfit(t, c.Finish(c.Start(agent, "One.")), "it is not JSON")
	wantOutput(t, finishTyped(c, agent, api.StartRequest{Input: "[1]", OutputSchema: json.RawMessage(`{"type":"array"}`)}), "[1]")

	parent := c.Finish(c.Start(c.CreateAgent("Lead", "--model", "mock/m", "--delegate", agent), "Count"))
	if !strings.Contains(parent.Result, `{"count":7}`) || strings.Contains(parent.Result, "So:") || parent.Output != nil {
		t.Errorf("the parent ended as %+v", parent)
	}

	complains(c, `--output-schema: at "/required"`, "agent", "change", "--agent", agent, "--output-schema", `{"required": "count"}`)
	complains(c, "takes a file, or JSON", "agent", "change", "--agent", agent, "--output-schema", "absent.json")
	update := fmt.Sprintf(`{"agent": {"id": %q, "settings": {"outputSchema": "[]"}}, "updateMask": "settings.outputSchema"}`, agent)
	replies(t, withToken(c, c.AccountToken).Do(http.MethodPost, "/houston.manage.v1.AgentService/UpdateAgent", update), http.StatusBadRequest, "invalid 'outputSchema'")
	prints(c, "outputSchema {", "agent", "change", "--agent", agent, "--role", "Clerk")
	prints(c, `"outputSchema":""`, "agent", "change", "--agent", agent, "--output-schema", "", "--json")
	wantOutput(t, c.Finish(c.Start(agent, "One.")), "")
}

func TestAProgramReadsItsAttachmentsWithOrWithoutTheWorkspace(t *testing.T) {
	t.Parallel()
	const read = `[sh, -c, 'p=${HOUSTON_ATTACHMENTS#*\"path\":\"}; cat "${p%%\"*}"; echo " $HOUSTON_ATTACHMENTS"']`
	c := harness.Serve(t, "programs: {alone: {command: "+read+"}, within: {workspace: true, command: "+read+"}}").Client
	for _, program := range []string{"alone", "within"} {
		mission := finishTyped(c, c.CreateAgent(program, "--program", program), api.StartRequest{Input: "go", Attachments: []api.Attachment{{Name: "a $b.txt", Data: []byte("hi")}}})
		if !strings.HasPrefix(mission.Result, `hi [{"name":"a $b.txt","mediaType":"text/plain","size":2,"path":"/`) {
			t.Errorf("%s gave %+v", program, mission)
		}
	}
}

func TestSchedulesGiveTheirMissionsMetadataAndASchema(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	schedule := func(verb string, args ...string) []string {
		return append([]string{"schedule", verb, "--agent", "echo"}, args...)
	}
	created := harness.Command[api.Schedule](c, schedule("create", "--every", "1s", "--metadata", "job=a=b,c", "--output-schema", countSchema, `{"count": 1}`)...)
	harness.Eventually(t, "it has run", func() bool {
		created = harness.Command[api.Schedule](c, schedule("get", created.ID)...)
		return created.LastRun != nil
	})
	mission := c.Finish(api.Mission{ID: created.LastRun.MissionID, AgentSlug: created.AgentSlug})
	if wantOutput(t, mission, `{"count":1}`); mission.Metadata["job"] != "a=b,c" {
		t.Errorf("the metadata is %v", mission.Metadata)
	}
	prints(c, `metadata {"job":"a=b,c"} outputSchema {"title"`, schedule("pause", created.ID)...)
	path := "/v1/agents/" + created.AgentSlug + "/schedules/" + created.ID
	replies(t, c.Do(http.MethodPatch, path, `{"metadata": {"n": 1}, "outputSchema": null}`), http.StatusOK, `"metadata":{"n":"1"},"outputSchema":{"title"`)
	replies(t, c.Do(http.MethodPatch, path, `{"outputSchema": {"type": 1}}`), http.StatusBadRequest, "invalid 'outputSchema'")
	replies(t, c.Do(http.MethodPatch, path, `{"metadata": {"": "x"}}`), http.StatusBadRequest, "'metadata'")
	complains(c, "KEY=VALUE", schedule("update", created.ID, "--metadata", "job")...)
	if got := harness.Command[api.Schedule](c, schedule("update", created.ID, "--metadata", "", "--output-schema", "")...); got.Metadata != nil || got.OutputSchema != nil {
		t.Errorf("clearing left %+v", got)
	}

	// The largest record must be readable from the leader.
	largest := api.ScheduleRequest{Every: "1h", Metadata: api.Metadata{}, OutputSchema: json.RawMessage(`{"title":"` + strings.Repeat(`\"`, 16<<10-6) + `"}`)}
	for i := range api.MaxMetadataKeys {
		largest.Metadata[fmt.Sprintf("%064d", i)] = strings.Repeat("\x01", api.MaxMetadataValue)
	}
	largest.Input = strings.Repeat("\x01", 100<<10-api.MaxMetadataKeys*(api.MaxMetadataKey+api.MaxMetadataValue))
	schedules := "/v1/agents/" + created.AgentSlug + "/schedules"
	replies(t, c.Do(http.MethodPost, schedules, harness.JSON(largest)), http.StatusCreated, "")
	replies(t, c.Do(http.MethodGet, schedules, ""), http.StatusOK, `"every":"1h"`)
	largest.Input += "x"
	replies(t, c.Do(http.MethodPost, schedules, harness.JSON(largest)), http.StatusBadRequest, "counting its 'metadata'")
}

func TestApplyTakesSchemasAsYAMLOrJSON(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	apply := func(schema, more string) []string {
		return []string{"apply", "-f", harness.WriteConfig(t, "agents:\n  - name: Counter\n    program: echo\n    outputSchema: &count "+schema+
			"\n    schedules: [{name: Daily, cron: '@daily', input: '{}'"+more+"}]\n")}
	}
	const more = ", metadata: {team: 007, late: True, note: null}, outputSchema: *count"
	const asYAML = `
      title: a<b
      type: object
      required: [count]
      properties:
        count: {type: integer, maximum: 9007199254740993}`
	prints(c, "1 created", apply(asYAML, more)...)
	prints(c, "outputSchema "+countSchema, "agent", "show", "--agent", "Counter")
	prints(c, `metadata {"late":"true","team":"007"} outputSchema {"title"`, "schedule", "get", "--agent", "Counter", "Daily")
	for _, same := range []string{asYAML, countSchema, "|\n      " + countSchema} {
		prints(c, "0 changed, 0 removed, 1 unchanged", apply(same, more)...)
	}
	complains(c, `:4: agents.outputSchema: at "/type"`, apply("{type: text}", "")...)
	complains(c, "is over 512 bytes", append(apply("", ", metadata: {note: "+strings.Repeat("x", 513)+"}"), "--dry-run")...)
	prints(c, "1 changed", apply("", "")...)
	prints(c, `"outputSchema":""`, "agent", "show", "--agent", "Counter", "--json")
	if got := harness.Command[api.Schedule](c, "schedule", "get", "--agent", "Counter", "Daily"); got.Metadata != nil || got.OutputSchema != nil {
		t.Errorf("the schedule kept %+v", got)
	}
}

func TestMCPTakesDataAndSearchesOnRequest(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	c, echo := mcpConnectTo(t, server.Client, "/mcp?tools=all", "2025-11-25"), server.Echo()
	start := func(input, more string) string {
		return fmt.Sprintf(`{"agent": %q, "input": %q, %s}`, echo, input, more)
	}
	typed := c.mission("start_mission", start(`{"count": 9007199254740993}`,
		`"metadata": {"ticket": 4711}, "attachments": [{"name": "a.txt", "data": "aGk="}], "outputSchema": `+countSchema))
	server.Finish(typed)
	wantOutput(t, c.mission("get_mission", mcpID(typed)), `{"count":9007199254740993}`)
	replies(t, server.Do(http.MethodGet, harness.Path(typed)+"/events", ""), http.StatusOK, `"path":"attachments/a.txt"`)
	failed := server.Finish(c.mission("start_mission", start("Prose", `"metadata": {"ticket": "12"}, "outputSchema": {}`)))
	c.refuses("start_mission", start("x", `"outputSchema": {"type": "text"}`), "invalid 'outputSchema'")
	c.refuses("start_mission", start("x", `"attachments": [{"name": "a", "content": "x"}]`), `additional properties ["content"]`)

	search := func(args string, want ...api.Mission) api.MissionList {
		t.Helper()
		var page api.MissionList
		text, isError := c.call("search_missions", args)
		if isError || json.Unmarshal([]byte(text), &page) != nil || len(page.Missions) != len(want) || (len(want) > 0 && page.Missions[0].ID != want[0].ID) {
			t.Fatalf("%s gave %s", args, text)
		}
		return page
	}
	search(`{"metadata": {"ticket": 4711}}`, typed)
	search(`{"createdBefore": "2020-01-01T00:00:00Z"}`)
	if found := search(`{"status": "failed", "q": "PROSE", "agent": "`+echo+`"}`, failed).Missions[0]; found.Error != failed.Error || found.Metadata["ticket"] != "12" {
		t.Errorf("the summary is %+v", found)
	}
	search(`{"cursor": "`+search(`{"limit": 1}`, failed).NextCursor+`"}`, typed)
	c.refuses("search_missions", `{"createdAfter": "yesterday"}`, "invalid 'createdAfter'")
	replies(t, server.Do(http.MethodPost, "/mcp?tools=some", "{}"), http.StatusBadRequest, "invalid 'tools'")
}
