package directory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/internal/config"
	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func (w *world) create(caller directory.Caller, settings *eventsv1.Settings) (directory.Agent, error) {
	return w.a.CreateAgent(w.ctx, caller, "", directory.Definition{Name: "Lead", Settings: settings}, false)
}

func TestDelegatesAreThoseThatTheCallerCouldUse(t *testing.T) {
	w := single(t)
	owner := w.user()
	team := w.team(owner)
	admin := w.member(owner, team, "admin").in(team)
	offer := func(description string, orgs ...string) directory.Offer {
		remotes := map[string]config.RemoteAgent{"Legal": {Description: description, Orgs: config.Orgs{IDs: orgs}}, "payroll": {}}
		return directory.Offer{RemoteAgents: remotes, Origin: description}
	}
	w.ok(directory.PublishOffer(w.ctx, w.log, offer("Ours.", team), allLapsed))
	w.ok(directory.PublishOffer(w.ctx, w.log, offer("Another's.", owner.OrgID), func(string, string) bool { return false }))
	if got := must(w.a.Choices(w.ctx, admin)).RemoteAgents; !slices.Equal(got, []string{"Legal"}) {
		t.Errorf("the remote agents to choose from are %q", got)
	}

	lead, own := must(w.create(admin, nil)), w.agent(admin).Log.ID
	list := func(delegates ...string) error {
		changed, err := w.a.ChangeAgent(w.ctx, admin, lead.Log.ID, func(d *directory.Definition) { d.Settings.Delegates = delegates }, false)
		if err == nil {
			lead = changed
		}
		return err
	}
	described := func(want string) {
		t.Helper()
		var got strings.Builder
		for _, delegate := range w.a.Delegates(lead) {
			fmt.Fprintf(&got, "%s:%s:%s:%t ", delegate.GetAgent(), delegate.GetName(), delegate.GetDescription(), delegate.GetRemote())
		}
		if got.String() != want {
			t.Errorf("the delegates are %q, want %q", got.String(), want)
		}
	}
	for _, unseen := range []string{w.agent(owner.in(team)).Log.ID, w.agent(owner.Caller).Log.ID, "0123456789abcdef"} {
		w.refused(list(unseen), `400 invalid "`+unseen+`" in 'delegates': you have no agent with this id`)
	}
	w.refused(list("payroll"), `no remote agent named "payroll" is open to this organization (open: Legal)`)
	w.refused(list(make([]string, 101)...), "400 'delegates' has over 100 items")
	w.ok(list(" "+strings.ToUpper(own), own, "", "LEGAL", lead.Log.ID))
	described(own + ":Agent::false Legal:Legal:Ours.:true " + lead.Log.ID + ":Lead::false ")

	must(w.a.RemoveAgent(w.ctx, admin, own))
	w.ok(directory.PublishOffer(w.ctx, w.log, offer("Withdrawn."), allLapsed))
	w.ok(list("legal", own))
	if described(""); !slices.Equal(lead.Settings.GetDelegates(), []string{"Legal", own}) || w.a.HasRemoteAgent(team, "Legal") {
		t.Errorf("those that are gone are listed as %q", lead.Settings.GetDelegates())
	}
}

func TestSettingsOfWaitingMustBind(t *testing.T) {
	w := single(t)
	type settings = eventsv1.Settings
	w.ok(directory.PublishOffer(w.ctx, w.log, directory.Offer{Programs: map[string]config.Orgs{"native": {}}, Runtimes: []string{"native"}}, allLapsed))
	caller := w.operator.Caller
	helper := []string{w.agent(caller).Log.ID}
	for given, want := range map[*settings]string{
		{Tools: []string{"Time"}, Delegates: helper, Approvals: []string{"sleep", "delegate"}}: "ok",
		{Program: "native", Delegates: helper, ApprovalTimeout: "1s"}:                          "ok",
		{Program: "echo", Delegates: helper, ApprovalTimeout: "1s"}:                            "400 'delegates', 'approvalTimeout' cannot bind a program",
		{Approvals: []string{"delegate"}}:                                                      `400 invalid "delegate" in 'approvals'`,
		{Approvals: []string{"time"}}:                                                          `400 invalid "time" in 'approvals'`,
		{ApprovalTimeout: "90"}:                                                                `400 invalid 'approvalTimeout': "90" is not a length of time`,
		{ApprovalTimeout: "999ms"}:                                                             "400 invalid 'approvalTimeout' (want 1s to 366d)",
		{ApprovalTimeout: "367d"}:                                                              "400 invalid 'approvalTimeout' (want 1s to 366d)",
	} {
		w.refused(errOf(w.create(caller, given)), want)
	}
	if got := must(w.create(caller, &settings{ApprovalTimeout: " 1D 12h\r\n"})).Settings.GetApprovalTimeout(); got != "1d12h" {
		t.Errorf("the timeout is kept as %q", got)
	}
}
