package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/internal/testkit/natstest"
	"github.com/houston/houston/pkg/api"
)

// chargeProgram acts, and stores nothing after its claim. It would even be run again after a crash.
const chargeProgram = `programs: {charge: {command: [sh, -c, 'read book; echo $$ >>"$book"; exec sleep 600'], onCrash: restart}}`

// queueCharge starts a mission. Charges has a process id for each time that its program has acted.
func queueCharge(t *testing.T, c *harness.Client) (mission api.Mission, charges func() []string) {
	book := filepath.Join(t.TempDir(), "book")
	charges = func() []string {
		lines, _ := os.ReadFile(book) // It is missing before the first.
		return strings.Fields(string(lines))
	}
	return c.Start(c.CreateAgent("charge", "--program", "charge"), book+"\n"), charges
}

// startCharge is queueCharge, and returns once the program has acted.
func startCharge(t *testing.T, c *harness.Client) (mission api.Mission, charges func() []string) {
	mission, charges = queueCharge(t, c)
	harness.Eventually(t, "the program has acted", func() bool { return len(charges()) > 0 })
	return mission, charges
}

// damageLog rewrites the only block of the first partition.
func damageLog(t *testing.T, dir string, damage func(block []byte) []byte) {
	t.Helper()
	harness.ExpectLoss(t)
	path := filepath.Join(dir, "jetstream", "$G", "streams", "HOUSTON_LOG_0", "msgs", "1.blk")
	block, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, damage(block), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func cutShort(block []byte) []byte { return block[:len(block)-30] }

// flipLast turns one bit in the last message that has a text.
func flipLast(text string) func([]byte) []byte {
	return func(block []byte) []byte {
		block[bytes.LastIndex(block, []byte(text))] ^= 1
		return block
	}
}

func requireAbandoned(c *harness.Client, mission api.Mission) {
	c.T.Helper()
	if got := awaitEnd(c, mission); got.Status != api.Failed || !strings.Contains(got.Error, "stored events were lost") {
		c.T.Errorf("got %s", harness.JSON(got))
	}
}

func requireLossShown(t *testing.T, server *harness.Server, messages int) {
	t.Helper()
	server.Await(fmt.Sprint("ERROR ", harness.LossLogged, ".*stream=HOUSTON_LOG_0 atLeast=", messages, " "))
	opsOf(t, server.Process).await(`houston_lost_messages{stream="HOUSTON_LOG_0"}`, messages)
	type loss struct {
		Stream   string
		Messages int
	}
	if got := operate[struct{ Losses []loss }](t, nil, "status", "--data", server.Dir).Losses; len(got) != 1 || got[0] != (loss{"HOUSTON_LOG_0", messages}) {
		t.Errorf("status shows the losses %+v", got)
	}
}

func removeIndex(t *testing.T, server *harness.Server) {
	t.Helper()
	if err := os.Remove(filepath.Join(server.Dir, "index.db")); err != nil {
		t.Fatal(err)
	}
}

func TestAProgramWhoseClaimWasLostIsNotRunAgain(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, chargeProgram, opsOnAnyPort)
	mission, charges := startCharge(t, server.Client)
	server.Kill()
	damageLog(t, filepath.Join(server.Dir, "nats"), cutShort)
	removeIndex(t, server)
	server.Restart()
	requireAbandoned(server.Client, mission)
	if got := charges(); len(got) != 1 {
		t.Errorf("the program ran as %v", got)
	}

	// The finding is kept, and does not touch what comes after it.
	server.Kill()
	removeIndex(t, server)
	server.Restart()
	requireLossShown(t, server, 1)
	requireHealed(server.Client, server.Echo(), nil)
}

