package e2e

import (
	"bufio"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

func TestA2AQueues(t *testing.T) {
	t.Parallel()
	model := a2aStartModel(t)
	server := harness.Serve(t, model.config)
	both := func(name string, whenBusy api.WhenBusy, test func(*testing.T, *a2aPeer, *a2aModel)) {
		a2aInBoth(t, name, server.Client, func(t *testing.T, p *a2aPeer) { test(t, p, model) }, "--model", "mock/any", "--when-busy", string(whenBusy))
	}
	both("tasks wait their turn", api.Queue, a2aCheckQueuedTasks)
	both("a message behind its task's turn", api.Queue, a2aCheckQueuedMessage)
	both("a steer", api.Steer, a2aCheckSteer)
	both("an interrupt", api.Interrupt, a2aCheckInterrupt)
	both("scopes", api.Queue, a2aCheckScopes)
	t.Run("Go v0.3", func(t *testing.T) {
		a2aQueueOldGo(t, a2aNewPeer(t, server.Client, a2aOld, "--model", "mock/any", "--when-busy", "queue"), model)
	})
	t.Run("Go v2", func(t *testing.T) {
		a2aQueueNewGo(t, a2aNewPeer(t, server.Client, a2aNew, "--model", "mock/any", "--when-busy", "queue"), model)
	})
}

// hold starts a task whose turn is under way until release is called.
func (p *a2aPeer) hold(model *a2aModel) (_ *a2aStream, release func()) {
	p.T.Helper()
	input := "hold " + p.T.Name()
	return p.open(p.stream, a2aMessage(input, "{}")).until("first half, "), func() { model.release(input) }
}

// first reads a stream's task, and requires its state.
func (s *a2aStream) first(state string) *a2aStream {
	s.peer.T.Helper()
	if !s.next() || s.task.Status.State != state {
		s.peer.T.Fatalf("want a task that is %s, got %.1000q, %+v", state, s.raw, s.last.Error)
	}
	return s
}

// pythonPatience is how long a default Python client waits for a byte.
const pythonPatience = 5 * time.Second

func a2aCheckQueuedTasks(t *testing.T, p *a2aPeer, model *a2aModel) {
	held, release := p.hold(model)
	sent := p.task(p.send, a2aMessage("sent", p.noWait))
	if got := p.task(p.get, a2aID(sent.ID)); sent.Status.State != p.submitted || got.Status.State != p.submitted {
		t.Fatalf("a send gave %+v, and a get %+v", sent, got)
	}
	subscribed := p.open(p.subscribe, a2aID(sent.ID)).first(p.submitted)
	streamed := p.open(p.stream, a2aMessage("streamed", "{}")).first(p.submitted)
	withdrawn := p.open(p.stream, a2aMessage("withdrawn", "{}")).first(p.submitted)
	p.list(`{"status":"TASK_STATE_SUBMITTED"}`, 3, withdrawn.task.ID, streamed.task.ID, sent.ID)
	p.list(`{"status":"TASK_STATE_WORKING"}`, 1, held.task.ID)
	if got := p.task(p.cancel, a2aID(withdrawn.task.ID)); got.Status.State != p.canceled || len(withdrawn.ends(p.canceled, "").raw) != 2 {
		t.Errorf("a cancel gave %+v, and the stream %q", got, withdrawn.raw)
	}

	// The send's headers come with its first padding.
	began := time.Now()
	blocking, err := p.Send(http.MethodPost, p.path, a2aRequest(p.send, a2aMessage("blocking", p.wait)))
	if err != nil {
		t.Fatal(err)
	}
	defer blocking.Body.Close()
	body := bufio.NewReader(blocking.Body)
	padding, _ := body.ReadString('\n')
	_, _ = streamed.lines.ReadString('\n') // It ends the task's event.
	if comment, _ := streamed.lines.ReadString('\n'); padding != "\n" || comment != ": idle\n" || time.Since(began) >= pythonPatience {
		t.Errorf("after %v in the queue, a send had %q and a stream %q", time.Since(began), padding, comment)
	}

	release()
	if !subscribed.ends(p.completed, "You said sent").dequeued || !streamed.ends(p.completed, "You said streamed").dequeued {
		t.Errorf("no working state in %q or in %q", subscribed.raw, streamed.raw)
	}
	if update := streamed.raw[1]; strings.Contains(update, `"final":false`) != (p.a2aDialect == a2aOld) {
		t.Errorf("0.3 requires final, and 1.0 has none: %s", update)
	}
	var response a2aResponse
	if err := json.NewDecoder(body).Decode(&response); err != nil || response.event(t).result() != "You said blocking" {
		t.Errorf("a blocking send got %s, %v", harness.JSON(response), err)
	}
}

// closes requires how a stream ends whose task may have gone on.
func (s *a2aStream) closes(state, text string) {
	s.peer.T.Helper()
	if s.rest(); s.final.Status.State != state || s.text != text {
		s.peer.T.Errorf("want %s with %q, got %q, %+v", state, text, s.raw, s.last.Error)
	}
}

func a2aCheckQueuedMessage(t *testing.T, p *a2aPeer, model *a2aModel) {
	held, release := p.hold(model)
	task := a2aMember("taskId", held.task.ID)
	subscribed := p.open(p.subscribe, a2aID(held.task.ID)).until("first half, ")
	second := p.open(p.stream, a2aMessage("second", "{}", task)).first(p.working)
	third := make(chan harness.Response)
	go func() { third <- p.Do(http.MethodPost, p.path, a2aRequest(p.send, a2aMessage("third", p.wait, task))) }()
	harness.Eventually(t, "both messages are queued", func() bool { return p.Get(p.mission(held.task.ID)).QueuedMessages == 2 })
	last := p.open(p.stream, a2aMessage("last", "{}", task)).first(p.working)

	release()
	held.closes(p.completed, "first half, second half")
	if second.closes(p.completed, "You said second"); strings.Contains(strings.Join(second.raw, ""), "half") {
		t.Errorf("a message's stream has the turn before it: %q", second.raw)
	}
	if got := harness.Decode[a2aResponse](<-third, http.StatusOK).event(t); got.result() != "You said third" {
		t.Errorf("a blocking send got %+v", got)
	}
	last.ends(p.completed, "You said last")
	subscribed.ends(p.completed, "You said last")
}

func a2aCheckSteer(_ *testing.T, p *a2aPeer, model *a2aModel) {
	held, release := p.hold(model)
	steer := p.open(p.stream, a2aMessage("left", "{}", a2aMember("taskId", held.task.ID))).first(p.working)
	other := p.open(p.stream, a2aMessage("other", "{}")).first(p.submitted)
	release()
	// The turn reads the steer, unless it ends first. Either way the steer's stream has the answer to it.
	if steer.ends(p.completed, "You said left"); p.Get(p.mission(held.task.ID)).Turn == 1 {
		held.closes(p.completed, "You said left")
	} else {
		held.closes(p.completed, "first half, second half")
	}
	other.ends(p.completed, "You said other")
}

func a2aCheckInterrupt(t *testing.T, p *a2aPeer, model *a2aModel) {
	held, _ := p.hold(model)
	subscribed := p.open(p.subscribe, a2aID(held.task.ID)).until("first half, ")
	if got := p.task(p.send, a2aMessage("urgent", p.wait, a2aMember("taskId", held.task.ID))); got.ID != held.task.ID || got.result() != "You said urgent" {
		t.Errorf("the interrupt got %+v", got)
	}
	held.closes(p.canceled, "")
	subscribed.ends(p.completed, "You said urgent")
}

func a2aCheckScopes(t *testing.T, p *a2aPeer, _ *a2aModel) {
	const ann = `"metadata":{"scope":"ann <1>"}`
	first := p.task(p.send, a2aMessage("hello", p.wait, ann))
	context, task := a2aMember("contextId", first.ContextID), a2aMember("taskId", first.ID)
	for _, got := range []a2aEvent{first, p.task(p.send, a2aMessage("recall", p.wait, context)), p.task(p.send, a2aMessage("again", p.wait, context, ann))} {
		if mission := p.Get(p.mission(got.ID)); got.Metadata.Scope != "ann <1>" || mission.Scope != "ann <1>" || mission.Status != api.Completed {
			t.Errorf("got %+v, which is %+v", got, mission)
		}
	}
	for _, where := range []string{context, task} {
		p.call(p.send, a2aMessage("more", "{}", where, `"metadata":{"scope":"bob"}`)).refused(t, -32602, "keeps the one that it began with")
	}
	p.call(p.send, a2aMessage("more", "{}", `"metadata":{"scope":7}`)).refused(t, -32602, "metadata.scope' cannot be of type number")
	p.call(p.send, a2aMessage("more", "{}", `"metadata":{"scope":"`+strings.Repeat("x", api.MaxScope+1)+`"}`)).refused(t, -32602, "256")
}

func TestA2ACancelWithdrawsWhatATaskWaitsFor(t *testing.T) {
	t.Parallel()
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		if r.Input() == "send" {
			mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__send"}})(r, a)
		} else {
			modesAsker(r, a)
		}
	})
	server := harness.Serve(t, loopConfig(model, loopCRM(t)))
	a2aInBoth(t, "cancel", server.Client, func(t *testing.T, p *a2aPeer) {
		approval, question := p.task(p.send, a2aMessage("send", p.wait)), p.task(p.send, a2aMessage("ask", p.wait))
		p.list(`{"status":"TASK_STATE_INPUT_REQUIRED"}`, 2, question.ID, approval.ID)
		p.list(`{"status":"TASK_STATE_COMPLETED"}`, 0)
		if got := p.task(p.cancel, a2aID(approval.ID)); got.Status.State != p.canceled || got.Metadata.PendingInteraction.Steps != nil {
			t.Errorf("canceling an approval gave %+v", got)
		}
		if response := p.call(p.cancel, a2aID(question.ID)); p.a2aDialect == a2aOld {
			response.refused(t, -32002, "not cancelable")
		} else if got := response.event(t); got.Status.State != p.canceled {
			t.Errorf("canceling a question gave %+v", got)
		}
		p.call(p.cancel, a2aID(approval.ID)).refused(t, -32002, "not cancelable")
	}, "--model", "anthropic/m", "--mcp", "crm", "--approvals", "crm__send")
}
