package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/events"
)

// firstLinePID reads the process id with which a test's program begins its output.
func firstLinePID(t *testing.T, stream *harness.Stream) int {
	t.Helper()
	stream.Until(api.FrameText)
	line, _, _ := strings.Cut(harness.Fold(t, stream.Frames), "\n")
	pid, err := strconv.Atoi(line)
	if err != nil {
		t.Fatal(err)
	}
	return pid
}

func processIsGone(pid int) bool { return syscall.Kill(pid, 0) != nil }

func TestKilledServerFinishesItsMissions(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Number == 1 {
			a.Text("An answer that is cut ")
			a.Wait(nil)
		}
		a.Text("The whole ", "answer.")
	})
	server := harness.Serve(t, basicPrograms+fmt.Sprintf(`
  again: {command: [sh, -c, 'echo attempt $HOUSTON_ATTEMPT; [ $HOUSTON_ATTEMPT = 2 ] || exec sleep 600'], onCrash: restart}
providers:
  mock: {kind: anthropic, baseUrl: %q}
`, model.BaseURL(mockmodel.Anthropic)))
	answering := server.Start(server.CreateAgent("model", "--model", "mock/any"), "Go on")
	failing := server.Start(server.CreateAgent("fails", "--program", "hang"), "x")
	restarting := server.Start(server.CreateAgent("restarts", "--program", "again"), "x")
	before := server.Events(answering, 0)
	before.Until(api.FrameText)
	pid := firstLinePID(t, server.Events(failing, 0))
	server.Events(restarting, 0).Until(api.FrameText)
	watcher := harness.Start(t, server.Variables(), "mission", "watch", answering.ID)
	watcher.Await("is cut")

	server.Kill()
	before.Rest()
	harness.Eventually(t, "the program dies with its runner", func() bool { return processIsGone(pid) })
	server.Restart()

	resumed := server.Events(answering, before.LastID).Rest()
	seen := slices.Concat(before.Frames, resumed)
	if resumed[0].Type != api.FrameSync || string(resumed[0].Data) != `{"partial":"","resync":true}` {
		t.Errorf("resumed with %s", harness.JSON(resumed))
	}
	if replay := server.Events(answering, 0).Rest(); !reflect.DeepEqual(seen, replay) {
		t.Errorf("the client saw %s\na replay has   %s", harness.JSON(seen), harness.JSON(replay))
	}
	if got := server.Get(answering); got.Status != api.Completed || got.Result != "The whole answer." || harness.Fold(t, seen) != got.Result {
		t.Errorf("got %+v after %s", got, harness.JSON(seen))
	}
	if watcher.Wait() != 0 || !strings.HasSuffix(watcher.Output(), "\nThe whole answer.\n") {
		t.Errorf("`mission watch` printed %q", watcher.Output())
	}
	if got := server.Finish(failing); got.Status != api.Failed || !strings.Contains(got.Error, "outcome is unknown") {
		t.Errorf("by default: %+v", got)
	}
	if got := server.Finish(restarting); got.Result != "attempt 2\n" || harness.Fold(t, server.Events(restarting, 0).Rest()) != got.Result {
		t.Errorf("with onCrash restart: %+v", got)
	}
}

func TestCancelWinsAgainstAFlood_Long(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, basicPrograms)
	mission := server.Start(server.CreateAgent("flood", "--program", "flood"), "x")
	stream := server.Events(mission, 0)
	pid := firstLinePID(t, stream)
	stream.Until(api.FrameText)
	if canceled := server.Cancel(mission); canceled.Status != api.Canceled || !processIsGone(pid) {
		t.Fatalf("got %+v; the process is gone: %t", canceled, processIsGone(pid))
	}
	frames := stream.Rest()
	if last := frames[len(frames)-1]; last.Type != api.FrameDone || last.Mission.Status != api.Canceled {
		t.Errorf("the last frame is %.200s", harness.JSON(last))
	}
	// A whole further mission gives a late frame time to arrive.
	server.Finish(server.Start(server.Echo(), "later"))
	if after := server.Do(http.MethodGet, harness.Path(mission)+"/events?after="+strconv.Itoa(stream.LastID), ""); after.Status != http.StatusNoContent {
		t.Errorf("after the last frame: %d %.200s", after.Status, after.Body)
	}
	if next := server.Events(server.Reply(mission, "x"), stream.LastID).Until(api.FrameUser); next.Seq != stream.LastID+1 {
		t.Errorf("the next turn begins at %d, after %d", next.Seq, stream.LastID)
	}
	if got := server.Finish(mission); got.Status != api.Failed || !strings.Contains(got.Error, "16 MiB") {
		t.Errorf("left alone, the flood gave %s: %s", got.Status, got.Error)
	}
}

