package e2e

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

// a2aSame compares JSON. Names give, in pairs, what the placeholders in want stand for.
func a2aSame(t *testing.T, got, want string, names ...string) {
	t.Helper()
	var a, b any
	want = strings.NewReplacer(names...).Replace(want)
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		t.Errorf(" got %s\nwant %s", got, want)
	}
}

func a2aNames(m api.Mission, layout string) []string {
	return []string{"$TASK", m.ID, "$CONTEXT", m.ConversationID, "$BEGAN", m.CreatedAt.Format(layout), "$ENDED", m.CompletedAt.Format(layout)}
}

func TestA2A(t *testing.T) {
	t.Parallel()
	model := a2aStartModel(t)
	server := harness.Serve(t, model.config+"programs:\n  silent: {command: [sh, -c, 'cat >/dev/null']}\n")
	run := func(name string, dialect a2aDialect, test func(*testing.T, *a2aPeer), flags ...string) {
		t.Run(name, func(t *testing.T) {
			test(t, a2aNewPeer(t, server.Client, dialect, flags...))
		})
	}
	run("the card", a2aOld, a2aCheckCard, "--model", "mock/any", "--role", "Analyst", "--description", "Writes reports.", "--instructions", "secret")
	run("HTTP statuses", a2aOld, a2aCheckStatuses)
	run("malformed requests", a2aOld, a2aCheckMalformed)
	run("shapes of 0.3", a2aOld, func(t *testing.T, p *a2aPeer) { a2aCheckOldShapes(t, p, model) })
	run("shapes of 1.0", a2aNew, func(t *testing.T, p *a2aPeer) { a2aCheckNewShapes(t, p, model) })
	run("ListTasks", a2aNew, a2aCheckList)
	run("an empty result", a2aOld, func(t *testing.T, p *a2aPeer) {
		s := p.open(p.stream, a2aMessage("hello", "{}")).ends("completed", "")
		if got := string(p.call(p.get, a2aID(s.task.ID)).Result); s.updates != 1 || !strings.Contains(got, `"parts":[{"kind":"text","text":""}]`) {
			t.Errorf("got %s after %q", got, s.raw)
		}
	}, "--program", "silent")
	run("no provider", a2aOld, func(t *testing.T, p *a2aPeer) {
		response := p.call(p.send, a2aMessage("hello", "{}"))
		response.refused(t, -32602, "")
		a2aSame(t, string(response.Error.Data), `{"code":"no_provider"}`)
	}, "--model", "anthropic/any")
	t.Run("a team with a message limit", func(t *testing.T) {
		team := *server.Client
		team.T = t
		team.Org = harness.Command[struct{ ID string }](&team, "org", "create", "--name", "Team").ID
		p := a2aNewPeer(t, &team, a2aOld)
		harness.Command[struct{}](&team, "org", "set-limit", "--messages", "1", "--per", "month")
		p.task(p.send, a2aMessage("hello", p.wait))
		refused := harness.Decode[api.Error](p.Do(http.MethodPost, harness.Missions(p.agent), `{"input":"more"}`), http.StatusTooManyRequests)
		response := p.call(p.send, a2aMessage("more", "{}"))
		response.refused(t, -32029, "message limit reached")
		a2aSame(t, string(response.Error.Data), `{"code":"message_limit","limit":1,"resetsAt":`+harness.JSON(refused.ResetsAt)+`}`)
	})
	a2aInBoth(t, "refusals", server.Client, a2aCheckRefusals)
	a2aInBoth(t, "one mission on two surfaces", server.Client, a2aCheckWithREST)
	a2aInBoth(t, "with MCP", server.Client, a2aCheckWithMCP)
	a2aInBoth(t, "a repeat starts nothing", server.Client, func(t *testing.T, p *a2aPeer) {
		input := "hold " + t.Name()
		params, key := a2aMessage(input, p.noWait), []string{"Idempotency-Key", "once"}
		first, again := p.task(p.send, params, key...), p.open(p.stream, params, key...).until("first half, ")
		model.release(input)
		again.ends(p.completed, "first half, second half")
		late := p.open(p.stream, params, key...)
		if late.rest(); again.task.ID != first.ID || late.task.ID != first.ID || late.task.result() != "first half, second half" {
			t.Errorf("task %s was repeated as %q and %q", first.ID, again.raw, late.raw)
		}
		p.call(p.send, a2aMessage("other", "{}"), key...).refused(t, -32602, "Idempotency-Key")
	})
}