func TestAMissionWhoseEndingWasCutOffFreesItsAgent(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "")
	mission := server.Finish(server.Start(server.Echo(), "x"))
	server.Stop()
	damageLog(t, filepath.Join(server.Dir, "nats"), cutShort)
	// Whichever command first starts NATS is the only one to see the cut.
	if status := harness.Run(t, nil, "", "status", "--data", server.Dir); !strings.Contains(status.Stdout, "MESSAGES WERE LOST") {
		t.Errorf("got %+v", status)
	}
	server.Restart()
	requireAbandoned(server.Client, mission)
	requireHealed(server.Client, server.Echo(), nil)
}

// NATS reads no message at such a start. It would pass over the damaged ones, and after a kill drop all that follows them.
func TestBitsFlippedAfterACleanStopCostNothingElse(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "", opsOnAnyPort)
	echo, other := server.Echo(), server.CreateAgent("other", "--program", "echo")
	overtaken, sound := server.Finish(server.Start(echo, "overtaken")), server.Finish(server.Start(echo, "sound"))
	head := server.Finish(server.Start(other, "the head"))
	last := server.Finish(server.Start(echo, "last"))
	server.Stop()
	damageLog(t, filepath.Join(server.Dir, "nats"), func(block []byte) []byte { return flipLast("overtaken")(flipLast("the head")(block)) })
	server.Restart()
	requireLossShown(t, server, 2)
	for _, mission := range []api.Mission{overtaken, head} {
		harness.Eventually(t, "a mission that lost its ending has another", func() bool {
			return strings.Contains(server.Do(http.MethodGet, harness.Path(mission), "").Body, "stored events were lost")
		})
		requireHealed(server.Client, mission.AgentSlug, []api.Mission{sound, last})
	}
	if response := deleteMission(server.Client, overtaken); response.Status != http.StatusNoContent {
		t.Errorf("a delete gave %d %s", response.Status, response.Body)
	}
	if left := natstest.FilesWith(t, "nvertaken", server.Dir); left != nil {
		t.Errorf("the damaged text is still in %v", left)
	}

	later := server.Finish(server.Start(echo, "later"))
	server.Kill()
	server.Restart()
	requireLossShown(t, server, 2)
	for _, mission := range []api.Mission{sound, last, later} {
		if got := server.Get(mission); got.Status != api.Completed {
			t.Errorf("after a kill, got %s", harness.JSON(got))
		}
	}
}

func TestAnApprovalIsNotUsedAgainAfterItsTurnWasLost(t *testing.T) {
	t.Parallel()
	crm := loopCRM(t, mockmcp.Tool{Name: "pay"})
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__pay"}, {Name: "crm__send"}}))
	server := harness.Serve(t, loopConfig(model, crm), opsOnAnyPort)
	mission := server.Finish(server.Start(loopAgent(server.Client, mockmodel.Anthropic, "--approvals", "crm__pay"), "go"))
	step := approvalPending(t, mission, "approval")
	stored := func() int { return operate[statusReport](t, nil, "status", "--data", server.Dir).Streams[3].Messages }
	waiting := stored()
	harness.Decode[api.Mission](approvalAnswer(server.Client, mission, step, true), http.StatusAccepted)
	server.Finish(mission)
	done := stored()
	server.Kill()
	// The block ends within the command that gave the approval.
	damageLog(t, filepath.Join(server.Dir, "nats"), func(block []byte) []byte { return block[:bytes.LastIndex(block, []byte(`"approved"`))] })
	server.Restart()
	requireLossShown(t, server, done-waiting)

	approvalPending(t, server.Get(mission), "approval")
	if again := harness.Decode[api.Error](approvalAnswer(server.Client, mission, step, true), http.StatusConflict); again.Code != api.CodeApprovalVoid {
		t.Errorf("a second approval got %+v", again)
	}
	loopWant(t, server.Finish(server.Reply(mission, "What happened?")), "Outcome unknown", "Outcome unknown")
	if paid, sent := crm.Calls("pay"), crm.Calls("send"); len(paid) != 1 || len(sent) != 1 {
		t.Errorf("got the calls %v and %v", paid, sent)
	}
}

