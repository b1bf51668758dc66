package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

// These tests pause the erasers and free events themselves, to fix what a reader finds.

func (s storage) pauseErasers() {
	harness.Eventually(s.t, "the erasers have a queue", func() bool {
		_, err := s.js.PauseConsumer(s.t.Context(), "HOUSTON_LOG_0", "erasers", time.Now().Add(time.Hour))
		return err == nil
	})
}

func (s storage) freeEvents(positions ...uint64) {
	stream, err := s.js.Stream(s.t.Context(), "HOUSTON_LOG_0")
	for _, position := range positions {
		if err == nil {
			err = stream.DeleteMsg(s.t.Context(), position)
		}
	}
	if err != nil {
		s.t.Error(err)
	}
}

// overtaker stops a reader of the log that has read its first event, and lets something happen.
type overtaker struct{ next atomic.Pointer[func()] }

func (o *overtaker) passes(msg *nats.Msg) bool {
	var get struct{ Seq uint64 }
	if msg.Subject == "$JS.API.DIRECT.GET.HOUSTON_LOG_0" && json.Unmarshal(msg.Data, &get) == nil && get.Seq == 2 {
		if happen := o.next.Swap(nil); happen != nil {
			(*happen)()
		}
	}
	return true
}

func TestReplayThatADeleteOvertakesHasNoGap(t *testing.T) {
	t.Parallel()
	d, o := harness.Deploy(t, 1, workspaceScripts), &overtaker{}
	d.Runner()
	direct, stored := d.Gateway(), openStorage(t, d.NATS.URLs())
	overtaken := d.Gateway("--nats", filterNATS(t, d.NATS.URLs(), o.passes))
	mission := direct.Finish(direct.Start(direct.CreateAgent("A", "--program", "sh"), "echo text"))
	stored.pauseErasers()

	o.next.Store(new(func() {
		replies(t, deleteMission(direct.Client, mission), http.StatusNoContent, "")
		stored.freeEvents(1, 2, 3) // The command, the claim and the text.
	}))
	if got := overtaken.Do(http.MethodGet, harness.Path(mission)+"/events", ""); strings.Contains(got.Body, `"done"`) || o.next.Load() != nil {
		t.Errorf("got %d %s", got.Status, got.Body)
	}
}

func TestModelIsNeverShownHalfAnErasedTurn(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Input() == "first" && r.Steps() == 0 {
			a.ToolCall("call", "crm__look", "{}")
		} else {
			a.Text(fmt.Sprint(len(r.Messages), " messages"))
		}
	})
	d, o := harness.Deploy(t, 1, loopConfig(model, loopCRM(t))), &overtaker{}
	d.Runner("--nats", filterNATS(t, d.NATS.URLs(), o.passes))
	gateway, stored := d.Gateway(), openStorage(t, d.NATS.URLs())
	mission := gateway.Finish(gateway.Start(loopAgent(gateway.Client, mockmodel.Chat), "first"))

	o.next.Store(new(func() { stored.freeEvents(1, 2, 3, 4) })) // Up to the reply that calls the tool.
	reply := gateway.Reply(mission, "second")
	if got := awaitEnd(gateway.Client, reply); mission.Result != "3 messages" || got.Result != "1 messages" {
		t.Errorf("the model had %q, and then %s", mission.Result, harness.JSON(got))
	}
}

func TestBackupWithDeletedMissionsRestores_Long(t *testing.T) {
	t.Parallel()
	const key = "HOUSTON_SECRET_KEY=" + natstest.SecretKey
	server, file := harness.Serve(t, workspaceScripts, key), filepath.Join(t.TempDir(), "backup.zip")
	w, stored := workspaceNew(t, server.Client, "--program", "sh", "--workspace", "shared"), openStorage(t, server.NATSURL())
	run := func(input string) api.Mission { return w.complete(w.Start(w.agent, input)) }
	first, kept := run("echo PRIVATE >draft"), run("rm draft; printf intact >file")
	for _, mission := range []api.Mission{first, run("echo PRIVATE >draft"), run("rm draft")} {
		w.want(deleteMission(w.Client, mission), http.StatusNoContent, "")
	}
	stored.awaitErasers()

	// A backup that an erasure overtakes can have the command of a mission, and not its ending.
	last := run("echo PRIVATE")
	stored.pauseErasers()
	streams := stored.streams()
	ending := streams[slices.IndexFunc(streams, func(info *jetstream.StreamInfo) bool { return info.Config.Name == "HOUSTON_LOG_0" })].State.LastSeq
	w.want(deleteMission(w.Client, last), http.StatusNoContent, "")
	stored.freeEvents(ending)
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)

	cluster := natstest.Start(t, 3)
	env := []string{key, "HOUSTON_NATS=" + cluster.URLs(), "HOUSTON_NATS_MONITOR=" + cluster.Monitors(), "HOUSTON_CONFIG=" + harness.WriteConfig(t, workspaceScripts)}
	if report := operate[struct{ FailedTurns []struct{ Mission string } }](t, env, "restore", file); len(report.FailedTurns) > 0 {
		t.Errorf("the restore failed %v", report.FailedTurns)
	}
	stored = openStorage(t, cluster.URLs())
	stored.requireIn("PRIVATE", ".command")
	harness.Start(t, env, "runner", "--data", t.TempDir())
	w.URL = harness.Start(t, env, "gateway", "--data", t.TempDir(), "--listen", "127.0.0.1:0").Await(`is ready.*(http://\S+)\n`)

	requireListed(w.Client, w.agent, kept)
	stored.awaitOnly("PRIVATE")
	if got, next := w.Get(kept), run("cat *"); !reflect.DeepEqual(got, kept) || next.Result != "intact" {
		t.Errorf("%s became %s, and the next mission read %q", harness.JSON(kept), harness.JSON(got), next.Result)
	}
}

// A webhooker that has an ending in hand may store its body after the erasure, and then die.
func TestBlobStoredAfterAnErasureIsFreed(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	stored, removed := openStorage(t, server.NATSURL()), server.CreateAgent("Removed", "--program", "echo")
	late := func(mission api.Mission, text string) {
		_, err := stored.js.Publish(t.Context(), layout.WriteSubject("houston.blob."+server.PersonalOrg+"."+mission.AgentSlug+"."+mission.ID), []byte(text))
		stored.check(err)
	}
	ofRemoved := server.Finish(server.Start(removed, "PRIVATE"))
	harness.Command[struct{}](server.Client, "agent", "remove", "--agent", removed)
	kept, deleted := server.Finish(server.Start(server.Echo(), "one")), server.Finish(server.Start(server.Echo(), "PRIVATE"))
	replies(t, deleteMission(server.Client, deleted), http.StatusNoContent, "")
	stored.awaitOnly("PRIVATE")
	stored.awaitErasers()
	late(kept, "PUBLIC")
	late(deleted, "PRIVATE")
	late(ofRemoved, "PRIVATE")

	server.Stop() // After a kill, NATS may offer the finished jobs again.
	server.Restart()
	stored = openStorage(t, server.NATSURL())
	stored.awaitOnly("PRIVATE")
	stored.requireIn("PUBLIC", kept.ID)
}
