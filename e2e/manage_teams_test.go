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

// printed has the fields that management commands print with --json.
type printed struct{ ID, OrgID, AccountToken, Key, Name string }

// teammate is a user whom the operator made with the CLI, holding a key of their own.
type teammate struct {
	*harness.Client
	id, keyID string
}

func onboard(operator *harness.Client, email string) teammate {
	operator.T.Helper()
	user := harness.Command[printed](operator, "user", "create", "--email", email)
	client := &harness.Client{T: operator.T, URL: operator.URL, AccountToken: user.AccountToken, PersonalOrg: user.OrgID}
	key := harness.Command[printed](client, "key", "create", "--name", "test")
	client.Key = key.Key
	return teammate{client, user.ID, key.ID}
}

// prints runs a command that must succeed and print something, with spaces counted as one.
func prints(c *harness.Client, want string, args ...string) {
	c.T.Helper()
	if result := c.CLI(args...); result.Code != 0 || !strings.Contains(strings.Join(strings.Fields(result.Stdout), " "), want) {
		c.T.Errorf("%s: got %+v, want %q", args, result, want)
	}
}

// complains runs a command that must fail and say why.
func complains(c *harness.Client, want string, args ...string) {
	c.T.Helper()
	if result := c.CLI(args...); result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, want) {
		c.T.Errorf("%s: got %+v, want a failure with %q", args, result, want)
	}
}

func replies(t *testing.T, response harness.Response, status int, want string) {
	t.Helper()
	if response.Status != status || !strings.Contains(response.Body, want) {
		t.Errorf("got %d %.300s, want %d %s", response.Status, response.Body, status, want)
	}
}

func TestATeamFromFoundingToRemoval(t *testing.T) {
	t.Parallel()
	const org, agent = "00000000000000a1", "00000000000000b2"
	operator := harness.Serve(t, "programs: {shout: {command: [tr, a-z, A-Z], orgs: ["+org+"]}, secret: {command: [cat]}}").Client
	owner, member := onboard(operator, "Owner@Example.com"), onboard(operator, "member@example.com")
	complains(operator, "already has this email", "user", "create", "--email", "OWNER@example.com")
	complains(owner.Client, "only the operator", "user", "list")
	prints(operator, owner.id+" owner@example.com "+owner.PersonalOrg, "user", "list")
	prints(operator, "email new@example.com", "user", "change", "--user", member.id, "--email", "new@example.com")
	prints(member.Client, "email new@example.com", "user", "show")

	prints(owner.Client, "id "+org, "org", "create", "--name", "Helpdesk", "--id", org)
	owner.Org, member.Org = org, org
	prints(owner.Client, "name Support kind team", "org", "change", "--name", "Support")
	prints(owner.Client, "programs echo, shout", "agent", "choices")
	complains(owner.Client, "(open: echo, shout)", "agent", "create", "--name", "Spy", "--program", "secret")
	owner.CreateAgent("Shouter", "--program", "shout", "--id", agent)
	complains(member.Client, "houston: not a member", "agent", "list")

	prints(owner.Client, "role user", "org", "add-member", "--user", member.id, "--role", "User")
	complains(owner.Client, "already a member, with the role owner", "org", "add-member", "--user", owner.id, "--role", "user")
	complains(owner.Client, "role is now user", "org", "set-role", "--user", member.id, "--role", "owner", "--from", "admin")
	prints(owner.Client, "role admin", "org", "set-role", "--user", member.id, "--role", "admin")
	prints(owner.Client, "role user", "org", "set-role", "--user", member.id, "--role", "user")
	prints(member.Client, owner.id+" owner@example.com owner", "org", "members")
	replies(t, member.Do(http.MethodGet, harness.Missions(agent), ""), http.StatusNotFound, "agent not found")
	prints(owner.Client, "Assigned Shouter", "agent", "assign", "--agent", agent, "--user", member.id)
	if got := member.Finish(member.Start(agent, "hello")).Result; got != "HELLO" {
		t.Errorf("the result is %q", got)
	}
	prints(member.Client, agent+" Shouter program shout user", "agent", "list")
	complains(member.Client, "only an owner", "agent", "remove", "--agent", agent)

	complains(owner.Client, "only the operator", "org", "set-limit", "--messages", "9", "--per", "day")
	complains(operator, "--org", "org", "set-limit", "--messages", "0", "--per", "day")
	prints(operator, "message limit 0 a week", "org", "set-limit", "--org", org, "--messages", "0", "--per", "week")
	replies(t, member.Do(http.MethodPost, harness.Missions(agent), `{"input": "x"}`), http.StatusTooManyRequests, api.CodeMessageLimit)
	prints(operator, org+" Support team 0 a week", "org", "list", "--all")
	prints(operator, "message limit none", "org", "clear-limit", "--org", org)
	prints(member.Client, "your role user message limit none", "org", "show")

	prints(owner.Client, "Withdrew", "agent", "unassign", "--agent", "shouter", "--user", member.id)
	replies(t, member.Do(http.MethodGet, "/agents", ""), http.StatusOK, "[]")
	complains(owner.Client, "last owner", "org", "remove-member", "--user", owner.id)
	prints(member.Client, "Removed", "org", "remove-member", "--user", member.id)
	complains(operator, "last owner of "+org, "user", "remove", "--user", owner.id)
	prints(operator, "Removed", "org", "remove", "--org", org)
	replies(t, owner.Do(http.MethodGet, "/agents", ""), http.StatusForbidden, api.CodeNotMember)
	prints(operator, "Removed", "user", "remove", "--user", owner.id)
	complains(owner.Client, "invalid or expired token", "user", "show")
}

