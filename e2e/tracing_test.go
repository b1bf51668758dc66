package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/houston/houston/e2e/harness"
	"github.com/houston/houston/internal/store/layout"
	"github.com/houston/houston/internal/testkit/mockmcp"
	"github.com/houston/houston/internal/testkit/mockmodel"
	"github.com/houston/houston/pkg/api"
)

const (
	clientTrace, clientSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	clientParent            = "00-" + clientTrace + "-" + clientSpan + "-01"
	quickRetry              = webhookAllow + "  retrySchedule: [10ms]\n"
)

// startTraced begins a mission with a webhook, under a traceparent.
func (r *webhookReceiver) startTraced(c *harness.Client, agent, traceparent string) api.Mission {
	r.t.Helper()
	return r.start(c, agent, "go", "traceparent", traceparent)
}

func TestOneTraceRunsFromTheRequestToTheWebhook(t *testing.T) {
	t.Parallel()
	collector, receiver := newCollector(t), newWebhookReceiver(t)
	model := mockmodel.Start(t, mockmodel.Script([]mockmodel.ToolCall{{Name: "crm__look"}}))
	d := harness.Deploy(t, 1, quickRetry+loopConfig(model, loopCRM(t)), collector.env...)
	gateway, webhooker := d.Gateway(), d.Webhooker()

	// With no runner to do so, a gateway ends the canceled turn. That must not break the trace.
	const canceledTrace = "11111111111111111111111111111111"
	canceled := gateway.Cancel(receiver.startTraced(gateway.Client, gateway.Echo(), "00-"+canceledTrace+"-"+clientSpan+"-01"))
	receiver.answer(http.StatusOK)

	runner := d.Runner()
	mission := receiver.startTraced(gateway.Client, loopAgent(gateway.Client, "anthropic"), clientParent)
	receiver.answer(http.StatusInternalServerError)
	toldReceiver := receiver.answer(http.StatusOK).traceparent
	loopWant(t, gateway.Finish(mission), "look done")

	unsampled := receiver.startTraced(gateway.Client, gateway.Echo(), "00-22222222222222222222222222222222-"+clientSpan+"-00")
	receiver.answer(http.StatusOK)
	malformed := receiver.startTraced(gateway.Client, gateway.Echo(), "nonsense")
	ownTrace := strings.Split(receiver.answer(http.StatusOK).traceparent+"-", "-")[1]
	for _, process := range []*harness.Process{gateway.Process, runner, webhooker} {
		process.Stop() // Which sends the last spans.
	}

	for _, trace := range []struct{ id, parent, mission, want string }{
		{clientTrace, clientSpan, mission.ID, `
houston-gateway: POST /v1/agents/{agent}/missions MISSION
  houston-runner: turn MISSION completed
    houston-runner: chat m 100
    houston-runner: execute_tool crm__look
    houston-runner: chat m 100
    houston-webhooker: webhook MISSION FAILED 500
    houston-webhooker: webhook MISSION
`},
		{canceledTrace, clientSpan, canceled.ID, `
houston-gateway: POST /v1/agents/{agent}/missions MISSION
  houston-webhooker: webhook MISSION
`},
		{ownTrace, "", malformed.ID, `
houston-gateway: POST /v1/agents/{agent}/missions MISSION
  houston-runner: turn MISSION completed
    houston-webhooker: webhook MISSION
`},
	} {
		got := "\n" + collector.tree(trace.id, trace.parent, "", "houston.mission", "houston.outcome", "gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.tool.name")
		if want := strings.ReplaceAll(trace.want, "MISSION", trace.mission); got != want {
			t.Errorf("trace %s is%s\nwant%s", trace.id, got, want)
		}
	}
	received, spans := collector.all()
	if strings.Contains(received, unsampled.ID) {
		t.Error("a trace that the client did not sample was recorded")
	}
	if !slices.ContainsFunc(spans, func(s span) bool { return s.name == "webhook" && toldReceiver == "00-"+clientTrace+"-"+s.id+"-01" }) {
		t.Errorf("the receiver's traceparent %q names no webhook span of the trace", toldReceiver)
	}
}

func TestATakeoverStaysInTheTrace(t *testing.T) {
	t.Parallel()
	collector, receiver := newCollector(t), newWebhookReceiver(t)
	d := harness.Deploy(t, 1, webhookAllow+"programs: {hang: {command: [sh, -c, 'echo held; exec sleep 600']}}\n", collector.env...)
	gateway, webhooker, first := d.Gateway(), d.Webhooker(), d.Runner()
	mission := receiver.startTraced(gateway.Client, gateway.CreateAgent("Hang", "--program", "hang"), clientParent)
	gateway.Events(mission, 0).Until(api.FrameText)
	first.Kill()
	second := d.Runner()
	receiver.answer(http.StatusOK)
	for _, process := range []*harness.Process{gateway.Process, second, webhooker} {
		process.Stop()
	}
	// The first attempt's span died with its runner.
	const want = `
houston-gateway: POST /v1/agents/{agent}/missions
  houston-runner: turn 2 FAILED failed
    houston-webhooker: webhook 1
`
	if got := "\n" + collector.tree(clientTrace, clientSpan, "", "houston.attempt"); got != want {
		t.Errorf("the trace is%s\nwant%s", got, want)
	}
}

func TestAStuckCollectorHoldsUpNoMissionAndNoShutdown(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 64)
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then is a closed connection noticed.
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(stuck.Close)
	// The export never times out, and the queue behind it is full after one span.
	server := harness.Serve(t, "", "OTEL_EXPORTER_OTLP_ENDPOINT="+stuck.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=3600000",
		"OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=1", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1")
	echo := server.Echo()
	harness.Receive(t, asked)
	for range 3 {
		if mission := server.Finish(server.Start(echo, "hello")); mission.Result != "hello" {
			t.Fatalf("got %s", harness.JSON(mission))
		}
	}
	server.Stop()
	if !strings.Contains(server.Output(), "the last spans were not sent") {
		t.Errorf("the log does not tell of the lost spans:\n%s", server.Output())
	}
}

func TestTracingIsOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	collector := newCollector(t)
	for name, env := range map[string][]string{
		"no variable": nil,
		"disabled":    append([]string{"OTEL_SDK_DISABLED=TRUE"}, collector.env...),
	} {
		receiver, server := newWebhookReceiver(t), harness.Serve(t, webhookAllow, env...)
		conn, err := nats.Connect(server.NATSURL())
		if err != nil {
			t.Fatal(err)
		}
		stored := make(chan *nats.Msg, 1)
		if _, err := conn.ChanSubscribe(layout.LivePrefix+"*.*.*.command", stored); errors.Join(err, conn.Flush()) != nil {
			t.Fatal("cannot subscribe:", err)
		}
		receiver.startTraced(server.Client, server.Echo(), clientParent)
		if command, told := harness.Receive(t, stored).Data, receiver.answer(http.StatusOK).traceparent; told != "" || strings.Contains(string(command), "traceparent") {
			t.Errorf("%s: the receiver was told %q, and the command is %s", name, told, command)
		}
		conn.Close()
		server.Stop()
	}
	if _, spans := collector.all(); len(spans) > 0 {
		t.Errorf("the collector got %v", spans)
	}
}

func TestNoUsersTextReachesLogsSpansOrMetrics(t *testing.T) {
	t.Parallel()
	const marker = "zebra7731"
	var overloaded atomic.Bool
	script := mockmodel.Script([]mockmodel.ToolCall{
		{Name: "crm__look", Args: `{"q":"` + marker + `"}`}, {Name: "crm__break", Args: `{"q":"` + marker + `"}`}, {Name: marker},
	})
	model := mockmodel.Start(t, func(r *mockmodel.Request, a *mockmodel.Answer) {
		switch {
		case r.Model == marker:
			a.Fail(http.StatusBadRequest, "cannot serve "+marker)
		case overloaded.CompareAndSwap(false, true):
			a.Header().Set("Retry-After", "0")
			a.Fail(http.StatusServiceUnavailable, "too busy for "+marker)
		default:
			script(r, a)
		}
	})
	crm := loopCRM(t, mockmcp.Tool{Name: "break", Run: func(context.Context, mockmcp.Call) (string, error) { return "", errors.New(marker) }})
	collector, receiver := newCollector(t), newWebhookReceiver(t)
	config := quickRetry + "programs: {shout: {command: [sh, -c, 'cat >&2; exit 3']}}\n" + loopConfig(model, crm)
	server := harness.Serve(t, config, append(collector.env, opsOnAnyPort, "HOUSTON_LOG_LEVEL=debug", "HOUSTON_LOG_FORMAT=json")...)

	var missions []api.Mission
	run := func(agent, model string, want api.Status) {
		t.Helper()
		request := api.StartRequest{Input: marker, Title: marker, Model: model, Webhook: &api.Webhook{URL: receiver.url + "&who=" + marker, Secret: webhookSecret}}
		started := server.Do(http.MethodPost, harness.Missions(agent)+"?note="+marker, harness.JSON(request), "Idempotency-Key", marker+fmt.Sprint(len(missions)), "User-Agent", marker)
		mission := server.Finish(harness.Decode[api.Mission](started, http.StatusAccepted))
		if mission.Status != want || !strings.Contains(mission.Result+mission.Error, marker) {
			t.Fatalf("want it %s, with the marker in its outcome: %s", want, harness.JSON(mission))
		}
		receiver.answer(http.StatusInternalServerError)
		receiver.answer(http.StatusInternalServerError)
		server.Await(`gave up on a webhook.*` + mission.ID)
		missions = append(missions, mission)
	}
	run(server.CreateAgent(marker, "--program", "shout"), "", api.Failed)
	for _, format := range mockmodel.Formats {
		overloaded.Store(false)
		agent := loopAgent(server.Client, format, "--instructions", marker)
		run(agent, "", api.Completed)
		run(agent, format+"/"+marker, api.Failed)
	}
	server.Do(http.MethodGet, harness.Missions(marker)+"/"+marker, "")
	server.Do(http.MethodGet, "/"+marker, "")
	server.Do(marker, "/agents", "")

	scrape := opsOf(t, server.Process).get("/metrics").Body
	server.Stop()
	spans, _ := collector.all()
	for name, seen := range map[string]struct{ text, proof string }{
		"the log": {server.Output(), "will be tried again"}, "the spans": {spans, "crm__break"}, "the scrape": {scrape, `outcome="rejected"`},
	} {
		if at := strings.Index(seen.text, marker); at >= 0 {
			t.Errorf("%s: a user's text follows %q", name, seen.text[max(at-200, 0):at])
		} else if !strings.Contains(seen.text, seen.proof) {
			t.Errorf("%s: %q is missing", name, seen.proof)
		}
	}

	logged := map[string]string{}
	for line := range strings.Lines(server.Output()) {
		var entry struct{ Msg, Mission, Outcome string }
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "a turn ended" {
			logged[entry.Mission] = entry.Outcome
		}
	}
	for _, mission := range missions {
		if logged[mission.ID] != string(mission.Status) || !strings.Contains(spans, mission.ID) {
			t.Errorf("mission %s is %s; the log says %q, or no span names it", mission.ID, mission.Status, logged[mission.ID])
		}
	}
}
