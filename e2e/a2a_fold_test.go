package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/pkg/runtimes"
	"github.com/houston/houston/services/runner"
)

func TestA2AFold(t *testing.T) {
	t.Parallel()
	model := a2aStartModel(t)
	server := harness.Serve(t, model.config)
	a2aInBoth(t, "a provider retry", server.Client, func(t *testing.T, p *a2aPeer) {
		s := p.open(p.stream, a2aMessage("drop "+t.Name(), "{}")).until("first half, ")
		model.release("drop " + t.Name())
		s.ends(p.completed, "another try")
	})
	a2aInBoth(t, "a hang-up and a resubscribe", server.Client, func(t *testing.T, p *a2aPeer) {
		first := p.open(p.stream, a2aMessage("hold "+t.Name(), "{}")).until("first half, ")
		_ = first.hangUp()
		second := p.open(p.subscribe, a2aID(first.task.ID)).until("first half, ")
		model.release("hold " + t.Name())
		second.ends(p.completed, "first half, second half")
	})
	a2aInBoth(t, "a hang-up while waiting", server.Client, func(t *testing.T, p *a2aPeer) {
		// The headers come with the first padding, and so while the send waits.
		response, err := p.Send(http.MethodPost, p.path, a2aRequest(p.send, a2aMessage("hold "+t.Name(), p.wait)))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		mission := missionList(&p.Client, p.agent, "").Missions[0]
		if model.release("hold " + t.Name()); p.Finish(mission).Result != "first half, second half" {
			t.Errorf("got %+v", p.Get(mission))
		}
	})
	a2aInBoth(t, "a revoked key", server.Client, func(t *testing.T, p *a2aPeer) {
		key := harness.Decode[struct{ ID, Key string }](p.Do(http.MethodPost, "/v1/keys", `{"name":"brief"}`, "Authorization", "Bearer "+p.AccountToken), http.StatusCreated)
		s := p.open(p.stream, a2aMessage("hold on", "{}"), "Authorization", "Bearer "+key.Key).until("first half, ")
		p.Do(http.MethodDelete, "/v1/keys/"+key.ID, "", "Authorization", "Bearer "+p.AccountToken)
		s.rest().refused(t, -32603, s.task.ID+" was accepted and is not canceled")
		p.Cancel(p.mission(s.task.ID))
	})
}

func TestA2AFoldOutlivesProcesses(t *testing.T) {
	t.Parallel()
	model := a2aStartModel(t)
	deployment := harness.Deploy(t, 1, model.config)
	doomed, leaving, staying := deployment.Runner(), deployment.Gateway(), deployment.Gateway("--public-url", "https://agents.example.com/houston/")
	var watching, cut []*a2aStream
	for _, dialect := range []a2aDialect{a2aOld, a2aNew} {
		p := a2aNewPeer(t, staying.Client, dialect)
		s := p.open(p.stream, a2aMessage("crash "+dialect.name, "{}")).until("first half, ")
		if card := harness.Decode[struct{ URL string }](p.Do(http.MethodGet, p.path, ""), http.StatusOK); card.URL != "https://agents.example.com/houston"+p.path {
			t.Errorf("behind a proxy, the card's url is %s", card.URL)
		}
		other := *p
		other.URL = leaving.URL
		watching, cut = append(watching, s), append(cut, other.open(p.subscribe, a2aID(s.task.ID)).until("first half, "))
	}

	leaving.Stop()
	for _, s := range cut {
		s.rest().refused(t, -32603, "shutting down")
	}
	doomed.Kill()
	deployment.Runner()
	for _, s := range watching {
		s.ends(s.peer.completed, "another try")
	}
}

// a2aTools is a runtime that talks, waits to be heard, calls a tool, and ends as its input says.
type a2aTools struct{ model *a2aModel }

// a2aLarge is over what the JavaScript client takes in one event, and what the log keeps in one message.
var a2aLarge = strings.Repeat("€", 1_500_000)