func a2aCheckCard(t *testing.T, p *a2aPeer) {
	const path = "/.well-known/agent-card.json"
	const shared = `"name":"Scribe","description":"Writes reports.","version":"$VERSION",
		"capabilities":{"streaming":true,"pushNotifications":true},"defaultOutputModes":["text/plain","application/json"],
		"defaultInputModes":["text/plain","application/json","image/png","image/jpeg","image/gif","image/webp","application/pdf","*/*"],
		"skills":[{"id":"mission","name":"Analyst","description":"Writes reports.","tags":["mission"]}],
		"securityRequirements":[{"schemes":{"bearer":{}}}],"supportedInterfaces":[{"url":"$URL","protocolBinding":"JSONRPC","protocolVersion":"1.0"}`
	pure := p.Do(http.MethodGet, p.path+path, "", "A2A-Version", "1.0")
	names := []string{"$URL", p.URL + p.path, "$VERSION", harness.Decode[struct{ Version string }](pure, http.StatusOK).Version}
	a2aSame(t, pure.Body, `{`+shared+`],"securitySchemes":{"bearer":{"httpAuthSecurityScheme":{"scheme":"bearer"}}}}`, names...)
	for _, path := range []string{path, "", "/", "/.well-known" + path, path + path} {
		a2aSame(t, p.Do(http.MethodGet, p.path+path, "").Body, `{`+shared+`,{"url":"$URL","protocolBinding":"JSONRPC","protocolVersion":"0.3"}],
			"url":"$URL","protocolVersion":"0.3.0","preferredTransport":"JSONRPC","security":[{"bearer":[]}],
			"securitySchemes":{"bearer":{"type":"http","scheme":"bearer","httpAuthSecurityScheme":{"scheme":"bearer"}}}}`, names...)
	}

	cached := func(version string) int {
		return p.Do(http.MethodGet, p.path+path, "", "A2A-Version", version, "If-None-Match", pure.Header.Get("ETag")).Status
	}
	same, other := cached("1.0"), cached("0.3")
	harness.Command[struct{}](&p.Client, "agent", "change", "--agent", p.agent, "--description", "Reads reports.")
	if changed := cached("1.0"); same != http.StatusNotModified || other != http.StatusOK || changed != http.StatusOK || pure.Header.Get("Cache-Control") != "private, max-age=300" {
		t.Errorf("with %v, the same card got %d, the other version's %d and a changed one %d", pure.Header, same, other, changed)
	}
}

func a2aCheckStatuses(t *testing.T, p *a2aPeer) {
	const nobody = "0123456789abcdef"
	own, body := "/a2a/"+p.PersonalOrg+"/", a2aRequest(p.get, a2aID("none"))
	for _, test := range []struct {
		path, header, value string
		status              int
		want                string
	}{
		{p.path, "Authorization", "", 401, `{"error":"missing bearer token"}`},
		{p.path, "X-Houston-Org", nobody, 403, `{"error":"not a member","code":"not_member"}`},
		{"/a2a/" + nobody + "/" + p.agent, "Accept", "*/*", 403, `{"error":"org mismatch"}`},
		{own + "Scribe", "Accept", "*/*", 404, `{"error":"agent not found"}`},
	} {
		for _, got := range []harness.Response{
			p.Do(http.MethodPost, test.path, body, test.header, test.value),
			p.Do(http.MethodGet, test.path+"/.well-known/agent-card.json", "", test.header, test.value),
		} {
			a2aSame(t, string(harness.Decode[json.RawMessage](got, test.status)), test.want)
		}
	}
	harness.Decode[api.Error](p.Do(http.MethodGet, own+nobody+"/.well-known/agent-card.json", ""), http.StatusNotFound)
	p.path = own + nobody + "/"
	p.call(p.send, a2aMessage("hello", "{}")).refused(t, -32602, "agent not found")
}