func TestARequestChoosesItsModelAmongThoseOpenToIt(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		var sent struct {
			Effort string `json:"reasoning_effort"`
		}
		if err := json.Unmarshal(r.Body, &sent); err != nil {
			t.Error(err)
		}
		a.Text(r.Model + " at " + sent.Effort)
	})
	server := harness.Serve(t, fmt.Sprintf("providers: {open: {kind: openai-chat, baseUrl: %q, orgs: all}, closed: {kind: openai-chat, baseUrl: %[1]q}}",
		model.BaseURL(mockmodel.Chat)))
	tenant := onboard(server.Client, "tenant@example.com")
	missions := harness.Missions(tenant.CreateAgent("Writer", "--model", "open/small", "--effort", "low"))
	for body, want := range map[string]string{
		`{"input":"x"}`: "small at low",
		`{"input":"x","model":"large","effort":"high"}`: "large at high",
		`{"input":"x","model":"open/other"}`:            "other at low",
	} {
		if got := tenant.Finish(harness.Decode[api.Mission](tenant.Do(http.MethodPost, missions, body), http.StatusAccepted)); got.Result != want {
			t.Errorf("%s: got %+v, want %q", body, got, want)
		}
	}
	replies(t, tenant.Do(http.MethodPost, missions, `{"input":"x","model":"closed/large"}`), http.StatusConflict, api.CodeNoProvider)
}

func TestAgentChangeTouchesOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, "mcpServers: {crm: {url: 'http://127.0.0.1:9/mcp'}}").Client
	complains(c, "--program NAME", "agent", "create", "--name", "A")
	complains(c, "PROVIDER/MODEL", "agent", "create", "--name", "A", "--model", "opus")
	id := c.CreateAgent("Writer", "--model", "router/meta/llama", "--role", "Editor", "--description", "Writes.", "--effort", "low",
		"--instructions", "Be brief, and kind.", "--mcp", "crm", "--tools", "files", "--tools", "Notes,fetch", "--approvals", "crm_delete",
		"--max-steps", "5", "--max-seconds", "60", "--max-tokens", "900")
	prints(c, "name Writer role Editor description Writes. model router/meta/llama effort low mcpServers crm tools files, notes, fetch "+
		"approvals crm_delete limits.steps 5 limits.seconds 60 limits.tokens 900 concurrency 1 whenBusy reject workspace private queue idle assignees", "agent", "show", "--agent", "writer")
	complains(c, "'effort', 'tools', 'approvals', 'limits.tokens' cannot bind a program", "agent", "change", "--agent", id, "--program", "echo", "--mcp", "", "--max-steps", "0")
	prints(c, "name Writer description Writes. program echo limits.seconds 60 concurrency 1 whenBusy reject workspace private assignees", "agent", "change", "--agent", id, "--program", "echo",
		"--role", "", "--mcp", "", "--max-steps", "0", "--effort", "", "--tools", "", "--approvals", "", "--max-tokens", "0")
	complains(c, "invalid --effort", "mission", "start", "--agent", id, "--effort", "hihg", "go")
	prints(c, `"instructions":"Be brief, and kind."`, "agent", "change", "--agent", id, "--name", "Author", "--json")
	complains(c, "nothing to change", "agent", "change", "--agent", id)
	complains(c, "give its id", "agent", "remove", "--agent", "Author")
}
