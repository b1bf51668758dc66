package directory_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/houston/houston/internal/domain/directory"
	"github.com/houston/houston/internal/domain/ids"
	"github.com/houston/houston/internal/store/stream"
	"github.com/houston/houston/pkg/events"
	"github.com/houston/houston/pkg/events/eventsv1"
)

func (w *world) scheduled(settings *eventsv1.Settings, want string) {
	w.Helper()
	if got := fmt.Sprintf("%d %s %s", settings.GetConcurrency(), settings.GetWhenBusy(), settings.GetWorkspace()); got != want {
		w.Errorf("got %q, want %q", got, want)
	}
}

func (w *world) replaceSettings(id string, settings *eventsv1.Settings) directory.Agent {
	return must(w.a.ChangeAgent(w.ctx, w.operator.Caller, id, func(d *directory.Definition) { d.Settings = settings }, false))
}

func TestSchedulingIsFilledInCleanedOrRefused(t *testing.T) {
	w := single(t)
	create := func(settings *eventsv1.Settings) (directory.Agent, error) {
		return w.a.CreateAgent(w.ctx, w.operator.Caller, "", directory.Definition{Name: "A", Settings: settings}, false)
	}
	for want, settings := range map[string]*eventsv1.Settings{
		"invalid 'concurrency' (want 1 to 1000)":                 {Concurrency: 1001},
		"invalid 'whenBusy' (want reject|queue|interrupt|steer)": {WhenBusy: "wait"},
		"invalid 'workspace' (want private|shared)":              {Workspace: "public"},
	} {
		w.refused(errOf(create(settings)), "400 "+want)
	}
	must(create(nil))
	for _, agent := range must(w.b.Agents(w.ctx, w.operator.Caller)) {
		w.scheduled(agent.Settings, "1 reject private")
	}

	agent := must(create(&eventsv1.Settings{Program: "echo", Concurrency: 1000, WhenBusy: " Queue\r\n", Workspace: "SHARED "}))
	w.scheduled(agent.Settings, "1000 queue shared")
	if command := must(w.b.Resolve(w.ctx, agent, "", "")); !proto.Equal(command, &eventsv1.Settings{Program: "echo"}) {
		t.Errorf("a command would carry %v", command)
	}
	w.scheduled(agent.Settings, "1000 queue shared")
	w.scheduled(w.replaceSettings(agent.Log.ID, &eventsv1.Settings{Program: "echo", Workspace: " "}).Settings, "1 reject shared")
	w.scheduled(w.replaceSettings(agent.Log.ID, &eventsv1.Settings{Program: "echo", Workspace: "private"}).Settings, "1 reject private")
}

func TestAnAgentOfFormat1OpensAsShared(t *testing.T) {
	w := single(t)
	for stored, applied := range map[string]*eventsv1.Settings{`,"settings":{"program":"echo"}`: {Program: "echo"}, ``: nil} {
		id := ids.New(ids.Short)
		must(w.log.Control.Append(w.ctx, stream.Write{
			Subject: "houston.control.agent." + w.operator.OrgID + "." + id, Guard: everything, Head: w.head(), OperationID: ids.New(ids.Long),
			Data: fmt.Appendf(nil, `{"agents":[{"orgId":%q,"id":%q,"name":"Old"%s}]}`, w.operator.OrgID, id, stored),
		}))
		w.scheduled(must(w.b.Agent(w.ctx, w.operator.Caller, id)).Settings, "1 reject shared")
		before := w.head()
		if w.scheduled(w.replaceSettings(id, applied).Settings, "1 reject shared"); w.head() != before {
			t.Error("the definition that it already had stored an event")
		}
	}
}

func TestSettingsAreTheLatestOnceConfirmed(t *testing.T) {
	w := single(t)
	log := w.agent(w.operator.Caller).Log
	for n := range uint32(20) {
		w.replaceSettings(log.ID, &eventsv1.Settings{Program: "echo", Concurrency: n + 1})
		w.ok(w.b.Confirm(w.ctx))
		w.scheduled(w.b.Settings(log), fmt.Sprint(n+1, " reject private"))
	}
	must(w.a.RemoveAgent(w.ctx, w.operator.Caller, log.ID))
	w.ok(w.b.Confirm(w.ctx))
	if w.b.Settings(log) != nil || w.b.Settings(events.Agent{Org: "none", ID: "none"}) != nil {
		t.Error("an agent that does not exist has settings")
	}
}

func TestCheckScope(t *testing.T) {
	for name, want := range map[string]string{
		"": "ok", " Ann.*>\n": "ok", strings.Repeat("é", 128): "ok",
		strings.Repeat("é", 128) + "x": "400 'scope' is over 256 bytes",
		"\xff":                         "400 'scope' must be text in UTF-8",
		" \t\r\n\u00a0":                "400 'scope' is only white space",
	} {
		if got := outcome(directory.CheckScope(name)); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