func a2aCheckMalformed(t *testing.T, p *a2aPeer) {
	post := func(body string) a2aResponse {
		return harness.Decode[a2aResponse](p.Do(http.MethodPost, p.path, body), http.StatusOK)
	}
	valid := a2aRequest(p.send, a2aMessage("hello", p.wait))
	post("["+valid+"]").refused(t, -32600, "batch")
	post(strings.Repeat("[", 500_000)).refused(t, -32700, "parse error")
	post(valid+strings.Repeat(" ", api.MaxBody+1-len(valid))).refused(t, -32600, "1 MiB")
	p.open(p.stream, a2aMessage(strings.Repeat("x", api.MaxBody), "{}"), "Accept", "text/event-stream").rest().refused(t, -32600, "1 MiB")
	p.call("tasks/send", "{}").refused(t, -32601, "tasks/send")
	p.call(p.send, `{"message":{"parts":[{"text":5}]}}`).refused(t, -32602, "message.parts.text")
	p.call(p.send, `{"message":{"parts":[]}}`).refused(t, -32602, "missing 'input'")
	p.call(p.send, `{"message":{"parts":[{"text":"see"},{"kind":"video"}]}}`).refused(t, -32602, "unknown kind")
	p.call(p.send, a2aMessage("hello", `{"historyLength":-1}`)).refused(t, -32602, "historyLength")

	numbered := "\uFEFF" + strings.Replace(valid, `"r1"`, "9007199254740993", 1)
	if got := post(numbered + strings.Repeat(" ", api.MaxBody-len(numbered))); string(got.ID) != "9007199254740993" || got.event(t).result() != "You said hello" {
		t.Errorf("the largest body got %s", harness.JSON(got))
	}
	got := p.Do(http.MethodPost, p.path, strings.Replace(valid, `"id":"r1",`, "", 1))
	started := missionList(&p.Client, p.agent, "").Missions
	if got.Status != http.StatusNoContent || len(started) != 2 {
		t.Errorf("a notification got %d %s, and there are %d missions", got.Status, got.Body, len(started))
	}
}

func a2aCheckOldShapes(t *testing.T, p *a2aPeer, model *a2aModel) {
	const (
		task     = `{"id":"$TASK","contextId":"$CONTEXT","kind":"task","history":[],`
		update   = `{"taskId":"$TASK","contextId":"$CONTEXT",`
		artifact = `{"artifactId":"$TASK-result","name":"result","parts":[{"kind":"text","text":`
	)
	s := p.open(p.stream, a2aMessage("hold old", "{}")).until("first half, ")
	model.release("hold old")
	s.ends("completed", "first half, second half")
	names := a2aNames(p.Get(p.mission(s.task.ID)), time.RFC3339)
	a2aSame(t, s.raw[0], task+`"status":{"state":"working","timestamp":"$BEGAN"}}`, names...)
	a2aSame(t, s.raw[1], update+`"kind":"artifact-update","append":false,"lastChunk":false,"artifact":`+artifact+`"first half, "}]}}`, names...)
	a2aSame(t, s.raw[len(s.raw)-1], update+`"kind":"status-update","final":true,"status":{"state":"completed","timestamp":"$ENDED"}}`, names...)
	a2aSame(t, string(p.call(p.get, a2aID(s.task.ID)).Result),
		task+`"status":{"state":"completed","timestamp":"$ENDED"},"artifacts":[`+artifact+`"first half, second half"}]}]}`, names...)
	p.open(p.subscribe, a2aID(s.task.ID)).ends("completed", "first half, second half")

	mixed := `{"message":{"role":"user","parts":[{"kind":"text","text":"a"},{"kind":"file","file":{"uri":"urn:report"}},{"kind":"text","text":"b"}]}}`
	sent := p.call(p.send, mixed)
	mission := p.Finish(p.mission(sent.event(t).ID))
	if a2aSame(t, string(sent.Result), task+`"status":{"state":"working","timestamp":"$BEGAN"}}`, a2aNames(mission, time.RFC3339)...); mission.Result != "You said a\nLinked file: urn:report\nb" {
		t.Errorf("mixed parts gave %q", mission.Result)
	}

	failed := p.call(p.send, a2aMessage("fail", p.wait))
	mission = p.Get(p.mission(failed.event(t).ID))
	a2aSame(t, string(failed.Result), task+`"status":{"state":"failed","timestamp":"$ENDED","message":{"kind":"message","messageId":"$TASK-1-status",
		"taskId":"$TASK","contextId":"$CONTEXT","role":"agent","parts":[{"kind":"text","text":`+harness.JSON(mission.Error)+`}]}}}`, a2aNames(mission, time.RFC3339)...)
}

