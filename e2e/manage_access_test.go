package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/houston/houston/e2e/harness"
	_ "github.com/houston/houston/internal/gen/managev1"
	"github.com/houston/houston/pkg/api"
)

func withToken(c *harness.Client, token string) *harness.Client {
	other := *c
	other.Key, other.AccountToken = token, token
	return &other
}

func TestKeysOverREST(t *testing.T) {
	t.Parallel()
	user := onboard(harness.Serve(t, "").Client, "user@example.com")
	account := withToken(user.Client, user.AccountToken)
	replies(t, user.Do(http.MethodGet, "/v1/keys", ""), http.StatusForbidden, api.CodeAPIKeyScope)
	replies(t, account.Do(http.MethodPost, "/v1/keys", `{"name": " "}`), http.StatusBadRequest, "missing 'name'")

	created := account.Do(http.MethodPost, "/v1/keys", `{"name": "ci"}`)
	shape := `^\{"id":"[0-9a-f]{16}","name":"ci","prefix":"hst_[0-9a-f]{8}","createdAt":"[\d-]+T[\d:]+\.\d{3}Z","key":"hst_[0-9a-f]{64}"\}\n$`
	if !regexp.MustCompile(shape).MatchString(created.Body) {
		t.Errorf("created %s", created.Body)
	}
	key := harness.Decode[printed](created, http.StatusCreated)
	replies(t, withToken(account, key.Key).Do(http.MethodGet, "/agents", ""), http.StatusOK, "[]")
	for range 18 {
		replies(t, account.Do(http.MethodPost, "/v1/keys", `{"name": "more"}`), http.StatusCreated, "")
	}
	replies(t, account.Do(http.MethodPost, "/v1/keys", `{"name": "21st"}`), http.StatusBadRequest, `"code":"key_limit"`)
	listed := harness.Decode[struct{ Keys []printed }](account.Do(http.MethodGet, "/v1/keys", ""), http.StatusOK).Keys
	if len(listed) != 20 || listed[1] != (printed{ID: key.ID, Name: "ci"}) {
		t.Errorf("listed %+v", listed)
	}

	prints(user.Client, "name deploy", "key", "change", key.ID, "--name", "deploy")
	prints(user.Client, key.ID+" deploy "+key.Key[:12], "key", "list")
	prints(user.Client, "name deploy prefix "+key.Key[:12]+" ", "key", "show", key.ID)
	replies(t, account.Do(http.MethodDelete, "/v1/keys/"+key.ID, ""), http.StatusNoContent, "")
	replies(t, account.Do(http.MethodDelete, "/v1/keys/"+key.ID, ""), http.StatusNotFound, "key not found")
	replies(t, withToken(account, key.Key).Do(http.MethodGet, "/agents", ""), http.StatusUnauthorized, "invalid or expired token")
	replies(t, account.Do(http.MethodPost, "/v1/keys", `{"name": "room again"}`), http.StatusCreated, "")
}

func TestEveryProcedureIsServedAndShutToKeys(t *testing.T) {
	t.Parallel()
	key := harness.Serve(t, "").Client
	account, procedures := withToken(key, key.AccountToken), 0
	protoregistry.GlobalFiles.RangeFilesByPackage("houston.manage.v1", func(file protoreflect.FileDescriptor) bool {
		service := file.Services().Get(0)
		for i := range service.Methods().Len() {
			path := "/" + string(service.FullName()) + "/" + string(service.Methods().Get(i).Name())
			replies(t, key.Do(http.MethodPost, path, "{}"), http.StatusForbidden, `"code":"api_key_scope"`)
			replies(t, account.Do(http.MethodPost, path, `{"misspelled": 1}`), http.StatusBadRequest, `unknown field \"misspelled\"`)
			procedures++
		}
		return true
	})
	if procedures == 0 {
		t.Fatal("found no procedures")
	}

	const agents = "/houston.manage.v1.AgentService/"
	agent := `{"agent": {"id": "00000000000000b2", "name": "A", "settings": {"program": "echo"}}`
	replies(t, account.Do(http.MethodPost, agents+"CreateAgent", "\ufeff"+agent+"}"), http.StatusOK, "00000000000000b2")
	replies(t, account.Do(http.MethodPost, agents+"CreateAgent", agent+"}"), http.StatusConflict, "already_exists")
	replies(t, account.Do(http.MethodPost, agents+"CreateAgent", "{}"), http.StatusBadRequest, "missing 'name'")
	for _, mask := range []string{"", "assignees", "settings.nothing", "name.first"} {
		replies(t, account.Do(http.MethodPost, agents+"UpdateAgent", agent+`, "updateMask": "`+mask+`"}`), http.StatusBadRequest, "invalid 'updateMask'")
	}
	replies(t, account.Do(http.MethodPost, agents+"UpdateAgent", agent+`, "updateMask": "settings.limits.steps"}`), http.StatusOK, `"echo"`)
	replies(t, account.Do(http.MethodPost, agents+"UpdateAgent", `{"updateMask": "settings.model"}`), http.StatusNotFound, "agent not found")
}

