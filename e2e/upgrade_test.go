package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/security/seal"
	"github.com/houston/houston/internal/store/embedded"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/store/upgrade"
	"github.com/houston/houston/pkg/api"
)

// ends adds up the positions that the streams have given out.
func (s storage) ends() (sum uint64) {
	for _, stream := range s.streams() {
		sum += stream.State.LastSeq
	}
	return sum
}

func TestReleasedBinaryIsShutOutOfAnUpgradedCluster_Long(t *testing.T) {
	t.Parallel()
	released, gate := harness.Release(t, releases[0]), filepath.Join(t.TempDir(), "gate")
	d := harness.DeployWith(t, released, 3, fmt.Sprintf(`
webhooks: {allow: [127.0.0.1]}
programs: {gated: {command: [sh, -c, 'echo waiting; until [ -e %s ]; do sleep 0.05; done']}}`, gate))
	oldGateway, oldRunner, oldWebhooker := d.Gateway(), d.Runner(), d.Webhooker()
	d.Binary = harness.Binary
	hooks, echo := newHookCounter(t), oldGateway.Echo()
	sent := hooks.start(oldGateway.Client, echo, "before")
	awaitWebhook(oldGateway.Client, sent)
	running := hooks.start(oldGateway.Client, oldGateway.CreateAgent("gated", "--program", "gated"), "x")
	oldGateway.Events(running, 0).Until(api.FrameText)

	early := harness.Start(t, d.Env, "webhooker")
	early.Await("from an older houston")
	early.Stop()
	upgrade := harness.Start(t, d.Env, "init", "--data", t.TempDir(), "--wait", "2m")
	upgrade.Await("waiting for an older runner")
	queued := hooks.start(oldGateway.Client, echo, "during")
	if err := os.WriteFile(gate, nil, 0o600); err != nil || upgrade.Wait() != 0 {
		t.Fatalf("%v: %s", err, upgrade.Output())
	}

	stored := openStorage(t, d.NATS.URLs())
	before := stored.ends()
	if got := oldGateway.Do(http.MethodPost, harness.Missions(running.AgentSlug), `{"input":"after"}`); got.Status != http.StatusServiceUnavailable {
		t.Errorf("the old gateway answered %+v", got)
	}
	oldRunner.Await("cannot take commands")
	oldWebhooker.Await("joining a webhook queue again")
	for _, command := range []string{"init", "runner"} {
		if again := harness.StartProgram(t, released, d.Env, command); again.Wait() != 1 || !strings.Contains(again.Output(), "upgrade this binary") {
			t.Errorf("the old %s: %s", command, again.Output())
		}
	}
	if after := stored.ends(); after != before {
		t.Errorf("the old processes stored %d messages", after-before)
	}

	// The old ones still run, and take no job from the new.
	gateway := d.Gateway()
	d.Runner()
	d.Webhooker()
	later := hooks.start(gateway.Client, running.AgentSlug, "later")
	for _, mission := range []api.Mission{sent, running, queued, later} {
		if got := gateway.Finish(mission); got.Status != api.Completed || awaitWebhook(gateway.Client, got).DeliveredAt == nil {
			t.Errorf("got %+v", got)
		}
	}
	if got := hooks.take(); len(got) != 4 || got[sent.ID]+got[running.ID]+got[queued.ID]+got[later.ID] != 4 {
		t.Errorf("webhooks: %v", got)
	}
}

// changesNATS matches the requests of an upgrade or a rotation that change something.
func changesNATS(msg *nats.Msg) bool {
	return slices.ContainsFunc([]string{"houston.write.", ".CREATE.", ".UPDATE.", ".DELETE.", ".RESET.", ".PURGE."}, func(part string) bool {
		return strings.Contains(msg.Subject, part) && !strings.Contains(msg.Subject, "feed-")
	})
}