func (r a2aTools) Run(ctx context.Context, turn runtimes.Turn) (runtimes.Outcome, error) {
	command := turn.Info().Command
	if turn.Info().Turn > 1 {
		result := []byte(command.GetInput())
		for _, approval := range command.GetApprovals() {
			result = fmt.Append(result, approval.GetId(), " ", approval.GetApproved())
		}
		return runtimes.Outcome{Result: string(result)}, nil
	}
	if err := turn.Text("Let me look."); err != nil {
		return runtimes.Outcome{}, err
	}
	select {
	case <-r.model.gate(turn.Info().MissionID):
	case <-ctx.Done():
	}
	if err := turn.Record(&eventsv1.Event{Body: &eventsv1.Event_ToolStarted{ToolStarted: &eventsv1.ToolStarted{Id: "c1", Name: "look", Args: "{}"}}}); err != nil {
		return runtimes.Outcome{}, err
	}
	switch command.GetInput() {
	case "question":
		return runtimes.Outcome{Result: "Which week?", Pending: []*eventsv1.Interaction{{Kind: "question", Id: "q1", Text: "Which week?"}}}, nil
	case "approval":
		return runtimes.Outcome{Result: "May I send it?", Pending: []*eventsv1.Interaction{{Kind: "approval", Id: "a1", Tool: "send", Args: "{}"}}}, nil
	case "plan":
		return runtimes.Outcome{Result: a2aLarge, Pending: []*eventsv1.Interaction{{Kind: "plan_ready", Id: "p1"}}}, nil
	}
	return runtimes.Outcome{Result: "Found it."}, turn.Text("Found it.")
}

func TestA2AToolsAndQuestions(t *testing.T) {
	t.Parallel()
	deployment, gates := harness.Deploy(t, 1, ""), &a2aModel{}
	ready, stopped := make(chan struct{}), make(chan error, 1)
	options := runner.Options{NATS: deployment.NATS.Connect(), Runtimes: map[string]runtimes.Runtime{"tools": a2aTools{gates}}, Ready: func() { close(ready) }}
	go func() { stopped <- runner.Run(t.Context(), options) }()
	t.Cleanup(func() {
		if err := harness.Receive(t, stopped); err != nil {
			t.Error(err)
		}
	})
	harness.Receive(t, ready)
	gateway := deployment.Gateway()

	stream := func(p *a2aPeer, input string) *a2aStream {
		s := p.open(p.stream, a2aMessage(input, "{}")).until("Let me look.")
		gates.release(s.task.ID)
		return s
	}
	waiting := map[a2aDialect]string{a2aOld: "completed", a2aNew: "TASK_STATE_INPUT_REQUIRED"}
	a2aInBoth(t, "text before a tool call", gateway.Client, func(_ *testing.T, p *a2aPeer) {
		stream(p, "answer").ends(p.completed, "Found it.")
	}, "--program", "tools")
	a2aInBoth(t, "a question", gateway.Client, func(t *testing.T, p *a2aPeer) {
		s := stream(p, "question").ends(waiting[p.a2aDialect], "Which week?")
		if p.a2aDialect == a2aNew && s.final.Status.Message.text() != "Which week?" {
			t.Errorf("the final status is %+v", s.final)
		}
		subscriber := p.open(p.subscribe, a2aID(s.task.ID))
		if subscriber.next(); subscriber.task.Status.State != waiting[p.a2aDialect] || subscriber.task.result() != "Which week?" {
			t.Errorf("a subscriber got %q", subscriber.raw)
		} else if p.a2aDialect == a2aOld {
			subscriber.ends(p.completed, "Which week?")
		}
		p.open(p.stream, a2aMessage("This one", "{}", a2aMember("taskId", s.task.ID), a2aMember("contextId", s.task.ContextID))).ends(p.completed, "This one")
		if p.a2aDialect == a2aNew {
			subscriber.ends(p.completed, "This one")
		}
	}, "--program", "tools")
	a2aInBoth(t, "an approval", gateway.Client, func(t *testing.T, p *a2aPeer) {
		s := stream(p, "approval").ends(waiting[p.a2aDialect], "May I send it?")
		a2aSame(t, harness.JSON(s.final.Metadata.PendingInteraction), `{"steps":[{"kind":"approval","id":"a1","tool":"send","args":{}}]}`)
		params := `{"configuration":` + p.wait + `,"message":{"taskId":"` + s.task.ID + `","parts":[],"metadata":{"approvals":[{"id":"a1","approved":true}]}}}`
		if got := p.task(p.send, params); got.result() != "a1 true" || got.Status.State != p.completed {
			t.Errorf("got %+v", got)
		}
	}, "--program", "tools")
	t.Run("large plans in a list", func(t *testing.T) {
		p := a2aNewPeer(t, gateway.Client, a2aNew, "--program", "tools")
		done := stream(p, "answer").ends(p.completed, "Found it.")
		first, second := stream(p, "plan").ends(waiting[a2aNew], a2aLarge), stream(p, "plan")
		second.rest()
		p.list(`{"status":"TASK_STATE_INPUT_REQUIRED","pageSize":1}`, 2, second.task.ID)
		p.list(`{"status":"TASK_STATE_COMPLETED"}`, 1, done.task.ID)
		full := p.list(`{}`, 3, second.task.ID, first.task.ID)
		p.list(`{"pageToken":"`+*full.NextPageToken+`"}`, 3, done.task.ID)
	})
}
