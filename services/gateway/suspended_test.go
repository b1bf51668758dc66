package gateway

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/houston/houston/pkg/api"
	"github.com/houston/houston/pkg/client"
	"github.com/houston/houston/pkg/events/eventsv1"
	"github.com/houston/houston/services/gateway/internal/missions"
	"github.com/houston/houston/services/gateway/internal/testkit/gatewaytest"
)

// sleeper is an agent of the operator, whose turns the test runs.
type sleeper struct {
	*rig
	gatewaytest.Agent
	client *client.Client
}

func newSleeper(t *testing.T) sleeper {
	g := newRig(t)
	return sleeper{g, g.core.NewAgent(), &client.Client{URL: g.server.URL, Token: g.operator.APIKey}}
}

// ask sends a route, in which … stands for the agent's path.
func (s sleeper) ask(route, body string) answer { return s.send(s.requestFor(route, body)) }

func (s sleeper) requestFor(route, body string) *http.Request {
	method, path, _ := strings.Cut(strings.NewReplacer("…", "/v1/agents/"+s.ID, "{a2a}", "/a2a/"+s.Org+"/"+s.ID).Replace(route), " ")
	return s.request(method, path, body, s.operator.APIKey, "")
}

// open returns a reply once it has begun.
func (s sleeper) open(request *http.Request) *bufio.Reader {
	response, err := s.server.Client().Do(request)
	check(err)
	s.t.Cleanup(func() { check(response.Body.Close()) })
	return bufio.NewReader(response.Body)
}

func suspend(turn *gatewaytest.Turn) *gatewaytest.Turn {
	turn.Say("Before. ")
	turn.Suspend(&eventsv1.Wait{Kind: api.WaitSignal, CallId: "call", Signal: "paid"})
	return turn
}

// finish wakes a suspended mission, and completes it.
func (s sleeper) finish(mission string) {
	must(s.client.Signal(s.t.Context(), s.ID, mission, "paid", nil, ""))
	leg := s.Resume(mission)
	leg.Say("After.")
	leg.Complete("Before. After.")
}