// Each try is cut off at the first change that no earlier try has come to, so one deployment goes
// through a kill before every change.
func upgradeKilledAtEveryChange(t *testing.T, hooks *hookCounter) {
	dir, r := unpackRelease(t, releases[0])
	folder, err := embedded.Start(embedded.Options(filepath.Join(dir, "nats"), "test"))
	if err != nil {
		t.Fatal(err)
	}
	url := "nats://houston:test@" + folder.Address()
	key, _ := seal.ParseKey(savedKeys(t, dir).SecretKey)
	tries, reached := 0, map[string]bool{}
	for done := false; !done; tries++ {
		ctx, kill := context.WithCancel(t.Context())
		repeats := map[string]int{}
		conn, err := nats.Connect(filterNATS(t, url, func(msg *nats.Msg) bool {
			if ctx.Err() == nil && changesNATS(msg) {
				repeats[msg.Subject+string(msg.Data)]++
				change := fmt.Sprint(msg.Subject, repeats[msg.Subject+string(msg.Data)])
				if !strings.HasPrefix(msg.Subject, "houston.") {
					change += string(msg.Data)
				}
				if !reached[change] {
					reached[change] = true
					kill()
				}
			}
			return ctx.Err() == nil
		}))
		if err != nil {
			t.Fatal(err)
		}
		_, err = upgrade.Init(ctx, conn, layout.Layout{}, key)
		if done = err == nil; !done && ctx.Err() == nil {
			t.Fatal(err)
		}
		kill()
		conn.Close()
	}
	if tries < 20 {
		t.Errorf("only %d tries were cut off", tries)
	}
	if endings, err := openStorage(t, url).js.Consumer(t.Context(), "HOUSTON_LOG_0", "webhookers"); err != nil || endings.CachedInfo().NumPending > 0 {
		t.Errorf("endings that were dealt with are on offer again (%v)", err)
	}
	folder.Stop()
	server := harness.ServeOn(t, dir, recordedConfig(t, false))
	requireRecorded(server.Client, r, hooks)
	if got := server.Get(r.HalfRun); got.Status != api.Completed {
		t.Errorf("the half-run mission: %+v", got)
	}
}

// NATS replaces a stream's settings and then their checksum, and a kill between hides the stream.
func upgradeWithNATSKilledWithinAChange(t *testing.T, hooks *hookCounter) {
	for _, hidden := range []string{"HOUSTON_LOG_0", "HOUSTON_CONTROL"} {
		dir, r := unpackRelease(t, releases[0])
		spoil := func() {
			if err := os.WriteFile(filepath.Join(dir, "nats/jetstream/$G/streams", hidden, "meta.sum"), []byte("0123456789abcdef"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		spoil()
		// A stock server, which `serve` has not mended.
		options := embedded.Options(filepath.Join(dir, "nats"), "test")
		stock, _ := server.NewServer(options)
		stock.Start()
		stock.ReadyForConnections(harness.Patience)
		env := []string{"HOUSTON_SECRET_KEY=" + savedKeys(t, dir).SecretKey, "HOUSTON_NATS=nats://houston:test@" + stock.Addr().String()}
		if result := harness.Run(t, env, "", "init", "--allow-unsynced", "--data", dir); result.Code != 0 {
			t.Errorf("with %s hidden: %+v", hidden, result)
		}
		stock.Shutdown()
		stock.WaitForShutdown()
		spoil()
		served := harness.ServeOn(t, dir, recordedConfig(t, false))
		requireRecorded(served.Client, r, hooks)
		served.Kill()
	}
}

func TestProcessesStopWhenTheyMeetANewerFormat(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, "")
	processes := []*harness.Process{d.Gateway().Process, d.Runner(), d.Webhooker()}
	js, _ := jetstream.New(d.NATS.Connect())
	control, err := js.Stream(t.Context(), "HOUSTON_CONTROL")
	if err != nil {
		t.Fatal(err)
	}
	config := control.CachedInfo().Config
	config.Metadata["houston.format"] = fmt.Sprint(layout.Format + 1)
	if _, err := js.UpdateStream(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	for _, process := range processes {
		if process.Wait() != 1 || !strings.Contains(process.Output(), "houston: the streams were written by a newer houston") {
			t.Errorf("it printed %s", process.Output())
		}
	}
}