func TestCancelNeedsNoHelpFromTheRunner(t *testing.T) {
	t.Parallel()
	deployment := harness.Deploy(t, 1, basicPrograms)
	runner, gateway := deployment.Runner(), deployment.Gateway()
	mission := gateway.Start(gateway.CreateAgent("hang", "--program", "hang"), "x")
	pid := firstLinePID(t, gateway.Events(mission, 0))
	runner.Signal(syscall.SIGSTOP)
	canceled := gateway.Cancel(mission)
	runner.Signal(syscall.SIGCONT)
	harness.Eventually(t, "the fenced runner ends its program", func() bool { return processIsGone(pid) })
	if got := gateway.Get(mission); !reflect.DeepEqual(got, canceled) || got.Status != api.Canceled {
		t.Errorf("canceled as %+v, and now %+v", canceled, got)
	}
}

func TestAnswersSurviveTheLossOfTheIndex(t *testing.T) {
	t.Parallel()
	receiver, server := newWebhookReceiver(t), harness.Serve(t, webhookAllow+basicPrograms)
	agent := server.CreateAgent("shout", "--program", "shout")
	hooked := receiver.start(server.Client, agent, "hooked")
	receiver.answer(http.StatusOK)
	awaitWebhook(server.Client, hooked)
	repeat := func() harness.Response {
		return server.Do(http.MethodPost, harness.Missions(agent), `{"input":"keyed"}`, "Idempotency-Key", "k")
	}
	missions := []api.Mission{
		server.Get(hooked),
		server.Finish(harness.Decode[api.Mission](repeat(), http.StatusAccepted)),
		server.Finish(server.Reply(server.Finish(server.Start(agent, "one")), "two")),
		server.Finish(server.Start(agent, strings.Repeat("large ", 60_000))),
		server.Finish(server.Start(server.CreateAgent("broken", "--program", "broken"), "x")),
		server.Cancel(server.Start(server.CreateAgent("hang", "--program", "hang"), "x")),
	}
	paths := []string{"/agents", harness.Missions(agent) + "?limit=1&cursor=" + missionList(server.Client, agent, "?limit=1").NextCursor}
	for _, mission := range missions {
		list := harness.Missions(mission.AgentSlug)
		paths = append(paths, list, list+"?status="+string(mission.Status))
	}
	answers := func() map[string]string {
		all := answersAbout(server.Client, missions, paths...)
		all["a repeated start"] = repeat().Body
		tasks := server.Do(http.MethodPost, "/a2a/"+server.PersonalOrg+"/"+agent, a2aRequest("ListTasks", "{}"))
		replies(t, tasks, http.StatusOK, hooked.ID)
		all["ListTasks"] = tasks.Body
		return all
	}
	before := answers()
	server.Kill()
	if err := os.Remove(filepath.Join(server.Dir, "index.db")); err != nil {
		t.Fatal(err)
	}
	server.Restart()
	requireSameAnswers(t, before, answers())
}

func TestUnreadableEventFailsOneMission(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, basicPrograms)
	conn, err := nats.Connect(server.NATSURL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	garble := func(agent string, lane uint32, class events.Class, header nats.Header) {
		subject := events.Agent{Org: server.PersonalOrg, ID: agent}.LaneSubject(lane, class)
		if _, err := conn.RequestMsg(&nats.Msg{Subject: layout.WriteSubject(subject), Header: header, Data: []byte("{not json")}, harness.Patience); err != nil {
			t.Fatal(err)
		}
	}
	requireDamaged := func(mission api.Mission) {
		t.Helper()
		if got := server.Finish(mission); got.Status != api.Failed || !strings.Contains(got.Error, "unreadable") {
			t.Errorf("got %+v", got)
		}
	}

	running := server.Start(server.CreateAgent("hang", "--program", "hang"), "x")
	server.Events(running, 0).Until(api.FrameText)
	garble(running.AgentSlug, 1, events.ClassProgress, nil)
	requireDamaged(running)

	echo := server.Echo()
	command := api.Mission{AgentSlug: echo, ID: strings.Repeat("a", 32)}
	garble(echo, 0, events.ClassCommand, nats.Header{"Houston-Type": {"started"}, "Houston-Mission": {command.ID}})
	requireDamaged(command)

	for lane := range uint32(2) {
		for _, class := range []events.Class{events.ClassCommand, events.ClassQueue, events.ClassProgress, events.ClassEnded} {
			garble(echo, lane, class, nil)
			if got := server.Finish(server.Start(echo, "still here")); got.Result != "still here" {
				t.Errorf("after a stray %s in lane %d: %+v", class, lane, got)
			}
		}
	}
}
