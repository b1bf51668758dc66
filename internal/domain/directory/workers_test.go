package directory_test

import (
	"strings"
	"testing"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/pools"
	"github.com/houston/houston/pkg/events/eventsv1"
)

var workerTokens = directory.Keyring{Workers: true}

func (w *world) workerToken(caller directory.Caller, pool string) (directory.Credential, string) {
	credential, secret, err := w.a.CreateCredential(w.ctx, caller, directory.Keyring{Workers: true, Pool: pool}, "")
	w.ok(err)
	return credential, secret
}

func TestAWorkerTokenOpensOnePoolAndIsTheOrganizations(t *testing.T) {
	w := single(t)
	owner := w.user()
	org := w.team(owner)
	admin := w.member(owner, org, directory.RoleAdmin)
	credential, secret := w.workerToken(admin.in(org), " Refunds\r\n")
	stored := string(must(w.log.Control.Last(w.ctx, everything)).Data)
	if strings.Contains(stored, secret) || !strings.Contains(stored, "worker_token.create") || !strings.Contains(stored, admin.UserID) {
		t.Errorf("stored %s", stored)
	}
	must(w.a.RemoveUser(w.ctx, w.operator.Caller, admin.UserID))
	if got := must(w.b.AuthenticateWorker(w.ctx, secret+"\n")); got != (pools.Pool{Org: org, Name: "refunds"}) {
		t.Errorf("it opens %v", got)
	}
	w.refused(errOf(w.b.Authenticate(w.ctx, secret, org)), "this is a worker token")
	for _, other := range []string{"", owner.token, "hsw_" + owner.token[4:], secret[:len(secret)-1]} {
		w.refused(errOf(w.b.AuthenticateWorker(w.ctx, other)), "401")
	}

	w.refused(w.a.RevokeCredential(w.ctx, owner.Caller, workerTokens, credential.ID), "worker token not found")
	w.refused(w.a.RevokeCredential(w.ctx, w.member(owner, org, directory.RoleUser).in(org), workerTokens, credential.ID), "403")
	_, kept := w.workerToken(owner.in(org), "refunds")
	w.ok(w.a.RevokeCredential(w.ctx, owner.in(org), workerTokens, credential.ID))
	w.refused(errOf(w.a.AuthenticateWorker(w.ctx, secret)), "401")
	w.refused(errOf(w.a.Authenticate(w.ctx, secret, "")), "401")
	w.eventually("the other gateway refuses it", func() bool { return errOf(w.b.AuthenticateWorker(w.ctx, secret)) != nil })

	must(w.open().AuthenticateWorker(w.ctx, kept))
	must(w.a.RemoveOrg(w.ctx, owner.Caller, org))
	w.refused(errOf(w.a.AuthenticateWorker(w.ctx, kept)), "401")
}

func TestWorkerTokensNeedAPoolAndAreBounded(t *testing.T) {
	w := single(t)
	create := func(ring directory.Keyring) error {
		_, _, err := w.a.CreateCredential(w.ctx, w.operator.Caller, ring, "name")
		return err
	}
	w.refused(create(workerTokens), "missing 'pool'")
	w.refused(create(directory.Keyring{Pool: "a"}), "only for a worker token")
	w.refused(create(directory.Keyring{Workers: true, Pool: "a", UserID: w.operator.UserID}), "name no user")
	for _, pool := range []string{"a.b", "*", ">", "a b", "é", strings.Repeat("a", 65)} {
		w.refused(create(directory.Keyring{Workers: true, Pool: pool}), "invalid 'pool'")
	}
	for range 100 {
		w.workerToken(w.operator.Caller, "a")
	}
	w.refused(create(directory.Keyring{Workers: true, Pool: "b"}), "may hold 100 active worker tokens")
	w.ok(create(directory.Keyring{}))
}

func TestAnyManagerMayRunAnAgentOnAPool(t *testing.T) {
	w := single(t)
	user := w.user()
	create := func(settings *eventsv1.Settings) (directory.Agent, error) {
		return w.a.CreateAgent(w.ctx, user.Caller, "", directory.Definition{Name: "Refunds", Settings: settings}, false)
	}
	agent := must(create(&eventsv1.Settings{
		Worker: " Refunds ", ApprovalTimeout: "2d", Delegates: []string{w.agent(user.Caller).Log.ID}, Limits: &eventsv1.Limits{Seconds: 5},
	}))
	if got := must(w.b.Resolve(w.ctx, agent, "some/model", "high")); got.GetWorker() != "refunds" || got.GetProvider()+got.GetModel()+got.GetEffort() != "" {
		t.Errorf("a command would have %v", got)
	}
	for want, settings := range map[string]*eventsv1.Settings{
		"invalid 'worker'":          {Worker: "a.b"},
		"has no program":            {Worker: "a", Program: "echo"},
		"and no model":              {Worker: "a", Model: "m"},
		"'approvals' cannot bind a": {Worker: "a", Approvals: []string{"refund"}},
		"'tools' cannot bind a":     {Worker: "a", Tools: []string{"files"}},
	} {
		w.refused(errOf(create(settings)), want)
	}
	// What bound a worker cannot bind a program.
	w.refused(errOf(w.a.ChangeAgent(w.ctx, user.Caller, agent.Log.ID, func(d *directory.Definition) {
		d.Settings.Worker, d.Settings.Program = "", "echo"
	}, false)), "'delegates', 'approvalTimeout' cannot bind a program")
}

func TestAnAdminCannotReachThePoolOfAnAgentThatIsNotTheirs(t *testing.T) {
	w := single(t)
	owner := w.user()
	org := w.team(owner)
	admin := w.member(owner, org, directory.RoleAdmin).in(org)
	create := func(caller directory.Caller, pool string) (directory.Agent, error) {
		return w.a.CreateAgent(w.ctx, caller, "", directory.Definition{Name: pool, Settings: &eventsv1.Settings{Worker: pool}}, false)
	}
	payroll, own := must(create(owner.in(org), "payroll")), must(create(admin, "own"))
	w.workerToken(admin, "own")

	_, _, err := w.a.CreateCredential(w.ctx, admin, directory.Keyring{Workers: true, Pool: " Payroll"}, "")
	w.refused(err, "not assigned to")
	w.refused(errOf(create(admin, "PAYROLL")), "not assigned to")
	w.refused(errOf(w.a.ChangeAgent(w.ctx, admin, own.Log.ID, func(d *directory.Definition) { d.Settings.Worker = "payroll" }, false)), "not assigned to")

	must(w.a.Assign(w.ctx, owner.in(org), payroll.Log.ID, admin.UserID))
	w.workerToken(admin, "payroll")
	must(create(admin, "payroll"))
}
