package directory_test

import (
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func TestTenantsUseOnlyWhatIsOpenToThem(t *testing.T) {
	w := single(t)
	tenant := w.user()
	starters := must(w.a.Agents(w.ctx, w.operator.Caller))
	w.ok(errOf(w.b.Resolve(w.ctx, starters[0], "ignored/by-programs", "")))
	w.refused(errOf(w.b.Resolve(w.ctx, starters[1], "", "")), "409 no_provider no model provider is connected: set ANTHROPIC_API_KEY")

	offer := directory.Offer{
		Providers:       map[string]config.Orgs{"anthropic": {}, "local": {All: true}, "router": {IDs: []string{tenant.OrgID}}},
		Programs:        map[string]config.Orgs{"private": {}, "shout": {All: true}},
		MCPServers:      map[string]config.Orgs{"crm": {}, "wiki": {IDs: []string{tenant.OrgID}}},
		DefaultProvider: "anthropic",
	}
	before := w.head()
	w.race(3, 3, "", func(int) error { return directory.PublishOffer(w.ctx, w.log, offer, allLapsed) })
	if stored := w.head() - before; stored != 1 {
		t.Errorf("three runners with one offer stored %d events", stored)
	}

	type settings = eventsv1.Settings
	create := func(caller directory.Caller, s *settings) (directory.Agent, error) {
		return w.a.CreateAgent(w.ctx, caller, "", directory.Definition{Name: "A", Settings: s}, false)
	}
	operatorsTeam := w.operator.in(w.team(w.operator))
	tenantsTeam := w.team(tenant)
	must(w.a.AddMember(w.ctx, tenant.Caller, tenantsTeam, w.operator.UserID, "admin"))
	for _, c := range []struct {
		caller        directory.Caller
		agent         *settings
		model, effort string
		want          string
	}{
		{operatorsTeam, nil, "", "", "anthropic||"},
		{operatorsTeam, &settings{Effort: "low"}, "opus", "bogus", "anthropic|opus|low"},
		{operatorsTeam, &settings{Provider: "openai"}, "", "", "the operator can set OPENAI_API_KEY"},
		{w.operator.in(tenantsTeam), nil, "", "", `no_provider no provider named "anthropic" is open to this organization (open: local)`},
		{tenant.Caller, nil, "local/llama", " MAX ", "local|llama|xhigh"},
		{tenant.Caller, &settings{Provider: "router", Model: "m"}, "", "high", "router|m|high"},
		{tenant.Caller, &settings{Provider: "router", Model: "m"}, "meta/llama", "", "router|meta/llama|"},
		{tenant.Caller, &settings{Provider: "local", Model: "m"}, "router/meta/llama", "", "router|meta/llama|"},
		{tenant.Caller, &settings{Provider: "local", Model: "m"}, "anthropic/opus", "", "(open: local, router)"},
		{tenant.Caller, &settings{Provider: "local"}, strings.Repeat("m", 257), "", "400 'model' is over 256"},
		{tenant.Caller, &settings{Program: "shout"}, "anthropic/opus", "high", "||"},
	} {
		resolved, err := w.b.Resolve(w.ctx, must(create(c.caller, c.agent)), c.model, c.effort)
		if err != nil {
			w.refused(err, c.want)
		} else if got := resolved.GetProvider() + "|" + resolved.GetModel() + "|" + resolved.GetEffort(); got != c.want {
			t.Errorf("%v with %q: got %q, want %q", c.agent, c.model, got, c.want)
		}
	}

	w.refused(errOf(create(tenant.Caller, &settings{Program: "private"})), `400 no program named "private" is open to this organization (open: echo, shout)`)
	w.refused(errOf(create(tenant.Caller, &settings{McpServers: []string{"wiki", "crm"}})), `400 no MCP server named "crm" is open to this organization (open: wiki)`)
	agent := must(create(tenant.Caller, &settings{Provider: "local", McpServers: []string{"wiki"}}))
	change := func(edit func(*directory.Definition)) error {
		return errOf(w.b.ChangeAgent(w.ctx, tenant.Caller, agent.Log.ID, edit, false))
	}
	w.refused(change(func(d *directory.Definition) { d.Settings = &settings{Program: "private"} }), "400 no program")

	offer.MCPServers = nil
	w.ok(directory.PublishOffer(w.ctx, w.log, offer, allLapsed))
	w.ok(change(func(d *directory.Definition) { d.Name = "Still mine to rename" }))
	w.refused(errOf(w.b.Resolve(w.ctx, agent, "", "")), `409 no_provider no MCP server named "wiki"`)
}

func allLapsed(string, string) bool { return true }

func TestToolGroupsAndTheShell(t *testing.T) {
	w := single(t)
	listed, other := w.user(), w.user()
	create := func(who person, tools ...string) (directory.Agent, error) {
		return w.a.CreateAgent(w.ctx, who.Caller, "", directory.Definition{Name: "A", Settings: &eventsv1.Settings{Tools: tools}}, false)
	}
	change := func(who person, agent directory.Agent, tools ...string) error {
		return errOf(w.a.ChangeAgent(w.ctx, who.Caller, agent.Log.ID, func(d *directory.Definition) { d.Settings.Tools = tools }, false))
	}
	plain := must(create(other, " Files", "files", "NOTES"))
	if got := strings.Join(plain.Settings.GetTools(), " "); got != "files notes" {
		t.Errorf("stored the groups %q", got)
	}
	w.ok(change(other, plain, "None"))
	w.refused(change(other, plain, "none", "files"), `400 invalid "none" in 'tools'`)
	w.refused(errOf(create(other, "file")), `400 invalid "file" in 'tools' (want some of files, notes, skills, fetch, time, shell; or none alone)`)
	w.refused(errOf(create(w.operator, "shell")), "400 the shell is not open to this organization; the operator can set `shell: {enabled: true}`")

	offer := directory.Offer{Providers: map[string]config.Orgs{"local": {All: true}}, DefaultProvider: "local", Shell: &config.Orgs{}}
	w.ok(directory.PublishOffer(w.ctx, w.log, offer, allLapsed))
	must(create(w.operator, "shell"))
	w.refused(errOf(create(listed, "shell")), "list "+listed.OrgID+" in its `orgs:`")
	offer.Shell.IDs = []string{listed.OrgID}
	w.ok(directory.PublishOffer(w.ctx, w.log, offer, allLapsed))
	for who, want := range map[person]string{listed: "files notes skills fetch time shell", other: "files notes skills fetch time"} {
		if got := strings.Join(must(w.a.Choices(w.ctx, who.Caller)).ToolGroups, " "); got != want {
			t.Errorf("the groups to choose from are %q, want %q", got, want)
		}
	}
	agent := must(create(listed, "Shell"))
	must(w.a.Resolve(w.ctx, agent, "", ""))
	w.refused(change(other, plain, "SHELL"), "400 the shell is not open")

	offer.Shell = nil
	w.ok(directory.PublishOffer(w.ctx, w.log, offer, allLapsed))
	w.ok(change(listed, agent, "shell", "files"))
	w.refused(errOf(w.a.Resolve(w.ctx, agent, "", "")), "409 no_provider the shell is not open")
}
