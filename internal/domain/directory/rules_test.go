package directory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/gen/controlv1"
	"github.com/houston/houston/internal/store/agentlog"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestWhoMayDoWhat(t *testing.T) {
	w := single(t)
	owner, guest := w.user(), w.user()
	org := w.team(owner)
	admin, otherAdmin := w.member(owner, org, "admin"), w.member(owner, org, "admin")
	user, otherUser := w.member(owner, org, "user"), w.member(owner, org, "user")
	id := w.agent(admin.in(org)).Log.ID
	must(w.a.Assign(w.ctx, admin.in(org), id, user.UserID))
	_, key := w.key(owner)
	ctx, dir := w.ctx, w.b

	callers := []person{owner, admin, otherAdmin, user, otherUser, guest, w.operator, w.signIn(key)}
	type caller = directory.Caller
	for _, action := range []struct {
		name, want string
		do         func(caller) error
	}{
		// Columns: owner, assigned admin, admin, assigned user, user, outsider, operator, the owner's key.
		{"use agent", "ok  ok  404 ok  404 403 403 ok ", func(c caller) error { return errOf(dir.Agent(ctx, c, id)) }},
		{"show agent", "ok  ok  404 ok  404 403 403 403", func(c caller) error { return errOf(dir.LatestAgent(ctx, c, id)) }},
		{"create agent", "ok  ok  ok  403 403 403 403 403", func(c caller) error { return errOf(dir.CreateAgent(ctx, c, "", echo("A"), true)) }},
		{"assign", "ok  ok  404 403 404 403 403 403", func(c caller) error { return errOf(dir.Assign(ctx, c, id, user.UserID)) }},
		{"change agent", "ok  ok  404 403 404 403 403 403", func(c caller) error {
			return errOf(dir.ChangeAgent(ctx, c, id, func(d *directory.Definition) { d.Role += "x" }, false))
		}},
		{"rename org", "ok  403 403 403 403 403 403 403", func(c caller) error { return errOf(dir.RenameOrg(ctx, home(c, callers), org, "New")) }},
		{"members", "ok  ok  ok  ok  ok  403 ok  403", func(c caller) error { return errOf(dir.Members(ctx, home(c, callers), org)) }},
		{"set member", "ok  403 403 403 403 403 403 403", func(c caller) error {
			return errOf(dir.AddMember(ctx, home(c, callers), org, user.UserID, "user"))
		}},
		{"remove member", "404 403 403 403 403 403 403 403", func(c caller) error { return dir.RemoveMember(ctx, home(c, callers), org, ids.New(ids.Short)) }},
		{"set limit", "403 403 403 403 403 403 ok  403", func(c caller) error { return errOf(dir.SetLimit(ctx, home(c, callers), org, nil)) }},
		{"all orgs", "403 403 403 403 403 403 ok  403", func(c caller) error { return errOf(dir.Orgs(ctx, home(c, callers), true)) }},
		{"users", "403 403 403 403 403 403 ok  403", func(c caller) error { return errOf(dir.Users(ctx, home(c, callers))) }},
		{"set email", "403 403 403 403 403 403 ok  403", func(c caller) error {
			return errOf(dir.SetEmail(ctx, home(c, callers), user.UserID, "new@example.com"))
		}},
		{"user's keys", "403 403 403 ok  403 403 ok  403", func(c caller) error {
			return errOf(dir.Credentials(ctx, home(c, callers), directory.Keyring{UserID: user.UserID}))
		}},
	} {
		var got []string
		for _, c := range callers {
			got = append(got, strings.Fields(outcome(action.do(c.in(org))))[0])
		}
		if !slices.Equal(got, strings.Fields(action.want)) {
			t.Errorf("%s: got %v, want %s", action.name, got, action.want)
		}
	}
	w.refused(errOf(dir.RemoveAgent(ctx, user.in(org), id)), "403")
	w.refused(errOf(dir.RemoveOrg(ctx, admin.Caller, org)), "403")
	w.refused(errOf(dir.RemoveUser(ctx, owner.Caller, owner.UserID)), "403")
	if agents := must(dir.Agents(ctx, otherAdmin.in(org))); len(agents) != 0 {
		t.Errorf("an unassigned admin sees %+v", agents)
	}
	// An id tells one organization nothing about another.
	w.refused(errOf(dir.Agent(ctx, guest.Caller, id)), "404 agent not found")
	w.ok(errOf(dir.CreateAgent(ctx, guest.Caller, id, echo("Same id"), false)))
}

