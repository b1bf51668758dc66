package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/api"
)

func TestRepliesNameWhatWasIgnored(t *testing.T) {
	t.Parallel()
	const get, post, origin = http.MethodGet, http.MethodPost, "https://app.example.com"
	key := harness.Serve(t, "cors: {origins: ['"+origin+"']}").Client
	c, agent := withToken(key, key.AccountToken), "/v1/agents/"+key.Echo()
	mission := harness.Path(c.Finish(c.Start(c.Echo(), "go")))
	schedule := agent + "/schedules/" + harness.Decode[api.Schedule](c.Do(post, agent+"/schedules", `{"every": "1h", "input": "go"}`), http.StatusCreated).ID
	queued := func() string { return harness.Path(startLater(c)) }
	for _, test := range []struct{ method, path, body, want string }{
		{post, agent + "/missions", `{"input": "go", "whenBusy": "queue", "Title": "a", "effort": "MAX", "metadata": {"any": 1}}`, ""},
		{post, agent + "/missions?wait=5", `{"input": "go", "whenBusy": "queue", "output_schema": {}, "approvals": [], "effort": "hard"}`, "wait, output_schema, approvals, effort"},
		{post, agent + "/missions", `{"input": "go", "whenBusy": "queue", "attachments": [{"data": "aGk=", "type": "text/plain"}]}`, "attachments[0].type"},
		{post, mission + "/messages", `{"input": "go", "whenBusy": "queue", "title": 1, "metadata": {}, "outputSchema": {}}`, "title, metadata, outputSchema"},
		{post, agent + "/schedules", `{"every": "1h", "input": "go", "attachments": []}`, "attachments"},
		{http.MethodPatch, schedule, `{"id": "x", "webhook": {"uri": "x"}}`, "id, webhook.uri"},
		{post, agent + "/schedules", `{"every": "1h", "input": "go", "effort": "hard"}`, "effort"},
		{post, queued() + "/cancel", `{"reason": "late"}`, "reason"},
		{post, queued() + "/cancel", `not JSON`, ""},
		{get, "/v1/missions?limit=1&limit=2&status=failed&status=queued&scope=a&scope=a", "", "limit"},
		{post, agent + "/tokens", `{"scope": "ann", "expires_in": 5}`, "expires_in"},
		{post, "/v1/keys", `{"name": "ci", "scopes": []}`, "scopes"},
		{get, "/v1/missions?metadata.a=b&limit=1&state=failed&metadata[a]=b", "", "metadata[a], state"},
		{get, mission + "/messages?limit=all", "", "limit"},
		{get, agent + "/missions?limit=0", "", "limit"},
		{get, mission + "?wait=99999999999&token=x", "", "token"},
		{get, mission + "/events?after=0&org=&types=text", "", "types"},
	} {
		response := c.Do(test.method, test.path, test.body, "Origin", origin)
		if got := response.Header.Get(api.HeaderIgnored); response.Status >= http.StatusMultipleChoices || got != test.want {
			t.Errorf("%s %s %s: got %d %.200s and %q, want %q", test.method, test.path, test.body, response.Status, response.Body, got, test.want)
		}
		if exposed := response.Header.Get("Access-Control-Expose-Headers"); !strings.Contains(exposed, api.HeaderIgnored) {
			t.Errorf("a page may read only %q", exposed)
		}
	}
	if refused := c.Do(post, agent+"/missions", `{"prompt": "go"}`); refused.Status != http.StatusBadRequest || refused.Header.Get(api.HeaderIgnored) != "prompt" {
		t.Errorf("got %+v", refused)
	}
	replies(t, c.Do(post, agent+"/missions", `{"input": 7}`), http.StatusBadRequest, "invalid JSON: 'input' cannot")
	for _, seconds := range []string{"1.5", "1e300", "-1e300"} {
		replies(t, c.Do(post, agent+"/tokens", `{"scope": "ann", "expiresIn": `+seconds+`}`), http.StatusBadRequest, "invalid 'expiresIn'")
	}
	if refused := c.Do(http.MethodPut, agent+"/files", "text"); refused.Status != http.StatusMethodNotAllowed || refused.Header.Get("Allow") != get {
		t.Errorf("got %+v", refused)
	}
	for _, caller := range []*harness.Client{key, c, withToken(c, "")} {
		replies(t, caller.Do(get, agent+"/mission", ""), http.StatusNotFound, "no such route")
	}
}

func startLater(c *harness.Client) api.Mission {
	c.T.Helper()
	return harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(c.Echo()), `{"input": "go", "startAt": "2090-01-01T00:00:00Z"}`), http.StatusAccepted)
}

func TestAQueuedMissionsStreamSendsItsHeadersAtOnce(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "").Client
	mission := startLater(c)
	response, err := c.Send(http.MethodGet, harness.Path(mission)+"/events", "")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	c.Cancel(mission)
	// Headers that are held back come only with the comment of an idle stream.
	if sent, err := io.ReadAll(response.Body); err != nil || !strings.HasPrefix(string(sent), "id: ") {
		t.Errorf("got %q, %v", sent, err)
	}
}

func TestTheCommandLineSaysWhatToTry(t *testing.T) {
	t.Parallel()
	server, other := harness.Serve(t, ""), harness.Serve(t, "")
	complains(server.Client, `no agent is named "Ecko"; give the name or id of one of yours: `, "mission", "start", "--agent", "Ecko", "go")
	complains(server.Client, "agent not found: `houston agent list` shows", "mission", "start", "--agent", "0123456789abcdef", "go")
	complains(server.Client, "give --org", "agent", "show", "--agent", "0123456789abcdef")
	complains(withToken(server.Client, other.Key), server.URL+" refused HOUSTON_API_KEY", "mission", "list", "--agent", "Echo")
	for variable, command := range map[string][]string{"HOUSTON_API_KEY": {"mission", "list", "--agent", "Echo"}, "HOUSTON_ACCOUNT_TOKEN": {"agent", "list"}} {
		result := harness.Run(t, nil, "", append(command, "--data", other.Dir, "--url", server.URL)...)
		if result.Code != 1 || !strings.Contains(result.Stderr, "the one saved in "+other.Dir) || !strings.Contains(result.Stderr, "or set "+variable) {
			t.Errorf("%s gave %+v", command, result)
		}
	}
}
