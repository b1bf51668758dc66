package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func send(c *harness.Client, agent string, request api.StartRequest) api.Mission {
	c.T.Helper()
	return harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Missions(agent), harness.JSON(request)), http.StatusAccepted)
}

func sendTo(c *harness.Client, mission api.Mission, when api.WhenBusy, input string) api.Mission {
	c.T.Helper()
	body := harness.JSON(api.MessageRequest{Input: input, WhenBusy: when})
	return harness.Decode[api.Mission](c.Do(http.MethodPost, harness.Path(mission)+"/messages", body), http.StatusAccepted)
}

func TestTwoHundredTicketsToOneAgentOutlastAKill(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, "", opsOnAnyPort)
	agent := server.CreateAgent("Triage", "--program", "echo", "--when-busy", "queue", "--concurrency", "8")
	prints(server.Client, "Paused Triage", "agent", "pause", "Triage")
	tickets := make([]api.Mission, 200)
	var clients sync.WaitGroup
	for i := range tickets {
		clients.Go(func() { tickets[i] = send(server.Client, agent, api.StartRequest{Input: fmt.Sprint("ticket ", i)}) })
	}
	clients.Wait()
	server.Restart()
	ops := opsOf(t, server.Process)
	ops.await("houston_queue_depth", 200)
	ops.await("houston_queues_paused", 1)
	if status := harness.Run(t, nil, "", "status", "--data", server.Dir); !regexp.MustCompile(agent + ` +\w+ +200 +\d+s +paused`).MatchString(status.Stdout) {
		t.Errorf("status: %+v", status)
	}
	harness.Command[struct{}](server.Client, "agent", "resume", "Triage")
	for i, ticket := range tickets {
		got := harness.Decode[api.Mission](server.Do(http.MethodGet, harness.Path(ticket)+"?wait=50", ""), http.StatusOK)
		if ticket.Status != api.Queued || got.Result != fmt.Sprint("ticket ", i) || got.Turn != 1 {
			t.Fatalf("%+v became %+v", ticket, got)
		}
	}
	ops.await("houston_queue_depth", 0)
	ops.await("houston_queue_age_seconds", 0)
}

func TestABusyAgentSaysWhenToRetry(t *testing.T) {
	t.Parallel()
	c := harness.Serve(t, workspaceScripts).Client
	running := c.Start(c.CreateAgent("Busy", "--program", "sh"), "exec sleep 600")
	for _, path := range []string{harness.Missions(running.AgentSlug), harness.Path(running) + "/messages"} {
		got := c.Do(http.MethodPost, path, `{"input":"more"}`)
		if harness.Decode[api.Error](got, http.StatusConflict).Code != api.CodeAgentBusy || got.Header.Get("Retry-After") != "1" {
			t.Errorf("%s gave %s, with %v", path, got.Body, got.Header)
		}
	}
	c.Cancel(running)
}

func TestANoteStaysInItsScope(t *testing.T) {
	t.Parallel()
	const account = "DE89370400440532013000"
	w := workspaceNew(t, harness.Serve(t, workspaceModel(t), workspaceModelKey).Client, "--model", "mock/m")
	w.put("NOTES.md", "Be polite.")
	run := func(scope, input string) api.Mission {
		return w.complete(send(w.Client, w.agent, api.StartRequest{Scope: scope, Input: input}))
	}
	note := workspaceCallMark + `add_note {"text":"` + account + `"}`
	own := run("", note)
	run("ann", note)
	for scope, knows := range map[string]bool{"": false, "bob": false, "Ann": false, own.ConversationID: false, "ann": true} {
		if told := run(scope, "Hello.").Result; strings.Contains(told, account) != knows || !strings.Contains(told, "Be polite.") {
			t.Errorf("scope %q was told %q", scope, told)
		}
	}
	w.wantResult(w.complete(w.Reply(own, workspaceCallMark+`search_files {"pattern":"DE89"}`)), "NOTES.md")
	if got := w.file(http.MethodGet, "NOTES.md", "").Body; got != "Be polite." {
		t.Errorf("the agent's own notes are %q", got)
	}
	w.want(w.file(http.MethodGet, "NOTES.md?scope=ann", ""), http.StatusOK, account)
	w.want(w.file(http.MethodPut, "NOTES.md?scope=ann", "for ann"), http.StatusBadRequest, "every scope sees")
}

// steerable is a model that streams "Half" and holds each first answer, calls a tool, and then repeats the conversation.
func steerable(t *testing.T) (config string, asked <-chan struct{}, release chan<- struct{}) {
	asking, releasing := make(chan struct{}, 4), make(chan struct{}, 4)
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if len(r.Messages) > 1 {
			for _, message := range r.Messages {
				a.Text(message.Role[:1] + ":" + message.Text + "|")
			}
			return
		}
		a.Text("Half")
		if asking <- struct{}{}; a.Wait(releasing) {
			a.ToolCall("call", "list_files", "{}")
		}
	})
	return fmt.Sprintf("providers: {mock: {kind: anthropic, baseUrl: %q}}\n", model.BaseURL(mockmodel.Anthropic)), asking, releasing
}