func TestAToolWhoseIntentWasLostIsNotCalledAgain(t *testing.T) {
	t.Parallel()
	gate := mockmcp.NewGate()
	crm := loopCRM(t, mockmcp.Tool{Name: "pay", Run: gate.Run})
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Number == 1 {
			mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__pay"}})(r, a)
		} else {
			a.Text(fmt.Sprint("unknown: ", bytes.Contains(r.Body, []byte("Outcome unknown"))))
		}
	})
	server := harness.Serve(t, loopConfig(model, crm))
	mission := server.Start(loopAgent(server.Client, mockmodel.Anthropic), "go")
	harness.Receive(t, gate.Arrived)
	server.Kill()
	gate.Open()
	damageLog(t, filepath.Join(server.Dir, "nats"), cutShort)
	server.Restart()
	requireAbandoned(server.Client, mission)
	if got := server.Finish(server.Reply(mission, "Go on.")); len(crm.Calls("pay")) != 1 || got.Result != "unknown: true" {
		t.Errorf("got the calls %v, and %s", crm.Calls("pay"), harness.JSON(got))
	}
}

// cutOutsideLog restarts a single NATS without the log's last message.
func cutOutsideLog(t *testing.T, d *harness.Deployment) {
	t.Helper()
	dir := filepath.Dir(d.NATS.Servers[0].NATS().StoreDir())
	d.NATS.Stop(0)
	damageLog(t, dir, cutShort)
	// As after a kill, NATS does not know where the stream had ended, and gives the position out again.
	if err := os.Remove(filepath.Join(dir, "jetstream", "$G", "streams", "HOUSTON_LOG_0", "msgs", "index.db")); err != nil {
		t.Fatal(err)
	}
	d.NATS.Restart(0)
}

func TestRunningServicesNoticeWhatAnOutsideNATSLost(t *testing.T) {
	t.Parallel()
	d := harness.Deploy(t, 1, chargeProgram)
	runner, gateway := d.Runner(), d.Gateway()
	d.Runner()
	mission, charges := startCharge(t, gateway.Client)
	cutOutsideLog(t, d)
	runner.Await(harness.LossLogged)
	gateway.Await(harness.LossLogged)
	requireAbandoned(gateway.Client, mission)
	var pid int
	if _, err := fmt.Sscan(charges()[0], &pid); err != nil || len(charges()) != 1 {
		t.Fatalf("the program ran as %v", charges())
	}
	harness.Eventually(t, "the program is stopped", func() bool { return processIsGone(pid) })
	requireHealed(gateway.Client, gateway.Echo(), nil)
}

func TestARunnersDataFolderShowsWhatWasLostWhileItWasDown(t *testing.T) {
	t.Parallel()
	d, folder := harness.Deploy(t, 1, chargeProgram), t.TempDir()
	d.Runner().Stop() // It leaves its offer of the program.
	gateway := d.Gateway()
	mission, charges := queueCharge(t, gateway.Client)
	// With the gateway gone before the claim, only the runner hears that it was stored.
	gateway.Stop()
	runner := d.RunnerOn(folder)
	harness.Eventually(t, "the program has acted", func() bool { return len(charges()) > 0 })
	runner.Kill()
	cutOutsideLog(t, d)

	// A runner looks for losses before it is ready.
	if runner = d.RunnerOn(folder); !strings.Contains(runner.Output(), harness.LossLogged) {
		t.Error("the runner reported no loss")
	}
	gateway = d.Gateway()
	harness.Eventually(t, "the turn has ended or runs again", func() bool {
		return len(charges()) > 1 || gateway.Get(mission).Status == api.Failed
	})
	if got := charges(); len(got) != 1 {
		t.Fatalf("the program ran as %v", got)
	}
	requireAbandoned(gateway.Client, mission)
	requireHealed(gateway.Client, gateway.Echo(), nil)
}