func TestAStreamStaysOpenThroughAWait(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	mission := suspend(s.Begin(gatewaytest.Input("go"))).ID
	var got []string
	for frame, err := range s.client.Events(t.Context(), s.ID, mission, 0) {
		check(err)
		if got = append(got, string(frame.Type)+" "+string(frame.Data)); frame.Type == api.FrameWaiting {
			s.ask("GET …/missions/"+mission, "").require(t, "a read", `200 "waiting":{"kind":"signal","name":"paid"}`)
			s.ask("POST /mcp", toolCall("get_mission", `"missionId": "`+mission+`"`)).require(t, "MCP", `200 "waiting":{"kind":"signal","name":"paid"}`)
			s.finish(mission)
		}
	}
	want := []string{`user {"content":"go"}`, `text "Before. "`, `waiting {"kind":"signal","name":"paid"}`, `text "After."`, "done null"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestASignalsBodyIsAnyJSONValue(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	turn := suspend(s.Begin(gatewaytest.Input("go")))
	route := "POST …/missions/" + turn.ID + "/signals/PAID"
	for body, want := range map[string]string{"": "null", "\r\n": "null", "\ufeff[1]\r\n": "[1]", `"<é>"`: `"<é>"`, "12345678901234567890": "12345678901234567890"} {
		s.ask(route, body).require(t, body, "202 "+turn.ID)
		turn = s.Resume(turn.ID)
		if got := must(s.core.Reader().At(t.Context(), s.Agent.Agent, turn.Command.GetWoken().GetAnswers()["call"])).Event.GetSignaled().GetPayload(); got != want {
			t.Errorf("%q was stored as %q", body, got)
		}
		suspend(turn)
	}
	s.ask(route, "yes").require(t, "a bare word", "400 invalid JSON")
	s.ask(route+"%0A2", "").require(t, "a name of two lines", "400 one line")
	must(s.client.Signal(t.Context(), s.ID, turn.ID, "a/b c?", json.RawMessage("1"), "once"))
	if _, err := s.client.Signal(t.Context(), s.ID, turn.ID, "a/b c?", json.RawMessage("2"), "once"); err == nil || !strings.Contains(err.Error(), "Idempotency-Key") {
		t.Errorf("another payload under the same key got %v", err)
	}
}

func TestStartAtIsReadAsPeopleWriteIt(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	const later = `202 "startAt":"2090-01-01T08:00:00.000Z"`
	for given, want := range map[string]string{
		`"2090-01-01T08:00:00Z"`: later, `"2090-01-01 09:00+01:00"`: later, `"2090-01-01t08:00:00z"`: later,
		`"2090-01-01 09:00"`: `400 invalid 'startAt': \"2090-01-01 09:00\"`, `3786940800`: "400 'startAt'",
	} {
		for _, route := range []string{"POST …/missions", "POST …/missions/" + s.Run("first") + "/messages"} {
			s.ask(route, `{"input": "go", "startAt": `+given+`}`).require(t, route+" at "+given, want)
		}
	}
	s.ask("POST …/missions", `{"input": "go", "startAt": null}`).require(t, "null", `202 "status":"running"`)
}

func TestToA2AASuspendedTaskWorksOnAndADelayedOneIsSubmitted(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	call := func(method, params string) *http.Request {
		request := s.requestFor("POST {a2a}", a2aBody(method, params))
		request.Header.Set("Idempotency-Key", "once")
		return request
	}
	stream := s.open(call("message/stream", oldMessage))
	mission := must(s.missions.List(t.Context(), s.core.Owner, s.ID, missions.Query{}))
	var id string
	for first := range mission.Missions {
		id = suspend(s.Resume(first.ID)).ID
	}
	task := `{"id": "` + id + `"}`
	got := s.send(call("tasks/get", task))
	got.require(t, "a suspended task", `200 "state":"working"`)
	got.require(t, "a suspended task", `200 "waiting":{"kind":"signal"`)
	readers := map[string]*bufio.Reader{
		"a stream": stream, "a subscriber": s.open(call("tasks/resubscribe", task)), "a subscriber of 1.0": s.open(call("SubscribeToTask", task)),
		// This repeats the request, and its reply begins with the padding of a wait.
		"a blocking send": s.open(call("message/send", strings.Replace(oldMessage, "{", `{"configuration": {"blocking": true}, `, 1))),
	}
	s.finish(id)
	for who, reader := range readers {
		reply := string(must(io.ReadAll(reader)))
		for _, once := range []string{"before.", "after.", `completed"`} {
			if strings.Count(strings.ToLower(reply), once) != 1 {
				t.Errorf("%s did not get %s once: %s", who, once, reply)
			}
		}
	}

	var delayed api.Mission
	check(json.Unmarshal([]byte(s.ask("POST …/missions", `{"input": "go", "startAt": "2090-01-01T08:00:00Z"}`).body), &delayed))
	got = s.send(call("GetTask", `{"id": "`+delayed.ID+`"}`))
	got.require(t, "a delayed task", "200 TASK_STATE_SUBMITTED")
	got.require(t, "a delayed task", `200 "startAt":"2090-01-01T08:00:00.000Z"`)
}

func TestAnA2AStreamTellsWhenAWaitBeginsAndEnds(t *testing.T) {
	t.Parallel()
	s := newSleeper(t)
	turn := s.Begin(gatewaytest.Input("go"))
	subscribe := func(method string) *bufio.Reader {
		return s.open(s.requestFor("POST {a2a}", a2aBody(method, `{"id": "`+turn.ID+`"}`)))
	}
	streams := []*bufio.Reader{subscribe("tasks/resubscribe"), subscribe("SubscribeToTask")}
	await := func(text string) {
		t.Helper()
		for _, stream := range streams {
			for line, err := "", error(nil); !strings.Contains(line, text); line, err = stream.ReadString('\n') {
				if err != nil {
					t.Fatalf("a stream ended without %s: %v", text, err)
				}
			}
		}
	}
	suspend(turn)
	await(`"metadata":{"waiting":{"kind":"signal","name":"paid"}}`)
	s.finish(turn.ID)
	await(`"metadata":{"waiting":null}`)
	await(`"lastChunk":true`)
}