func TestLosingAccessEndsStreamsOnOtherGateways(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, `programs: {wait: {command: [sh, -c, 'echo $$; exec sleep 600'], orgs: all}}`, "HOUSTON_LOG_LEVEL=debug")
	runner, first, second := deployment.Runner(), deployment.Gateway(), deployment.Gateway()
	user := onboard(first.Client, "user@example.com")
	agent := user.CreateAgent("Waiter", "--program", "wait")

	elsewhere := *user.Client
	elsewhere.URL = second.URL
	mission := elsewhere.Start(agent, "go")
	byKey, byToken := elsewhere.Events(mission, 0), withToken(&elsewhere, user.AccountToken).Events(mission, 0)
	pid := firstLinePID(t, byKey)
	prints(user.Client, "Revoked", "key", "revoke", user.keyID)
	if frame, open := byKey.Next(); open {
		t.Errorf("a revoked key got %+v", frame)
	}
	replies(t, elsewhere.Do(http.MethodGet, "/agents", ""), http.StatusUnauthorized, "")

	if processIsGone(pid) {
		t.Fatal("the program does not run")
	}
	prints(user.Client, "Removed", "agent", "remove", "--agent", agent)
	byToken.Rest()
	harness.Eventually(t, "the removed agent's program ends", func() bool { return processIsGone(pid) })
	// Nobody may read the mission now, so only the log of whoever ended it tells how.
	harness.Eventually(t, "the turn ends as canceled", func() bool {
		return strings.Contains(runner.Output()+first.Output()+second.Output(), "mission="+mission.ID+" turn=1 agent="+agent+" outcome=canceled")
	})
	complains(user.Client, "has or had this id", "agent", "create", "--name", "Again", "--program", "echo", "--id", agent)
}

func TestLosingAPlaceInATeamEndsStreamsOnOtherGateways(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, "")
	owner, second := deployment.Gateway().Client, deployment.Gateway()
	member := onboard(owner, "member@example.com")
	owner.Org = harness.Command[printed](owner, "org", "create", "--name", "Team").ID
	member.Org, member.URL = owner.Org, second.URL
	prints(owner, "role user", "org", "add-member", "--user", member.id, "--role", "user")
	// With no runner, the mission never ends.
	mission := owner.Start(owner.CreateAgent("Echo", "--program", "echo"), "go")

	for _, loss := range []struct {
		command []string
		status  int
	}{
		{[]string{"agent", "unassign", "--agent", mission.AgentSlug}, http.StatusNotFound},
		{[]string{"org", "remove-member"}, http.StatusForbidden},
	} {
		prints(owner, "Assigned", "agent", "assign", "--agent", mission.AgentSlug, "--user", member.id)
		stream := member.Events(mission, 0)
		stream.Until(api.FrameUser)
		prints(owner, member.id, append(loss.command, "--user", member.id)...)
		if frame, open := stream.Next(); open {
			t.Errorf("after %s, the member got %+v", loss.command, frame)
		}
		replies(t, member.Do(http.MethodGet, harness.Path(mission), ""), loss.status, "")
	}
}

func TestTheOperatorRecoversAToken(t *testing.T) {
	t.Parallel()
	mint := func(env []string, args ...string) string {
		t.Helper()
		result := harness.Run(t, env, "", append([]string{"token", "recover"}, args...)...)
		if result.Code != 0 {
			t.Fatalf("%+v", result)
		}
		return strings.TrimSpace(result.Stdout)
	}
	server := harness.Serve(t, "")
	lost := harness.Command[struct{ Credentials []printed }](server.Client, "token", "list").Credentials[0].ID
	complains(server.Client, "last account token", "token", "revoke", lost)
	prints(withToken(server.Client, mint(nil, "--data", server.Dir)), "Revoked", "token", "revoke", lost)
	complains(server.Client, "invalid or expired token", "user", "list")

	server.Kill()
	recovered := withToken(server.Client, mint(nil, "--data", server.Dir))
	server.Restart()
	another := harness.Command[printed](recovered, "token", "create", "--name", "laptop")
	prints(recovered, "name desk", "token", "change", another.ID, "--name", "desk")
	prints(recovered, "name desk prefix "+another.AccountToken[:12], "token", "show", another.ID)
	prints(withToken(recovered, another.AccountToken), "(the operator)", "user", "show")

	deployment := harness.Deploy(t, 1, "")
	prints(withToken(deployment.Gateway().Client, mint(nil, "--nats", deployment.NATS.URLs())), "(the operator)", "user", "list")
}