// home is the same caller, acting in their personal organization.
func home(caller directory.Caller, people []person) directory.Caller {
	return people[slices.IndexFunc(people, func(p person) bool { return p.CredentialID == caller.CredentialID })].Caller
}

func TestRulesOfMembershipAndRemoval(t *testing.T) {
	w := single(t)
	owner := w.user()
	org := w.team(owner)
	user := w.member(owner, org, "user")
	id := w.agent(owner.in(org)).Log.ID
	must(w.a.Assign(w.ctx, owner.in(org), id, user.UserID))

	before := w.head()
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, "", user.UserID, "user")), "409 a personal organization takes no other members")
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, w.operator.UserID, "owner")), "403 the operator cannot be made an owner")
	w.refused(errOf(w.a.AddMember(w.ctx, owner.Caller, org, user.UserID, "boss")), "400 invalid 'role' (want owner|admin|user)")
	w.refused(errOf(w.a.Assign(w.ctx, owner.in(org), id, w.operator.UserID)), "409 the user is not a member")
	w.refused(errOf(w.a.RemoveOrg(w.ctx, owner.Caller, "")), "409 a personal organization")
	w.refused(errOf(w.a.RemoveUser(w.ctx, w.operator.Caller, w.operator.UserID)), "409 the operator cannot be removed")
	w.refused(errOf(w.a.RemoveUser(w.ctx, w.operator.Caller, owner.UserID)), "409 the user is the last owner of "+org)
	w.refused(w.a.RevokeCredential(w.ctx, user.Caller, directory.Keyring{Tokens: true}, user.CredentialID), "409 this is your last account token")
	w.refused(w.a.RevokeCredential(w.ctx, user.Caller, directory.Keyring{}, user.CredentialID), "404 key not found")
	w.refused(errOf(w.a.SetLimit(w.ctx, w.operator.Caller, org, &directory.Limit{Messages: -1, Per: "day"})), "400 invalid 'messages'")
	must(w.a.AddMember(w.ctx, owner.Caller, strings.ToUpper(org), " "+user.UserID, "User"))
	if w.head() != before {
		t.Error("a refusal, or a change to what already is, stored an event")
	}

	w.ok(w.a.RemoveMember(w.ctx, user.Caller, org, user.UserID))
	must(w.a.AddMember(w.ctx, owner.Caller, org, user.UserID, "user"))
	w.refused(errOf(w.a.Agent(w.ctx, user.in(org), id)), "404 agent not found")

	must(w.a.SetLimit(w.ctx, w.operator.Caller, org, &directory.Limit{Per: "Week"}))
	if limit, limited := w.a.Limit(org); !limited || limit != (directory.Limit{Per: "week"}) {
		t.Errorf("the limit is %+v, %v", limit, limited)
	}
	must(w.a.SetLimit(w.ctx, w.operator.Caller, org, nil))
	if _, limited := w.a.Limit(org); limited {
		t.Error("the limit was not lifted")
	}
}

