package e2e

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/a2a"
	"github.com/a2aproject/a2a-go/a2aclient"
	"github.com/a2aproject/a2a-go/a2aclient/agentcard"

	"github.com/houston/houston/e2e/harness"
)

func (p *a2aPeer) httpClient() *http.Client {
	return &http.Client{Transport: keyedTransport{&p.Client}, Timeout: harness.Patience}
}

// a2aMust unwraps what a client returns: a2aMust(client.Call())(t).
func a2aMust[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func a2aCheckBusy(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "the agent is busy with another turn") {
		t.Errorf("got %v, want the agent to be busy", err)
	}
}

func TestA2AGoClients(t *testing.T) {
	t.Parallel()
	model := a2aStartModel(t)
	server := harness.Serve(t, model.config)
	t.Run("v0.3", func(t *testing.T) {
		a2aDriveOldGo(t, a2aNewPeer(t, server.Client, a2aOld), model)
	})
	t.Run("v2", func(t *testing.T) {
		a2aDriveNewGo(t, a2aNewPeer(t, server.Client, a2aNew), model)
	})
}

func a2aDriveOldGo(t *testing.T, p *a2aPeer, model *a2aModel) {
	ctx := t.Context()
	card := a2aMust(agentcard.NewResolver(p.httpClient()).Resolve(ctx, p.URL+p.path))(t)
	if _, isHTTP := card.SecuritySchemes["bearer"].(a2a.HTTPAuthSecurityScheme); card.Name != "Scribe" || !isHTTP {
		t.Fatalf("the card is %+v", card)
	}
	client := a2aMust(a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(p.httpClient())))(t)
	say := func(text string, task a2a.TaskID) *a2a.MessageSendParams {
		message := a2a.NewMessage(a2a.MessageRoleUser, a2a.TextPart{Text: text})
		message.TaskID = task
		return &a2a.MessageSendParams{Message: message, Config: &a2a.MessageSendConfig{Blocking: new(true)}}
	}
	textOf := func(artifact *a2a.Artifact) string { return artifact.Parts[0].(a2a.TextPart).Text }

	task := a2aMust(client.SendMessage(ctx, say("hello", "")))(t).(*a2a.Task)
	if task.Status.State != a2a.TaskStateCompleted || textOf(task.Artifacts[0]) != "You said hello" {
		t.Fatalf("a send gave %+v", task)
	}
	if again := a2aMust(client.SendMessage(ctx, say("recall", task.ID)))(t).(*a2a.Task); again.ID != task.ID || textOf(again.Artifacts[0]) != "I remember" {
		t.Fatalf("a follow-up gave %+v", again)
	}

	var text string
	var final *a2a.TaskStatusUpdateEvent
	for event, err := range client.SendStreamingMessage(ctx, say("drop old", "")) {
		switch event := a2aMust(event, err)(t).(type) {
		case *a2a.TaskArtifactUpdateEvent:
			if !event.Append {
				text = ""
			}
			if text += textOf(event.Artifact); text == "first half, " {
				model.release("drop old")
			}
		case *a2a.TaskStatusUpdateEvent:
			final = event
		}
	}
	if text != "another try" || final == nil || !final.Final || textOf(a2aMust(client.GetTask(ctx, &a2a.TaskQueryParams{ID: final.TaskID}))(t).Artifacts[0]) != text {
		t.Fatalf("a stream gave %q and %+v", text, final)
	}

	hold := say("hold on", "")
	hold.Config = nil
	held := &a2a.TaskIDParams{ID: a2aMust(client.SendMessage(ctx, hold))(t).(*a2a.Task).ID}
	_, err := client.SendMessage(ctx, say("more", ""))
	a2aCheckBusy(t, err)
	err = nil
	for _, failure := range client.SendStreamingMessage(ctx, say("more", "")) {
		err = failure
	}
	a2aCheckBusy(t, err)
	for event, err := range client.ResubscribeToTask(ctx, held) {
		switch event := a2aMust(event, err)(t).(type) {
		case *a2a.Task:
			task = a2aMust(client.CancelTask(ctx, held))(t)
		case *a2a.TaskStatusUpdateEvent:
			final = event
		}
	}
	if _, err := client.CancelTask(ctx, held); task.Status.State != a2a.TaskStateCanceled || final.Status.State != a2a.TaskStateCanceled || !errors.Is(err, a2a.ErrTaskNotCancelable) {
		t.Errorf("a cancel gave %+v and %+v, and another %v", task, final, err)
	}
}

func a2aQueueOldGo(t *testing.T, p *a2aPeer, model *a2aModel) {
	ctx := t.Context()
	card := a2aMust(agentcard.NewResolver(p.httpClient()).Resolve(ctx, p.URL+p.path))(t)
	client := a2aMust(a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(p.httpClient())))(t)
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.TextPart{Text: "hello"})
	message.Metadata = map[string]any{"scope": "ann"}
	_, release := p.hold(model)

	task := a2aMust(client.SendMessage(ctx, &a2a.MessageSendParams{Message: message}))(t).(*a2a.Task)
	canceled := a2aMust(client.CancelTask(ctx, &a2a.TaskIDParams{ID: task.ID}))(t)
	if task.Status.State != a2a.TaskStateSubmitted || task.Metadata["scope"] != "ann" || canceled.Status.State != a2a.TaskStateCanceled {
		t.Errorf("a send gave %+v, and a cancel %+v", task, canceled)
	}
	var states []a2a.TaskState
	for event, err := range client.SendStreamingMessage(ctx, &a2a.MessageSendParams{Message: message}) {
		switch event := a2aMust(event, err)(t).(type) {
		case *a2a.Task:
			states = append(states, event.Status.State)
			release()
		case *a2a.TaskStatusUpdateEvent:
			states = append(states, event.Status.State)
		}
	}
	if !slices.Equal(states, []a2a.TaskState{a2a.TaskStateSubmitted, a2a.TaskStateWorking, a2a.TaskStateCompleted}) {
		t.Errorf("a stream went through %v", states)
	}
}