func a2aCheckNewShapes(t *testing.T, p *a2aPeer, model *a2aModel) {
	const (
		task     = `{"id":"$TASK","contextId":"$CONTEXT",`
		update   = `{"taskId":"$TASK","contextId":"$CONTEXT",`
		artifact = `{"artifactId":"$TASK-result","name":"result","parts":[{"text":`
	)
	s := p.open(p.stream, a2aMessage("hold new", "{}")).until("first half, ")
	model.release("hold new")
	s.ends(p.completed, "first half, second half")
	names := a2aNames(p.Get(p.mission(s.task.ID)), "2006-01-02T15:04:05.000Z")
	a2aSame(t, s.raw[0], `{"task":`+task+`"status":{"state":"TASK_STATE_WORKING","timestamp":"$BEGAN"}}}`, names...)
	a2aSame(t, s.raw[1], `{"artifactUpdate":`+update+`"append":false,"lastChunk":false,"artifact":`+artifact+`"first half, "}]}}}`, names...)
	a2aSame(t, s.raw[len(s.raw)-1], `{"statusUpdate":`+update+`"status":{"state":"TASK_STATE_COMPLETED","timestamp":"$ENDED"}}}`, names...)
	a2aSame(t, string(p.call(p.get, a2aID(s.task.ID)).Result),
		task+`"status":{"state":"TASK_STATE_COMPLETED","timestamp":"$ENDED"},"artifacts":[`+artifact+`"first half, second half"}]}]}`, names...)

	finished := a2aMember("taskId", s.task.ID)
	p.open(p.subscribe, a2aID(s.task.ID)).rest().refused(t, -32004, "finished")
	p.call(p.send, a2aMessage("more", "{}", finished)).refused(t, -32004, "contextId")
	p.call(p.send, a2aMessage("more", "{}", finished, a2aMember("contextId", "another"))).refused(t, -32602, "contextId")
	p.call(p.get, a2aID(s.task.ID), "A2A-Version", "2.0").refused(t, -32009, "not supported")
}

func a2aCheckRefusals(t *testing.T, p *a2aPeer) {
	const busy = "the agent is busy with another turn"
	held := p.task(p.send, a2aMessage("hold on", p.noWait))
	p.call(p.send, a2aMessage("more", "{}")).refused(t, -32000, busy)
	p.call(p.send, a2aMessage("more", "{}", a2aMember("taskId", held.ID))).refused(t, -32000, busy)
	s := p.open(p.stream, a2aMessage("more", "{}"))
	if s.rest().refused(t, -32000, busy); len(s.raw) != 1 {
		t.Errorf("an error came after %q", s.raw)
	}
	if got := p.task(p.cancel, a2aID(held.ID)); got.Status.State != p.canceled || got.Artifacts != nil {
		t.Errorf("cancel gave %+v", got)
	}
	p.call(p.cancel, a2aID(held.ID)).refused(t, -32002, "task is not cancelable")
	p.call(p.send, a2aMessage(" ", "{}")).refused(t, -32602, "missing 'input'")
	p.call(p.send, a2aMessage("more", "{}", a2aMember("contextId", strings.Repeat("x", 257)))).refused(t, -32602, "contextId")

	// To another agent, the task does not exist.
	p.path = "/a2a/" + p.PersonalOrg + "/" + p.Echo()
	p.call(p.get, a2aID(held.ID)).refused(t, -32001, "task not found")
	p.call(p.cancel, a2aID(held.ID)).refused(t, -32001, "task not found")
	p.call(p.send, a2aMessage("more", "{}", a2aMember("taskId", held.ID))).refused(t, -32001, "task not found")
	p.open(p.subscribe, a2aID(held.ID)).rest().refused(t, -32001, "task not found")
}

