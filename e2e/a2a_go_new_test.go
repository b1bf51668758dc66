package e2e

import (
	"errors"
	"slices"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2aevent"
)

func a2aDriveNewGo(t *testing.T, p *a2aPeer, model *a2aModel) {
	ctx := t.Context()
	card := a2aMust(agentcard.NewResolver(p.httpClient()).Resolve(ctx, p.URL+p.path))(t)
	if _, isHTTP := card.SecuritySchemes["bearer"].(a2a.HTTPAuthSecurityScheme); card.Name != "Scribe" || !isHTTP || len(card.SecurityRequirements) != 1 {
		t.Fatalf("the card is %+v", card)
	}
	client := a2aMust(a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(p.httpClient())))(t)
	say := func(text, context string) *a2a.SendMessageRequest {
		message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))
		message.ContextID = context
		return &a2a.SendMessageRequest{Message: message}
	}
	textOf := func(task *a2a.Task) (text string) {
		for _, artifact := range task.Artifacts {
			for _, part := range artifact.Parts {
				text += part.Text()
			}
		}
		return text
	}

	task := a2aMust(client.SendMessage(ctx, say("hello", "")))(t).(*a2a.Task)
	if task.Status.State != a2a.TaskStateCompleted || textOf(task) != "You said hello" {
		t.Fatalf("a send gave %+v", task)
	}
	if next := a2aMust(client.SendMessage(ctx, say("recall", task.ContextID)))(t).(*a2a.Task); next.ContextID != task.ContextID || textOf(next) != "I remember" {
		t.Fatalf("a follow-up gave %+v", next)
	}
	if list := a2aMust(client.ListTasks(ctx, &a2a.ListTasksRequest{ContextID: task.ContextID}))(t); list.TotalSize != 2 || list.Tasks[1].ID != task.ID {
		t.Errorf("a list gave %+v", list)
	}

	// The library's own fold.
	for event, err := range client.SendStreamingMessage(ctx, say("drop new", "")) {
		if first, isTask := a2aMust(event, err)(t).(*a2a.Task); isTask {
			task = first
		} else if task = a2aMust(a2aevent.ApplyUpdate(task, event))(t); textOf(task) == "first half, " {
			model.release("drop new")
		}
	}
	if task.Status.State != a2a.TaskStateCompleted || textOf(task) != "another try" || textOf(a2aMust(client.GetTask(ctx, &a2a.GetTaskRequest{ID: task.ID}))(t)) != "another try" {
		t.Fatalf("a stream gave %q in %+v", textOf(task), task)
	}

	hold := say("hold on", "")
	hold.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
	held := &a2a.CancelTaskRequest{ID: a2aMust(client.SendMessage(ctx, hold))(t).(*a2a.Task).ID}
	_, err := client.SendMessage(ctx, say("more", ""))
	a2aCheckBusy(t, err)
	err = nil
	for _, failure := range client.SendStreamingMessage(ctx, say("more", "")) {
		err = failure
	}
	a2aCheckBusy(t, err)
	var final a2a.TaskState
	for event, err := range client.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: held.ID}) {
		switch event := a2aMust(event, err)(t).(type) {
		case *a2a.Task:
			task = a2aMust(client.CancelTask(ctx, held))(t)
		case *a2a.TaskStatusUpdateEvent:
			final = event.Status.State
		}
	}
	if _, err := client.CancelTask(ctx, held); task.Status.State != a2a.TaskStateCanceled || final != a2a.TaskStateCanceled || !errors.Is(err, a2a.ErrTaskNotCancelable) {
		t.Errorf("a cancel gave %+v and %s, and another %v", task, final, err)
	}
}

func a2aQueueNewGo(t *testing.T, p *a2aPeer, model *a2aModel) {
	ctx := t.Context()
	card := a2aMust(agentcard.NewResolver(p.httpClient()).Resolve(ctx, p.URL+p.path))(t)
	client := a2aMust(a2aclient.NewFromCard(ctx, card, a2aclient.WithJSONRPCTransport(p.httpClient())))(t)
	message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("hello"))
	message.Metadata = map[string]any{"scope": "ann"}
	_, release := p.hold(model)

	task := a2aMust(client.SendMessage(ctx, &a2a.SendMessageRequest{Message: message, Config: &a2a.SendMessageConfig{ReturnImmediately: true}}))(t).(*a2a.Task)
	if list := a2aMust(client.ListTasks(ctx, &a2a.ListTasksRequest{Status: a2a.TaskStateSubmitted}))(t); list.TotalSize != 1 || list.Tasks[0].ID != task.ID || task.Metadata["scope"] != "ann" {
		t.Errorf("a send gave %+v, and a list %+v", task, list)
	}
	var states []a2a.TaskState
	for event, err := range client.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: task.ID}) {
		if first, isTask := a2aMust(event, err)(t).(*a2a.Task); isTask {
			task = first
			release()
		} else {
			task = a2aMust(a2aevent.ApplyUpdate(task, event))(t)
		}
		states = slices.Compact(append(states, task.Status.State))
	}
	if !slices.Equal(states, []a2a.TaskState{a2a.TaskStateSubmitted, a2a.TaskStateWorking, a2a.TaskStateCompleted}) {
		t.Errorf("a subscription went through %v", states)
	}
}
