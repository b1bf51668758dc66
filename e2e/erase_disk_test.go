package e2e

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

// These tests read the files of NATS and of the gateways, at the moment when `houston status`
// first says that nothing is pending.

const (
	ofMission = "Mx7-deleted-mission"
	ofFile    = "Fq2-deleted-file"
	ofAgent   = "Ak9-removed-agent"
	ofUser    = "uz4-removed-user"
	ofKept    = "Kp5-kept-mission"
)

// disks is a deployment whose streams all hold text that is about to be erased.
type disks struct {
	t    *testing.T
	dirs []string
	// status runs `houston status`.
	status func(args ...string) harness.Result
	// erase deletes and removes all but the mission that is kept.
	erase func()
	kept  api.Mission
}

func fillDisks(t *testing.T, c *harness.Client, dirs, env []string, statusArgs ...string) disks {
	receiver, user := newWebhookReceiver(t), onboard(c, ofUser+"@example.com")
	fill := func(w workspaceOf, text, script string) api.Mission {
		request := api.StartRequest{Input: "echo " + text + "; " + script, Webhook: &api.Webhook{URL: receiver.url + "?" + text, Secret: webhookSecret}}
		upload := harness.Decode[api.Upload](w.Do(http.MethodPost, "/v1/agents/"+w.agent+"/uploads?name=uploaded-"+text, text), http.StatusCreated)
		request.Attachments = []api.Attachment{{Upload: upload.ID}, {Name: text, Data: []byte(text)}}
		mission := w.complete(harness.Decode[api.Mission](w.Do(http.MethodPost, harness.Missions(w.agent), harness.JSON(request)), http.StatusAccepted))
		receiver.answer(http.StatusOK)
		awaitWebhook(w.Client, mission)
		return mission
	}
	w, removed := workspaceNew(t, c, "--program", "sh"), workspaceOf{c, c.CreateAgent(ofAgent, "--program", "sh")}
	w.put("upload", ofFile)
	mission := fill(w, ofMission, "yes "+ofMission+" | head -n 15000")
	fill(removed, ofAgent, "echo "+ofAgent+" >file")
	harness.Decode[api.Upload](c.Do(http.MethodPost, "/v1/agents/"+removed.agent+"/uploads", ofAgent), http.StatusCreated)
	fill(workspaceOf{user.Client, user.CreateAgent(ofUser, "--program", "sh")}, ofUser, "true")
	// So much stays that NATS would never compact these blocks by itself.
	w.put("ballast", strings.Repeat("x", 2<<20))
	d := disks{t: t, dirs: dirs, kept: fill(w, ofKept, "yes | head -n 100000")}
	d.status = func(args ...string) harness.Result {
		return harness.Run(t, env, "", slices.Concat([]string{"status"}, statusArgs, args)...)
	}
	d.erase = func() {
		w.want(deleteMission(c, mission), http.StatusNoContent, "")
		w.want(w.file(http.MethodDelete, "upload", ""), http.StatusNoContent, "")
		harness.Command[struct{}](c, "agent", "remove", "--agent", removed.agent)
		harness.Command[struct{}](c, "user", "remove", "--user", user.id)
	}
	for _, text := range []string{ofMission, ofFile, ofAgent, ofUser} {
		d.requireOnDisk(text)
	}
	return d
}

func (d disks) requireOnDisk(text string) {
	d.t.Helper()
	if natstest.FilesWith(d.t, text, d.dirs...) == nil {
		d.t.Fatalf("%s is in no file", text)
	}
}

func (d disks) requireErased() {
	d.t.Helper()
	harness.Eventually(d.t, "no erasure is pending", func() bool {
		return strings.Contains(d.status("--json").Stdout, `"pendingErasures":0`)
	})
	for _, text := range []string{ofMission, ofFile, ofAgent, ofUser} {
		if left := natstest.FilesWith(d.t, text, d.dirs...); left != nil {
			d.t.Errorf("%s is still in %v", text, left)
		}
	}
	d.requireOnDisk(ofKept)
}

func TestErasedTextLeavesTheDataFolderDespiteAKill_Long(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, workspaceScripts+webhookAllow)
	d := fillDisks(t, server.Client, []string{server.Dir}, nil, "--data", server.Dir)
	d.erase()
	server.Restart()
	d.requireErased()
	prints := d.status().Stdout
	server.Restart()
	if got := server.Get(d.kept); got.Result != d.kept.Result || !strings.Contains(prints, "No erasure is pending.") {
		t.Errorf("the mission that stayed is %.200s, and status said:\n%s", harness.JSON(got), prints)
	}
}

func TestErasedTextLeavesEveryReplicaAlsoOneThatWasDown_Long(t *testing.T) {
	t.Parallel()
	cluster := harness.DeployStock(t, workspaceScripts+webhookAllow, opsOnAnyPort)
	cluster.Runner()
	cluster.Webhooker()
	gateway := cluster.Gateway()
	d := fillDisks(t, gateway.Client, slices.Concat(cluster.Dirs, []string{gateway.Dir}), cluster.Env)

	cluster.Nodes[0].Kill()
	harness.Eventually(t, "every stream has a living leader", func() bool {
		said := d.status("--json")
		return said.Code == 0 && !strings.Contains(said.Stdout, `"leader":"node-0"`) && gateway.Do(http.MethodGet, harness.Path(d.kept), "").Status == http.StatusOK
	})
	d.erase()
	gateway.Await("waits for its replica on node-0")
	if said := d.status().Stdout; !strings.Contains(said, "Erasures pending: ") || !strings.Contains(said, "until every replica") {
		t.Errorf("status said:\n%s", said)
	}
	// Once it is freed on the others, no request could reach this replica's copy.
	openStorage(t, cluster.URLs).requireIn(ofMission, ".command")
	ops, pending := opsOf(t, gateway.Process), regexp.MustCompile(`\nhouston_erasures_pending [1-9]`)
	harness.Eventually(t, "a scrape shows it", func() bool { return pending.MatchString(ops.get("/metrics").Body) })
	cluster.StartNode(0)
	ops.await("houston_erasures_pending", 0)
	d.requireErased()
}