func TestAModelIsSteeredAndInterrupted(t *testing.T) {
	t.Parallel()
	config, asked, release := steerable(t)
	c := harness.Serve(t, config).Client
	agent := c.CreateAgent("Steered", "--model", "mock/m")

	steered := c.Start(agent, "go")
	harness.Receive(t, asked)
	sendTo(c, steered, api.Steer, "left")
	sendTo(c, steered, api.Steer, "right")
	release <- struct{}{}
	var said []string
	for _, frame := range c.Events(steered, 0).Rest() {
		if frame.Type == api.FrameUser {
			said = append(said, string(frame.Data))
		}
	}
	if got := c.Get(steered); got.Turn != 1 || got.QueuedMessages != 0 || got.Result != "u:go|a:Half|t:No files.|u:left\n\nright|" || len(said) != 3 {
		t.Errorf("got %+v, and the frames %s", got, said)
	}

	interrupted := c.Start(agent, "go")
	harness.Receive(t, asked)
	stream := c.Events(interrupted, 0)
	stream.Until(api.FrameText)
	sendTo(c, interrupted, api.Interrupt, "stop")
	if first := stream.Until(api.FrameDone).Mission; first.Status != api.Canceled || !first.Interrupted {
		t.Errorf("the first turn is %+v", first)
	}
	if got := stream.Until(api.FrameDone).Mission; got.Turn != 2 || !regexp.MustCompile(`^u:go\|a:Half\s+\[The user interrupted.*\|u:stop\|$`).MatchString(got.Result) {
		t.Errorf("the second turn is %+v", got)
	}
}

func TestARestoreRunsNothingByItself(t *testing.T) {
	t.Parallel()
	server, receiver, file := harness.Serve(t, workspaceScripts+webhookAllow), newWebhookReceiver(t), filepath.Join(t.TempDir(), "backup.zip")
	agent := server.CreateAgent("Busy", "--program", "sh", "--when-busy", "queue", "--concurrency", "2")
	running := []api.Mission{server.Start(agent, "exec sleep 600"), server.Start(agent, "exec sleep 600")}
	withdrawn, kept := receiver.start(server.Client, agent, "echo never"), receiver.start(server.Client, agent, "echo kept")
	server.Finish(server.Start(server.Echo(), "idle"))
	operate[struct{}](t, nil, "backup", "--data", server.Dir, file)
	server.Kill()
	if err := os.RemoveAll(filepath.Join(server.Dir, "nats")); err != nil {
		t.Fatal(err)
	}
	type queue struct {
		Agent  string
		Queued int
	}
	report := operate[struct {
		FailedTurns  []struct{}
		PausedQueues []queue
	}](t, nil, "restore", "--data", server.Dir, file)
	if len(report.FailedTurns) != 2 || !slices.Equal(report.PausedQueues, []queue{{agent, 2}}) {
		t.Errorf("got %+v", report)
	}
	server.Restart()
	// An agent with nothing queued is not paused. By its mission's end, the other's would have begun.
	server.Finish(server.Start(server.Echo(), "idle"))
	if got := []api.Status{server.Get(running[0]).Status, server.Get(running[1]).Status, server.Get(kept).Status}; !slices.Equal(got, []api.Status{api.Failed, api.Failed, api.Queued}) {
		t.Errorf("got %s", got)
	}
	server.Cancel(withdrawn)
	if hook := receiver.answer(http.StatusOK); hook.Event != "mission.canceled" || hook.Mission.ID != withdrawn.ID {
		t.Errorf("got %+v", hook.WebhookEvent)
	}
	harness.Command[struct{}](server.Client, "agent", "resume", agent)
	if hook := receiver.answer(http.StatusOK); hook.Mission.ID != kept.ID || strings.TrimSpace(hook.Mission.Result) != "kept" {
		t.Errorf("got %+v", hook.WebhookEvent)
	}
}

func TestProgramsAndToolServersLearnTheScope(t *testing.T) {
	t.Parallel()
	const scope = "ann $(id) / é"
	model, crm := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__look"}})), loopCRM(t)
	c := harness.Serve(t, workspaceScripts+loopConfig(model, crm)).Client
	program := c.CreateAgent("Program", "--program", "sh")
	for name, want := range map[string]string{scope: scope, "": "unset", "a\x00b": "unset"} {
		if got := c.Finish(send(c, program, api.StartRequest{Scope: name, Input: `printf %s "${HOUSTON_SCOPE-unset}"`})); got.Result != want || got.Scope != name {
			t.Errorf("in %q, got %+v", name, got)
		}
	}
	mission := c.Finish(send(c, loopAgent(c, mockmodel.Anthropic), api.StartRequest{Scope: scope, Input: "go"}))
	if calls := loopCalls(crm, "look", mission); len(calls) != 1 || calls[0].Meta["houston/scope"] != scope {
		t.Errorf("got %+v", calls)
	}
}