func TestEventsRecordTheirActorAndNoSecret(t *testing.T) {
	w := single(t)
	user := w.user()
	_, key := w.key(user)
	first, second := must(w.a.MintOperatorToken(w.ctx)), must(w.b.MintOperatorToken(w.ctx))
	w.refused(errOf(w.b.Authenticate(w.ctx, first, "")), "401")
	w.signIn(second)

	var got []string
	for message, err := range w.log.Control.Range(w.ctx, everything, 0, w.head()) {
		w.ok(err)
		for _, secret := range []string{w.credentials.APIKey, w.operator.token, user.token, key, first, second} {
			if strings.Contains(string(message.Data), secret[12:]) {
				t.Errorf("%s holds a secret", message.Subject)
			}
		}
		var event controlv1.Event
		w.ok(agentlog.Unmarshal(message.Data, &event))
		got = append(got, event.GetAction()+" "+event.GetActor().GetUserId()+" "+event.GetActor().GetCredentialId())
	}
	operator := " " + w.operator.UserID + " "
	want := []string{
		"operator.create" + operator, "user.create" + operator + w.operator.CredentialID,
		"key.create " + user.UserID + " " + user.CredentialID, "token.recover" + operator, "token.recover" + operator,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDefinitionsAreCleanedOrRefused(t *testing.T) {
	w := single(t)
	type settings = eventsv1.Settings
	for want, definition := range map[string]directory.Definition{
		"missing 'name'":                 {Name: " \r\n"},
		"'name' is over 200":             {Name: strings.Repeat("é", 201)},
		"'name' must be plain text":      {Name: "\x1b[2J"},
		"'role' must be one line":        {Name: "A", Role: "a\nb"},
		"'description' must be plain":    {Name: "A", Description: "\xff"},
		"'instructions' is over 100 KiB": {Name: "A", Settings: &settings{Instructions: strings.Repeat("é", 60<<10)}},
		"invalid 'effort'":               {Name: "A", Settings: &settings{Effort: "lots"}},
		"'tools' has over 100 items":     {Name: "A", Settings: &settings{Tools: make([]string, 101)}},
		"an agent runs on a program or":  {Name: "A", Settings: &settings{Program: "echo", Model: "m"}},
	} {
		w.refused(errOf(w.a.CreateAgent(w.ctx, w.operator.Caller, "", definition, false)), "400 "+want)
	}
	w.refused(errOf(w.a.CreateAgent(w.ctx, w.operator.Caller, "a.b.*", echo("A"), false)), "400 invalid 'id'")
	for _, email := range []string{"", "dev", "Dev <dev@example.com>", "a@example.com, b@example.com"} {
		_, _, err := w.a.CreateUser(w.ctx, w.operator.Caller, email)
		w.refused(err, "400 invalid 'email'")
	}

	agent := must(w.a.CreateAgent(w.ctx, w.operator.Caller, " 00000000000000AB ", directory.Definition{
		Name: " A \r\n", Settings: &settings{Effort: "MAX", Instructions: "\ufeffone\r\n  two\r\n", Tools: []string{"files", " Files", ""}},
	}, false))
	got := fmt.Sprintf("%s %s %s %q %v", agent.Log.ID, agent.Name, agent.Settings.GetEffort(), agent.Settings.GetInstructions(), agent.Settings.GetTools())
	if want := `00000000000000ab A xhigh "one\n  two\n" [files]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	// The largest definition must be readable from the leader, or no gateway could confirm its copy.
	wide := func(n int) string { return strings.Repeat("🚀", n) }
	var list []string
	for i := range 100 {
		list = append(list, fmt.Sprintf("[r%02d%s]*", i, wide(122))) // Each names read_file.
	}
	largest := must(w.a.CreateAgent(w.ctx, w.operator.Caller, "", directory.Definition{
		Name: wide(200), Role: wide(200), Description: wide(2000),
		Settings: &settings{Instructions: strings.Repeat(`"`, 100<<10), Approvals: list, OutputSchema: `{"title":"` + strings.Repeat(`\"`, 16<<10-6) + `"}`},
	}, false))
	if got := must(w.b.LatestAgent(w.ctx, w.operator.Caller, largest.Log.ID)); len(got.Settings.GetInstructions()) != 100<<10 {
		t.Error("the largest definition did not come back whole")
	}
}