func a2aCheckWithMCP(t *testing.T, p *a2aPeer) {
	c := mcpConnect(t, &p.Client, "2025-11-25")
	viaA2A := mcpID(p.mission(p.task(p.send, a2aMessage("hold on", p.noWait)).ID))
	if read, canceled := c.mission("get_mission", viaA2A), c.mission("cancel_mission", viaA2A); read.Status != api.Running || canceled.Status != api.Canceled {
		t.Errorf("MCP read A2A's task as %+v, and canceled it as %+v", read, canceled)
	}

	viaMCP := c.mission("start_mission", `{"agent":"`+p.agent+`","input":"hold on"}`)
	if got := p.task(p.get, a2aID(viaMCP.ID)); got.ContextID != viaMCP.ConversationID {
		t.Errorf("%+v is the task %+v", viaMCP, got)
	}
	s := p.open(p.subscribe, a2aID(viaMCP.ID)).until("first half, ")
	p.task(p.cancel, a2aID(viaMCP.ID))
	if s.ends(p.canceled, ""); c.mission("get_mission", mcpID(viaMCP)).Status != api.Canceled {
		t.Error("MCP does not show that A2A canceled its mission")
	}
}

func a2aCheckWithREST(t *testing.T, p *a2aPeer) {
	mission := p.Finish(p.Start(p.agent, "hello"))
	if got := p.task(p.get, a2aID(mission.ID)); got.result() != "You said hello" || got.ContextID != mission.ConversationID {
		t.Fatalf("%+v is the task %+v", mission, got)
	}
	next := p.task(p.send, a2aMessage("recall", p.wait, a2aMember("contextId", mission.ConversationID)))
	if next.ID == mission.ID || next.ContextID != mission.ConversationID || next.result() != "I remember" {
		t.Fatalf("a new task in the context of %+v is %+v", mission, next)
	}
	if p.a2aDialect == a2aOld {
		p.open(p.stream, a2aMessage("recall", "{}", a2aMember("taskId", mission.ID))).ends("completed", "I remember")
		if text := harness.Fold(t, p.Events(mission, 0).Rest()); text != "I remember" {
			t.Errorf("REST streams %q of the turn that A2A added", text)
		}
	}

	// A follow-up's stream has nothing of earlier turns, and its task has the time of its own start.
	ended := p.Get(p.mission(next.ID))
	p.Reply(ended, "hold on")
	s := p.open(p.subscribe, a2aID(next.ID)).until("first half, ")
	began, err := time.Parse(time.RFC3339, s.task.Status.Timestamp)
	if precision := map[a2aDialect]time.Duration{a2aOld: time.Second}[p.a2aDialect]; err != nil || began.Before(ended.CompletedAt.Truncate(precision)) || len(s.raw) != 2 {
		t.Errorf("after a turn that ended at %v, got %q", ended.CompletedAt, s.raw)
	}
	p.Cancel(ended)
	s.ends(p.canceled, "")

	frames := p.Events(p.Reply(mission, "hold on"), 0)
	p.task(p.cancel, a2aID(mission.ID))
	if all := frames.Rest(); all[len(all)-1].Mission.Status != api.Canceled {
		t.Errorf("REST streams %s of a mission that A2A canceled", harness.JSON(all))
	}
}
